"""The folder's ledger of text that a model wrote. It outlives every conversion, because it was paid for."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from toolret_beir.dataset.storage import MODEL_WRITTEN, read_jsonl


class WrittenText(Struct, frozen=True):
    kind: Literal["instruction", "query"]
    subject: str
    """The id of the query that an instruction is for, or of the tool that a query is for."""
    text: str
    model: str


def read_model_written(folder: Path) -> list[WrittenText]:
    return list(read_jsonl(folder / MODEL_WRITTEN, WrittenText)) if (folder / MODEL_WRITTEN).is_file() else []
