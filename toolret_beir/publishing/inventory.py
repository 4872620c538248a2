"""The list of files that a push wrote, which is all that the next push may remove."""

from pathlib import Path

import msgspec

from toolret_beir.support.files import files_under, read_own_json, write_json

INVENTORY = ".toolret-beir.json"


class Inventory(msgspec.Struct):
    files: list[str]


def read_inventory(folder: Path) -> list[str]:
    path = folder / INVENTORY
    return read_own_json(path, Inventory, "Choose another --stage-dir.").files if path.is_file() else []


def write_inventory(folder: Path) -> None:
    write_json(folder / INVENTORY, Inventory(files_under(folder)))
