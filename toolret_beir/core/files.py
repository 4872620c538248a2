"""Writing files so that a reader never sees half of one."""

import hashlib
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.progress import log

StrPath = str | os.PathLike[str]
Record = TypeVar("Record")

# Legal inside a JSON string, but `str.splitlines` and some editors end a line at them.
_LINE_BREAK_ESCAPES = [(char.encode(), b"\\u%04x" % ord(char)) for char in "\x85\u2028\u2029"]
_ENCODER = msgspec.json.Encoder()


def cache_home() -> Path:
    if chosen := os.environ.get("TOOLRET_BEIR_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "toolret-beir"


@contextmanager
def locked(lock_file: Path, notice: str = "") -> Iterator[None]:
    """Keep other processes out. The file stands only while it is held. `notice` is given if there is a wait."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file)
    try:
        lock.acquire(blocking=not notice)
    except Timeout:
        log.info("%s", notice)
        lock.acquire()
    try:
        yield
    finally:
        # A process that was waiting sees that its file is gone, and makes another. Windows removes it on release.
        with suppress(OSError):
            lock_file.unlink()
        lock.release()


def files_under(folder: Path) -> list[str]:
    """The paths within the folder, at any depth."""
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def digest(*values: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(values, order="deterministic")).hexdigest()[:32]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def refuse_folder(path: Path) -> None:
    if path.is_dir():
        raise ToolretError(f"{path} is a folder. Name a file to write.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` if the block succeeds."""
    refuse_folder(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def json_line(record: Any) -> bytes:
    line = _ENCODER.encode(record)
    if not line.isascii():
        for raw, escaped in _LINE_BREAK_ESCAPES:
            line = line.replace(raw, escaped)
    return line + b"\n"


def write_jsonl(path: Path, records: Iterable[Any]) -> int:
    """Returns the number of lines."""
    path.parent.mkdir(parents=True, exist_ok=True)
    count = 0
    with path.open("wb") as file:
        for record in records:
            file.write(json_line(record))
            count += 1
    return count


def read_own_json(path: Path, kind: type[Record], remedy: str) -> Record:
    """A JSON file that we wrote, or an error that ends with `remedy`."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ToolretError(f"{path} is damaged ({error}). {remedy}") from None


def write_json(path: Path, value: Any) -> None:
    with replacing(path) as partial:
        partial.write_bytes(msgspec.json.format(_ENCODER.encode(value), indent=2) + b"\n")


def as_list_of(value: Any) -> list[Any]:
    """Let a caller pass one path or name where several are allowed."""
    if value is None:
        return []
    return [value] if isinstance(value, str | os.PathLike | Mapping) else list(value)


def portable_name(reference: StrPath) -> str:
    """How a path, model or repo is recorded: a local path by its last part only."""
    path = Path(reference).expanduser()
    return Path(os.path.normpath(path.absolute())).name if path.exists() else os.fspath(reference)
