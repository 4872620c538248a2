"""Vectors on disk, in shards that are written once and named by their checksum.

Nothing is ever updated in place, so runs share a cache without locks and a kill cannot damage finished work.
"""

import hashlib
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from toolret_beir.core.files import replacing
from toolret_beir.core.progress import log
from toolret_beir.models.embedding.vectors import Vectors

_KEY_BYTES = 16
ANSWERS = "probes.npy"


def text_keys(texts: Sequence[str], prompt: str, role: str) -> list[bytes]:
    prefix = f"{role}\0{len(prompt)}\0{prompt}"
    return [hashlib.sha256((prefix + text).encode()).digest()[:_KEY_BYTES] for text in texts]


class VectorCache:
    """The vectors of one model, at one length and precision."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def answers(self) -> Vectors | None:
        """What the model that filled it made of the probe texts, if that is known."""
        try:
            stored: Vectors = np.load(self.folder / ANSWERS)
        except (OSError, ValueError, EOFError):
            return None
        return stored

    def keep_answers(self, vectors: Vectors) -> None:
        # A full cache may be shared read-only.
        with suppress(OSError), replacing(self.folder / ANSWERS) as partial, partial.open("wb") as file:
            np.save(file, vectors)

    def read(self, wanted: dict[bytes, int]) -> Iterator[tuple[list[int], Vectors]]:
        """Yield the places and vectors of the keys that are stored, removing those keys from `wanted`."""
        for path in sorted(self.folder.glob("*.shard")):
            if not wanted:
                return
            try:
                with path.open("rb") as file:
                    keys = np.load(file).tolist()
                if wanted.keys().isdisjoint(keys):
                    continue
                vectors = _verified_vectors(path)
            except FileNotFoundError:
                continue
            except Exception:  # Damage to a header makes NumPy raise almost anything.
                log.warning("The cache shard %s is damaged. Its texts will be embedded again.", path)
                path.unlink(missing_ok=True)
                continue
            rows = [row for row, key in enumerate(keys) if key in wanted]
            yield [wanted.pop(keys[row]) for row in rows], vectors[rows]

    def write(self, keys: Sequence[bytes], vectors: Vectors) -> None:
        content = io.BytesIO()
        np.save(content, np.frombuffer(b"".join(keys), dtype=f"V{_KEY_BYTES}"))
        np.save(content, vectors)
        with replacing(self.folder / f"{_checksum(content.getvalue())}.shard") as partial:
            partial.write_bytes(content.getvalue())


def _verified_vectors(path: Path) -> Vectors:
    content = path.read_bytes()
    if _checksum(content) != path.stem:
        raise ValueError("wrong checksum")
    file = io.BytesIO(content)
    np.load(file)
    vectors: Vectors = np.load(file)
    return vectors


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
