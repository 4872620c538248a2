"""The list of files that a push wrote, which is all that the next push may remove."""

from pathlib import Path

import msgspec

from toolret_beir.support.files import write_json

INVENTORY = ".toolret-beir.json"


class Inventory(msgspec.Struct):
    files: list[str]


def staged_files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def write_inventory(folder: Path) -> None:
    write_json(folder / INVENTORY, Inventory(staged_files(folder)))
