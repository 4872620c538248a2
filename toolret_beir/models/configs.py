"""The shapes of a model's JSON files, as far as we read them."""

import json
from pathlib import Path, PurePath
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.files import read_own_json
from toolret_beir.dataset.manifest import ModelRecord

TRAINING_NOTE = "toolret_beir.json"
"""Saved beside a trained model, with the view and the instruction setting that it learned."""
LEARNED_QUERIES = "learned-queries.json"
"""Saved beside it too: a hash of each query that it was trained on."""


class _Module(Struct):
    type: str
    path: str = ""

    def __post_init__(self) -> None:
        if PurePath(self.path).anchor or ".." in PurePath(self.path).parts:
            raise ValueError(f"the path {self.path!r} leads out of the model's folder")


class _Network(Struct):
    architectures: list[str] | None = None
    auto_map: dict[str, str | list[str | None]] = {}
    max_position_embeddings: int | None = None


class _Tokenizer(Struct):
    model_max_length: int | float | None = None


class _Transformer(Struct):
    max_seq_length: int | None = None


class _Pipeline(Struct):
    prompts: dict[str, str | None] | None = None
    default_prompt_name: str | None = None


class TrainingNote(Struct, kw_only=True):
    """Earlier releases recorded less, so every field has a default."""

    kind: str | None = None
    view: str | None = None
    view_version: int | None = None
    instruction: bool = False
    base_model: ModelRecord | None = None
    dataset: str = ""
    examples: str = ""
    """A hash of the queries and their negatives."""
    prompt: dict[str, Any] | UnsetType = UNSET
    num_negatives: int | None = None
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    max_length: int | None = None
    seed: int | None = None
    freeze: float | None = None
    blend: float | None = None
    card: str | UnsetType = UNSET
    """A hash of the card as it was written."""
    files: list[str] = []


_SHAPES: dict[str, Any] = {
    "modules.json": list[_Module],
    "config.json": _Network,
    "tokenizer_config.json": _Tokenizer,
    "sentence_bert_config.json": _Transformer,
    "config_sentence_transformers.json": _Pipeline,
    LEARNED_QUERIES: list[str],
}


def read_config(path: Path) -> Any:
    """The file's content, which is empty if there is no such file."""
    if not path.is_file():
        return {}
    try:
        content = json.loads(path.read_bytes())
        msgspec.convert(content, _SHAPES.get(path.name, dict))
    except (ValueError, RecursionError) as error:
        raise ToolretError(f"{path} is damaged ({error}). Save or download the model again.") from None
    return content


def read_note(folder: Path) -> TrainingNote | None:
    path = folder / TRAINING_NOTE
    return read_own_json(path, TrainingNote, "Restore it, or train into another folder.") if path.is_file() else None
