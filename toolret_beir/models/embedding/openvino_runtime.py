"""The tuned CPU path: a prepared model on OpenVINO, with neither torch nor transformers imported."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from toolret_beir.core.telemetry import silence_openvino_telemetry
from toolret_beir.models.embedding.vectors import Runtime, Shard, Vectors, batches_by_length

GRAPH, INT8_GRAPH, TOKENIZER = "model.xml", "model-int8.xml", "tokenizer.json"

# Larger batches measured slower: they pad more, and leave a core idle for longer at the end of a shard.
_TOKENS_PER_BATCH = 512


def import_openvino() -> Any:
    silence_openvino_telemetry()
    import openvino

    return openvino


class OpenVinoRuntime(Runtime):
    def __init__(self, folder: Path, floats: str, *, int8: bool = False) -> None:
        """With `int8`, `floats` is the precision of all but the linear layers."""
        self.folder, self._floats = folder, floats
        self.precision, self._graph = ("int8", folder / INT8_GRAPH) if int8 else (floats, folder / GRAPH)

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        return Tokenizer.from_file(str(self.folder / TOKENIZER))

    @cached_property
    def _requests(self) -> Any:
        openvino = import_openvino()
        options = {"PERFORMANCE_HINT": "THROUGHPUT", "INFERENCE_PRECISION_HINT": self._floats.replace("fp", "f")}
        # Pinned threads would make two runs on one machine fight over the same cores.
        options["ENABLE_CPU_PINNING"] = "NO"
        core = openvino.Core()
        core.set_property({"ENABLE_MMAP": False})  # The cache may be pruned or rewritten while the model is in use.
        return openvino.AsyncInferQueue(core.compile_model(self._graph, "CPU", options))

    def embed(self, shards: Sequence[Shard]) -> Iterator[tuple[int, Vectors]]:
        return enumerate(map(self._encode, shards))

    def tokens(self, texts: list[str]) -> list[list[int]]:
        return [item.ids for item in self._tokenizer.encode_batch_fast(texts)]

    def _encode(self, shard: Shard) -> Vectors:
        tokens = self.tokens([shard.prompt + text for text in shard.texts])
        vectors: list[Any] = [None] * len(tokens)

        def collect(request: Any, rows: list[int]) -> None:
            for row, vector in zip(rows, request.get_output_tensor(0).data.copy(), strict=True):
                vectors[row] = vector

        self._requests.set_callback(collect)
        # Padding moves the last bits of a vector, and a query must rank alone as it does among others.
        for rows in batches_by_length([len(ids) for ids in tokens], _TOKENS_PER_BATCH, may_pad=shard.role != "query"):
            ids = np.zeros((len(rows), len(tokens[rows[0]])), dtype=np.int64)
            mask = np.zeros_like(ids)
            for place, row in enumerate(rows):
                ids[place, : len(tokens[row])], mask[place, : len(tokens[row])] = tokens[row], 1
            self._requests.start_async([ids, mask], rows)
        self._requests.wait_all()
        return np.array(vectors, dtype=np.float32)
