"""The cache's folders, each of which belongs to one model: labelling, listing and removing them."""

import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from toolret_beir.core.files import StrPath, cache_home, locked, write_json
from toolret_beir.models.files import ModelFiles

UNLABELLED = "(unknown)"

_LABEL = "model.json"
_OUR_FOLDER = re.compile(r"[0-9a-f]{32}")
_OUR_VECTOR_FILE = re.compile(rf"\.?([0-9a-f]{{32}}\.shard|{_LABEL}|probes\.npy)(\.\w+\.partial)?")


class _Label(msgspec.Struct):
    name: str


@dataclass(frozen=True)
class CacheEntry:
    folder: Path
    kind: Literal["vectors", "converted"]
    model: str
    bytes: int
    last_used: float

    def remove(self) -> None:
        if self.kind == "converted":
            with locked(self.folder.with_suffix(".lock")):
                shutil.rmtree(self.folder)
            return
        for path in _files(self.folder, self.kind):
            path.unlink(missing_ok=True)
        with suppress(OSError):  # A run may be adding to it.
            self.folder.rmdir()


def vectors_home(cache_dir: StrPath | None) -> Path:
    return cache_home() / "vectors" if cache_dir is None else Path(cache_dir).expanduser()


def converted_home() -> Path:
    return cache_home() / "models"


def replies_file(cache_dir: StrPath | None) -> Path:
    return (cache_home() if cache_dir is None else Path(cache_dir).expanduser()) / "replies.sqlite"


def mark_used(folder: Path, model: ModelFiles) -> None:
    """The label's own time says when."""
    with suppress(OSError):  # A full cache may be shared read-only.
        write_json(folder / _LABEL, _Label(model.name))


def cache_entries(cache_dir: StrPath | None) -> Iterator[CacheEntry]:
    """A `cache_dir` holds no converted models, and may hold files that are not ours."""
    yield from _entries(vectors_home(cache_dir), "vectors")
    if cache_dir is None:
        yield from _entries(converted_home(), "converted")


def forget_checksums() -> None:
    for path in cache_home().glob("checksums/*"):
        path.unlink(missing_ok=True)


def _entries(home: Path, kind: Literal["vectors", "converted"]) -> Iterator[CacheEntry]:
    for folder in sorted(home.glob("*/")):
        if not _OUR_FOLDER.fullmatch(folder.name) or folder.is_symlink():
            continue
        if files := [path.stat() for path in _files(folder, kind)]:
            size, last_used = sum(file.st_size for file in files), max(file.st_mtime for file in files)
            yield CacheEntry(folder, kind, _model_of(folder), size, last_used)


def _files(folder: Path, kind: str) -> list[Path]:
    return [path for path in folder.iterdir() if kind == "converted" or _OUR_VECTOR_FILE.fullmatch(path.name)]


def _model_of(folder: Path) -> str:
    try:
        return msgspec.json.decode((folder / _LABEL).read_bytes(), type=_Label).name
    except (OSError, msgspec.DecodeError):
        return UNLABELLED
