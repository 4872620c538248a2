"""The list of files that a push wrote, which is all that the next push may remove."""

from pathlib import Path

import msgspec

from toolret_beir.core.errors import ToolretError
from toolret_beir.support.files import files_under, write_json

INVENTORY = ".toolret-beir.json"


class Inventory(msgspec.Struct):
    files: list[str]


def read_inventory(folder: Path) -> list[str]:
    path = folder / INVENTORY
    if not path.is_file():
        return []
    try:
        return msgspec.json.decode(path.read_bytes(), type=Inventory).files
    except (msgspec.DecodeError, RecursionError) as error:
        raise ToolretError(f"{path} is damaged ({error}). Choose another --stage-dir.") from None


def write_inventory(folder: Path) -> None:
    write_json(folder / INVENTORY, Inventory(files_under(folder)))
