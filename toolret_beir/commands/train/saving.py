"""The folder of a trained model: what is ours in it, and putting a new model there."""

import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import UNSET, structs

from toolret_beir.commands.train.card import CARD
from toolret_beir.core.errors import ToolretError
from toolret_beir.core.files import digest, files_under, write_json
from toolret_beir.core.progress import log
from toolret_beir.dataset.transaction import check_replaceable, is_empty_or_absent, recover, transaction
from toolret_beir.models.configs import LEARNED_QUERIES, TRAINING_NOTE, TrainingNote, read_note

if TYPE_CHECKING:
    from toolret_beir.commands.train.running import Trained

# For a model whose note does not list its files: the names that sentence-transformers gives them.
_USUAL_MODEL_FILE = re.compile(
    r"model.*\.safetensors(\.index\.json)?|(vocab|merges)\.txt|\d_\w+/(config\.json|model\.safetensors)|.*\.model"
    r"|(config|config_sentence_transformers|modules|tokenizer|vocab|added_tokens|special_tokens_map)\.json"
    r"|(sentence_bert|tokenizer|generation)_config\.json|chat_template\.jinja"
)


def holds_a_model(out: Path) -> bool:
    """Refuses a folder that a new model may not be put into, which is better known before the training."""
    recover(out)
    if is_empty_or_absent(out):
        return False
    if not (out / TRAINING_NOTE).is_file():
        raise ToolretError(f"{out} exists and is not a model that toolret-beir trained. Choose another --out.")
    check_replaceable(out, _saved_files(out), "Choose another --out, or move the file away.")
    return True


def save_model(trained: "Trained", folder: Path, note: TrainingNote, learned: set[str]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    trained.save(folder)
    write_json(folder / LEARNED_QUERIES, sorted(learned))
    write_note(folder, note)


def write_note(folder: Path, note: TrainingNote) -> None:
    files = [name for name in files_under(folder) if name != TRAINING_NOTE]
    write_json(folder / TRAINING_NOTE, structs.replace(note, card=_card_digest(folder) or UNSET, files=files))


def _card_digest(folder: Path) -> str | None:
    return digest((folder / CARD).read_bytes().hex()) if (folder / CARD).is_file() else None


def move_model(candidate: Path, out: Path) -> None:
    with transaction(out) as change:
        change.replaces += _saved_files(out)
        for entry in candidate.iterdir():
            shutil.move(entry, change.staging)


def may_write_card(out: Path) -> bool:
    if is_theirs := (out / CARD).exists() and CARD not in _saved_files(out):
        log.warning("%s has text of yours, so there is no new model card. Move it to get one.", out / CARD)
    return not is_theirs


def _saved_files(out: Path) -> list[str]:
    """What the last training saved, less a card that has been edited since."""
    if (note := read_note(out)) is None:
        return []
    listed = note.files or filter(_USUAL_MODEL_FILE.fullmatch, files_under(out))
    return [TRAINING_NOTE, *(name for name in listed if name != CARD or note.card == _card_digest(out))]
