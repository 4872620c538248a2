"""Converting a sentence-transformers model for OpenVINO, once, and proving that the result is faithful."""

import importlib.metadata
import shutil
import time
import warnings
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from toolret_beir.core.errors import first_line
from toolret_beir.core.files import digest, locked, write_json
from toolret_beir.core.hardware import cpu_has_bf16, cpu_has_vnni
from toolret_beir.core.progress import log
from toolret_beir.models.cache_entries import converted_home, mark_used
from toolret_beir.models.embedding.openvino_runtime import GRAPH, TOKENIZER, OpenVinoRuntime, import_openvino
from toolret_beir.models.embedding.torch_runtime import encode, load_embedder
from toolret_beir.models.embedding.vectors import Shard
from toolret_beir.models.files import ModelFiles

_OUTCOME_FILE = "verdict.json"
_LARGEST_MODEL = 3 * 2**30
# Stricter than the 0.999 that we promise, because the probes are few.
_LEAST_COSINE = 0.9995
_PROBES = [
    "Weather",
    "  Find a Hotel in São Paulo for 3 nights, please.\n",
    '{"name": "get_stock_price", "parameters": {"symbol": {"type": "string", "default": "AAPL"}}}',
    "서울의 내일 날씨를 알려줘 查询航班状态 🙂",
    "Converts an amount between two currencies. amount: How much to convert. target: The ISO code. " * 4,
    "Lists each open issue of a repository with its labels, its author and 25 of its comments. " * 120,
]


class Preparation(msgspec.Struct):
    precision: str | None = None
    """The fastest precision that proved faithful."""
    obstacle: str | None = None
    cosine: float | None = None
    """How far from faithful it proved. An obstacle with none, such as a full disk, may pass, and is never stored."""


def prepared_folder(model: ModelFiles, max_length: int | None) -> Path | None:
    """Where the converted model is or would be, if OpenVINO is installed."""
    try:
        version = importlib.metadata.version("openvino")
    except importlib.metadata.PackageNotFoundError:
        return None
    return converted_home() / digest(model.cache_key, max_length, version, cpu_has_bf16(), cpu_has_vnni())


def is_prepared(folder: Path) -> bool:
    return stored_preparation(folder / _OUTCOME_FILE, GRAPH) is not None


def prepare(model: ModelFiles, max_length: int | None, folder: Path) -> Preparation:
    with locked(folder.with_suffix(".lock")):
        outcome = stored_preparation(folder / _OUTCOME_FILE, GRAPH) or _prepare(model, max_length, folder)
        mark_used(folder, model)
    return outcome


def stored_preparation(path: Path, graph: str) -> Preparation | None:
    try:
        outcome = msgspec.json.decode(path.read_bytes(), type=Preparation)
    except (OSError, msgspec.DecodeError):
        return None
    whole = all(path.with_name(name).is_file() for name in (graph, graph.replace(".xml", ".bin"), TOKENIZER))
    return outcome if outcome.cosine is not None or (whole and outcome.precision) else None


def _prepare(model: ModelFiles, max_length: int | None, folder: Path) -> Preparation:
    if model.size > _LARGEST_MODEL:
        return Preparation(obstacle="it is too large to convert")
    started = time.monotonic()
    log.info("Preparing %s for this processor, once", model.name)
    loaded = load_embedder(model, "cpu", max_length)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        _convert(loaded, folder)
        outcome = _verify(loaded, folder)
    except (OSError, MemoryError):
        raise
    except Exception as error:  # Tracing arbitrary model code can raise anything.
        shutil.rmtree(folder, ignore_errors=True)
        return Preparation(obstacle=f"it could not be converted ({first_line(error)})")
    write_json(folder / _OUTCOME_FILE, outcome)
    log.info("Prepared in %.1f s", time.monotonic() - started)
    return outcome


def _convert(loaded: Any, folder: Path) -> None:
    import torch
    from tokenizers import Tokenizer
    from transformers.utils import logging

    class WholePipeline(torch.nn.Module):
        """Pooling and any later layers are traced too, so that no module needs code of ours."""

        def __init__(self) -> None:
            super().__init__()
            self.pipeline = loaded

        def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
            return self.pipeline({"input_ids": input_ids, "attention_mask": attention_mask})["sentence_embedding"]

    tokenizer = Tokenizer.from_str(loaded.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(loaded.max_seq_length, direction=loaded.tokenizer.truncation_side)
    tokenizer.save(str(folder / TOKENIZER))

    openvino = import_openvino()
    features = loaded.preprocess(_PROBES[:3])
    example = (features["input_ids"], features["attention_mask"])
    # Tracing touches every property of the model, and some of them warn.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            graph = openvino.convert_model(WholePipeline().eval(), example_input=example, input=[[-1, -1], [-1, -1]])
    finally:
        logging.set_verbosity(verbosity)
    openvino.save_model(graph, folder / GRAPH, compress_to_fp16=False)


def _verify(loaded: Any, folder: Path) -> Preparation:
    # Both roles and a prompt, since a model may route, truncate or pool differently for them.
    shards = [Shard(_PROBES, "Find the tool: ", "query"), Shard(_PROBES, "", "document")]
    expected = np.concatenate([encode(loaded, shard, batch_size=1) for shard in shards])
    for precision in ("bf16", "fp32") if cpu_has_bf16() else ("fp32",):
        found = np.concatenate([vectors for _, vectors in OpenVinoRuntime(folder, precision).embed(shards)])
        cosines = (found * expected).sum(1) / np.linalg.norm(found, axis=1) / np.linalg.norm(expected, axis=1)
        if cosines.min() >= _LEAST_COSINE:
            return Preparation(precision=precision)
    cosine = float(cosines.min())
    return Preparation(obstacle=f"its converted form gave other vectors (cosine {cosine:.4f})", cosine=cosine)
