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

from toolret_beir.core.errors import ToolretError
from toolret_beir.support.files import files_under, locked, read_own_json

_STAGING, _COMMITTED, _REMOVALS, _LOCK = ".staging", ".committed", ".removals.json", ".toolret-beir.lock"


@dataclass
class Transaction:
    staging: Path
    """Write new files here, at their paths within the folder."""
    replaces: list[str] = field(default_factory=list)
    """Files that we wrote earlier, which this change overwrites or else removes. No other file is touched."""


@contextmanager
def transaction(folder: Path) -> Iterator[Transaction]:
    """Hold the folder's lock, and apply the yielded change if the block succeeds."""
    if not folder.exists():
        with locked(folder.with_name(f".{folder.name}{_LOCK}")):
            if not folder.exists():  # The process that held the lock may have made it.
                with _staged_in(folder.with_name(f".{folder.name}.partial")) as change:
                    yield change
                    change.staging.rename(folder)
                return
    with locked(folder / _LOCK):
        _finish(folder)
        with _staged_in(folder / _STAGING) as change:
            yield change
            _commit(change, folder)
        _finish(folder)


def recover(folder: Path) -> None:
    """Finish a change that was committed but cut short."""
    if (folder / _COMMITTED).is_dir():
        with locked(folder / _LOCK):
            _finish(folder)


def is_empty_or_absent(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and {entry.name for entry in folder.iterdir()} <= {_STAGING, _LOCK})


@contextmanager
def _staged_in(staging: Path) -> Iterator[Transaction]:
    shutil.rmtree(staging, ignore_errors=True)
    try:
        staging.mkdir()
        yield Transaction(staging)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _commit(change: Transaction, folder: Path) -> None:
    written = set(files_under(change.staging))
    for name in sorted(written.difference(change.replaces)):
        if (folder / name).exists():
            raise ToolretError(f"{folder / name} is not a file of ours, and would be overwritten. Move or rename it.")
    removals = sorted(name for name in set(change.replaces) - written if (folder / name).exists())
    for name in removals:
        if not _lies_within(folder, name):
            raise ToolretError(f"{folder / name} is out of date, but lies outside the folder. Remove it yourself.")
    (change.staging / _REMOVALS).write_bytes(msgspec.json.encode(removals))
    change.staging.rename(folder / _COMMITTED)


def _finish(folder: Path) -> None:
    committed = folder / _COMMITTED
    if not committed.is_dir():
        return
    if (listing := committed / _REMOVALS).exists():
        _remove_listed(listing, folder)
    for name in files_under(committed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(committed / name, folder / name)  # A subfolder may be a link to another disk.
    shutil.rmtree(committed)


def _remove_listed(listing: Path, folder: Path) -> None:
    for name in read_own_json(listing, list[str], f"Remove it, and run the last command on {folder} again."):
        if _lies_within(folder, name):
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                (folder / name).parent.rmdir()
    listing.unlink()


def _lies_within(folder: Path, name: str) -> bool:
    return (folder / name).parent.resolve().is_relative_to(folder.resolve())
