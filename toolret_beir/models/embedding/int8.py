"""Making a prepared model's int8 form, once, and checking it. No text of the user's is involved."""

import json
import time
from pathlib import Path

import numpy as np

from toolret_beir.core.errors import first_line
from toolret_beir.core.files import locked, write_json
from toolret_beir.core.hardware import cpu_has_vnni
from toolret_beir.core.progress import log
from toolret_beir.models.embedding.openvino_runtime import GRAPH, INT8_GRAPH, OpenVinoRuntime, import_openvino
from toolret_beir.models.embedding.preparation import Preparation, stored_preparation
from toolret_beir.models.embedding.quantising import input_ranges, quantised
from toolret_beir.models.embedding.vectors import Shard, Vectors

_OUTCOME_FILE = "verdict-int8-v2.json"
_TEXTS = Path(__file__).with_name("calibration.json")
"""Model-written queries and tools. Every third is kept for the check."""
_LEAST_MEAN_COSINE = 0.99


def prepare_int8(folder: Path, floats: str) -> Preparation:
    """`floats` is the fastest faithful precision. The outcome's is that of the layers that are not in int8."""
    with locked(folder.with_suffix(".lock")):
        if outcome := stored_preparation(folder / _OUTCOME_FILE, INT8_GRAPH):
            return outcome
        started = time.monotonic()
        try:
            outcome = _quantise_and_check(folder, floats)
        except (RuntimeError, ValueError) as error:
            return Preparation(obstacle=f"it could not be quantised ({first_line(error)})")
        write_json(folder / _OUTCOME_FILE, outcome)
        log.info("Prepared for int8 in %.1f s", time.monotonic() - started)
        return outcome


def _quantise_and_check(folder: Path, floats: str) -> Preparation:
    texts, openvino = json.loads(_TEXTS.read_bytes()), import_openvino()
    check = [Shard(texts[::3], "", "document")]
    reference = OpenVinoRuntime(folder, "fp32")
    expected = next(reference.embed(check))[1]
    graph = openvino.Core().read_model(folder / GRAPH)
    ranges = input_ranges(graph, reference.tokens(texts[1::3] + texts[2::3]))
    for spare_widest in (False, True):
        candidate = quantised(graph, ranges, has_vnni=cpu_has_vnni(), spare_widest=spare_widest)
        openvino.save_model(candidate, folder / INT8_GRAPH, compress_to_fp16=False)
        for rest in dict.fromkeys((floats, "fp32")):
            cosine = _mean_cosine(next(OpenVinoRuntime(folder, rest, int8=True).embed(check))[1], expected)
            if cosine >= _LEAST_MEAN_COSINE:
                return Preparation(precision=rest)
    return Preparation(obstacle=f"its vectors change too much in int8 (cosine {cosine:.3f})", cosine=cosine)


def _mean_cosine(found: Vectors, expected: Vectors) -> float:
    """About their centre, since some models put all their vectors close together."""
    found, expected = found - expected.mean(0), expected - expected.mean(0)
    return float(np.mean((found * expected).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)))
