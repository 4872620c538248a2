"""The list of files that a push wrote, which is all that the next push may remove."""

from pathlib import Path

import msgspec

from toolret_beir.core.files import file_sha256, files_under, read_own_json, write_json

INVENTORY = ".toolret-beir.json"


class Inventory(msgspec.Struct):
    files: list[str]
    sha256: dict[str, str] = {}
    """Of each file as it was staged, which shows an edit in a --stage-dir."""


def read_inventory(folder: Path) -> list[str]:
    path = folder / INVENTORY
    return read_own_json(path, Inventory, "Choose another --stage-dir.").files if path.is_file() else []


def write_inventory(folder: Path) -> None:
    files = [name for name in files_under(folder) if name != INVENTORY]
    write_json(folder / INVENTORY, Inventory(files, {name: file_sha256(folder / name) for name in files}))
