"""Plain sentence-transformers: on each GPU in half precision, or on the CPU in full."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from queue import SimpleQueue
from threading import Lock
from typing import Any

import numpy as np

from toolret_beir.core.progress import log
from toolret_beir.models.embedding.vectors import Runtime, Shard, Vectors
from toolret_beir.models.files import ModelFiles, detach_from_files
from toolret_beir.models.lengths import length_to_set, usable_positions


def load_embedder(model: ModelFiles, device: str | None, max_length: int | None = None, dtype: str = "float32") -> Any:
    with model.loading():
        from sentence_transformers import SentenceTransformer
        from tokenizers import Tokenizer

        loaded = SentenceTransformer(
            str(model.folder), device=device, model_kwargs={"dtype": dtype}, **model.load_options
        )
    if loaded.transformers_model is not None:
        model.take_in(loaded.transformers_model, loaded.tokenizer, unused="pooler")
        if model.asks_for_end_token:
            _restore_end_token(loaded.tokenizer)
    else:
        detach_from_files(loaded)
    if (length := length_to_set(model, max_length)) is None:
        return loaded
    if isinstance(loaded.tokenizer, Tokenizer):  # A static model has no length of its own to set.
        loaded.tokenizer.enable_truncation(length)
    else:
        # An adapter's window is known only once its base is loaded.
        positions = getattr(getattr(loaded.transformers_model, "config", None), "max_position_embeddings", None)
        loaded.max_seq_length = min(length, usable_positions(positions) or length)
    return loaded


def _restore_end_token(tokenizer: Any) -> None:
    """e5-mistral's vector is that token's, but only its config asks for it, which transformers 5 no longer heeds."""
    tokens = tokenizer.encode("tool")
    if tokens[-1] != tokenizer.eos_token_id:
        tokenizer.add_bos_token, tokenizer.add_eos_token = tokens[0] == tokenizer.bos_token_id, True


def encode(loaded: Any, shard: Shard, batch_size: int = 32) -> Vectors:
    method = loaded.encode_query if shard.role == "query" else loaded.encode_document
    vectors = method(shard.texts, prompt=shard.prompt, batch_size=batch_size, show_progress_bar=False)
    return np.asarray(vectors, dtype=np.float32)


class TorchRuntime(Runtime):
    def __init__(self, model: ModelFiles, max_length: int | None, devices: Sequence[str], precision: str) -> None:
        self.model, self.max_length, self.devices, self.precision = model, max_length, devices, precision
        self._loaded: dict[int, Any] = {}
        self._loading = Lock()

    def embed(self, shards: Sequence[Shard]) -> Iterator[tuple[int, Vectors]]:
        idle: SimpleQueue[int] = SimpleQueue()
        for slot in range(len(self.devices)):
            idle.put(slot)

        def work(position: int) -> tuple[int, Vectors]:
            slot = idle.get()
            try:
                return position, self._encode(slot, shards[position])
            finally:
                idle.put(slot)

        if len(self.devices) == 1:
            yield from map(work, range(len(shards)))
            return
        pool = ThreadPoolExecutor(len(self.devices))
        try:
            for future in as_completed([pool.submit(work, position) for position in range(len(shards))]):
                yield future.result()
        finally:
            pool.shutdown(cancel_futures=True)

    def _encode(self, slot: int, shard: Shard) -> Vectors:
        import torch

        if slot not in self._loaded:
            self._load(slot, {"fp16": "float16", "bf16": "bfloat16"}.get(self.precision, "float32"))
        batch_size = 32 if self.devices[slot] == "cpu" else 128
        while True:
            try:
                vectors = encode(self._loaded[slot], shard, batch_size)
            except RuntimeError as error:
                # MPS raises no class of its own.
                if batch_size == 1 or not (isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)):
                    raise
                batch_size //= 2
                continue
            if np.isfinite(vectors).all() or self._loaded[slot].dtype != torch.float16:
                return vectors
            log.warning("%s overflows float16, so it continues in bfloat16.", self.model.name)
            self._load(slot, "bfloat16")  # A cast would also round the frequencies of rotary positions.

    def _load(self, slot: int, dtype: str) -> None:
        with self._loading:
            self._loaded.pop(slot, None)
            self._loaded[slot] = load_embedder(self.model, self.devices[slot], self.max_length, dtype)
