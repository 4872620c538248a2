"""The folder's ledger of text that a model wrote. It outlives every conversion, because it was paid for."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from toolret_beir.dataset.storage import LEDGER, read_jsonl


class Written(Struct, frozen=True):
    kind: Literal["instruction", "query"]
    subject: str
    """The id of the query that an instruction is for, or of the tool that a query is for."""
    text: str
    model: str


def read_ledger(folder: Path) -> list[Written]:
    return list(read_jsonl(folder / LEDGER, Written)) if (folder / LEDGER).is_file() else []
