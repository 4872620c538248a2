"""Changing several files of a folder as one step.

New files are staged inside the folder. Renaming the staging area is the commit; the files then move into place, and
whoever opens the folder next finishes that if the writer was killed. Unlike swapping whole folders, this works on
network disks, on mount points and in the current directory, and it leaves the user's own files alone.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from toolret_beir.support.files import locked

_STAGING, _COMMITTED, _REMOVALS = ".staging", ".committed", ".removals.json"


@dataclass
class Transaction:
    staging: Path
    """Write new files here, at their paths within the folder."""
    replaces: list[str] = field(default_factory=list)
    """Glob patterns of files that are removed, unless this change writes them again."""


@contextmanager
def transaction(folder: Path) -> Iterator[Transaction]:
    """Hold the folder's lock, and apply the yielded change if the block succeeds."""
    with locked(folder):
        _finish(folder)
        is_new = not folder.exists()
        staging = folder.with_name(f".{folder.name}.partial") if is_new else folder / _STAGING
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        try:
            change = Transaction(staging)
            yield change
            if is_new:
                staging.rename(folder)
                return
            old = {str(path.relative_to(folder)) for pattern in change.replaces for path in folder.glob(pattern)}
            removals = sorted(path for path in old if not (staging / path).exists())
            (staging / _REMOVALS).write_bytes(msgspec.json.encode(removals))
            staging.rename(folder / _COMMITTED)
            _finish(folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def recover(folder: Path) -> None:
    """Finish a change that was committed but cut short."""
    if (folder / _COMMITTED).is_dir():
        with locked(folder):
            _finish(folder)


def is_empty_or_absent(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and all(entry.name == _STAGING for entry in folder.iterdir()))


def _finish(folder: Path) -> None:
    committed = folder / _COMMITTED
    if not committed.is_dir():
        return
    listing = committed / _REMOVALS
    if listing.exists():
        for name in msgspec.json.decode(listing.read_bytes(), type=list[str]):
            path = folder / name
            if path.resolve().parent.is_relative_to(folder.resolve()):
                path.unlink(missing_ok=True)
                with suppress(OSError):
                    path.parent.rmdir()
        listing.unlink()
    for path in sorted(path for path in committed.rglob("*") if path.is_file()):
        target = folder / path.relative_to(committed)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
    shutil.rmtree(committed)
