"""The `train` function."""

import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from toolret_beir.core.errors import ToolretError, require_extra
from toolret_beir.core.options import takes
from toolret_beir.core.records import seeded_sample
from toolret_beir.dataset.checks import read_own_folder
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.storage import choose_set, read_negatives
from toolret_beir.dataset.transaction import is_empty_or_absent, recover, transaction
from toolret_beir.dataset.views import view_record
from toolret_beir.models.files import TRAINING_NOTE, choose_view, find_model
from toolret_beir.options.training import Hyperparameters, TrainOptions
from toolret_beir.retrieval.rerankers.cross_encoder import has_scoring_head
from toolret_beir.retrieval.rerankers.first import FirstReranker, listwise_length, listwise_prompt
from toolret_beir.steps.evaluating import evaluate
from toolret_beir.support.files import StrPath, digest, files_under, read_own_json, write_json
from toolret_beir.support.progress import log
from toolret_beir.training.card import CARD, write_model_card
from toolret_beir.training.examples import TrainingJob, training_examples
from toolret_beir.training.result import TrainResult

if TYPE_CHECKING:
    from toolret_beir.training.running import Trained

DEV_RERANK_DEPTH = 20
# For a model whose note does not list its files: the names that sentence-transformers gives them.
_USUAL_MODEL_FILE = re.compile(
    r"model.*\.safetensors(\.index\.json)?|(vocab|merges)\.txt|\d_\w+/(config\.json|model\.safetensors)|.*\.model"
    r"|(config|config_sentence_transformers|modules|tokenizer|vocab|added_tokens|special_tokens_map)\.json"
    r"|(sentence_bert|tokenizer|generation)_config\.json|chat_template\.jinja"
)


class _Note(msgspec.Struct):
    files: list[str] = []
    card: str | None = None


@takes(TrainOptions)
def train(options: TrainOptions) -> TrainResult:
    """Fine-tune an embedder or a reranker on a mined dataset folder. The same call again resumes a stopped run.

    Returns:
        The size of the run, and the dev score before and after it.

    Raises:
        UsageError: An option is wrong, or the dataset has no such split.
        ToolretError: The negatives are missing or stale, the model cannot be loaded, or `out` holds something else.
    """
    out = Path(options.out)
    recover(out)
    if not is_empty_or_absent(out) and not (out / TRAINING_NOTE).is_file():
        raise ToolretError(f"{out} exists and is not a model that toolret-beir trained. Choose another --out.")
    _saved_files(out)  # A damaged note should stop the run now, and not after the training.
    require_extra("accelerate", "train")
    settings = {name: options.setting(name) for name in Hyperparameters.declared()}

    dataset = read_own_folder(options.directory)
    query_ids = seeded_sample(dataset.answerable(options.split), options.limit, options.seed)
    name = choose_set(dataset, options.set) if settings["num_negatives"] else _set_with_suspects(dataset, options)
    mined = read_negatives(dataset, name, options.split) if name or settings["num_negatives"] else ()
    examples = training_examples(dataset, options.split, query_ids, mined)
    if options.instruction:
        dataset.require_instructions(query_ids)
    dev_split = _dev_split(dataset, options)
    base = find_model(options.setting("model"), options.trust_remote_code)
    view = choose_view(options.view, base, "compact", dataset.manifest.settings_of(name))
    note = {
        "kind": options.kind,
        **view_record(view),
        "instruction": options.instruction,
        "base_model": base.record(),
        "dataset": dataset.fingerprint(instructions=options.instruction),
        "examples": digest([(example.query.id, example.negatives) for example in examples]),
    }
    prompt = None
    if options.kind == "first":
        prompt = listwise_prompt(base, options.prompt, "first-training")
        note["prompt"] = prompt.record()
        settings["max_length"] = listwise_length(base, options.max_length, settings["max_length"])
    note |= settings
    job = TrainingJob(base, examples, dataset.renderer(view), options.instruction, **settings, prompt=prompt)

    from toolret_beir.training.running import fit  # Loads torch.

    # An encoder with no scoring head has no score before it is trained.
    can_score = options.kind != "reranker" or has_scoring_head(base)
    before = _dev_score(options.setting("model"), dev_split, view, job, options) if can_score else None
    checkpoints = out.absolute().with_name(f".{out.absolute().name}.training-{digest(note)[:12]}")
    trained = fit(options.kind, job, checkpoints)

    # Scored beside the checkpoints, so that `out` never holds weights that are then turned down.
    candidate = checkpoints / "candidate" / out.absolute().name
    _save(trained, candidate, note)
    after = _dev_score(candidate, dev_split, view, job, options)
    kept_base = options.keep_best and before is not None and after is not None and after < before
    if kept_base:
        trained.blend(0)
        note["blend"] = 0
        _save(trained, candidate, note)
    result = TrainResult(
        out=str(out),
        kind=options.kind,
        model=base.name,
        view=view,
        queries=len(examples),
        steps=trained.steps,
        resumed_at=trained.resumed_at,
        dev_before=before,
        dev_after=before if kept_base else after,
        dev_trained=after,
        dev_queries=min(options.dev_sample, len(dataset.answerable(dev_split))) if dev_split else 0,
        kept_base=kept_base,
    )
    if _may_write_card(out):
        write_model_card(candidate / CARD, result, job, dataset, options.split, name, dev_split)
        _write_note(candidate, note | {"card": _card_digest(candidate)})
    _move(candidate, out)
    shutil.rmtree(checkpoints, ignore_errors=True)
    return result


def _save(trained: "Trained", folder: Path, note: dict[str, Any]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    trained.save(folder)
    _write_note(folder, note)


def _write_note(folder: Path, note: dict[str, Any]) -> None:
    files = [name for name in files_under(folder) if name != TRAINING_NOTE]
    write_json(folder / TRAINING_NOTE, note | {"files": files})


def _card_digest(folder: Path) -> str | None:
    return digest((folder / CARD).read_bytes().hex()) if (folder / CARD).is_file() else None


def _move(candidate: Path, out: Path) -> None:
    with transaction(out) as change:
        change.replaces += _saved_files(out)
        for entry in candidate.iterdir():
            shutil.move(entry, change.staging)


def _may_write_card(out: Path) -> bool:
    if is_theirs := (out / CARD).exists() and CARD not in _saved_files(out):
        log.warning("%s has text of yours, so there is no new model card. Move it to get one.", out / CARD)
    return not is_theirs


def _saved_files(out: Path) -> list[str]:
    """What the last training saved, less a card that has been edited since."""
    if not (path := out / TRAINING_NOTE).is_file():
        return []
    note = read_own_json(path, _Note, "Choose another --out.")
    listed = note.files or filter(_USUAL_MODEL_FILE.fullmatch, files_under(out))
    return [TRAINING_NOTE, *(name for name in listed if name != CARD or note.card == _card_digest(out))]


def _set_with_suspects(dataset: Dataset, options: TrainOptions) -> str | None:
    """Training without mined negatives needs no set, but heeds the suspects of a current one."""
    name = options.set or "mined"
    is_mined = name in dataset.manifest.negatives and options.split in dataset.manifest.negatives[name].splits
    return name if is_mined and name not in dataset.stale_sets() else None


def _dev_split(dataset: Dataset, options: TrainOptions) -> str | None:
    split = options.dev_split or dataset.dev_split
    if split is None:
        log.warning("%s has no dev split, so there is no score before and after. Pass --dev-split.", options.directory)
        return None
    if dataset.split(split).keys().isdisjoint(dataset.split(options.split)):
        return split
    log.warning("The split %r holds training queries, so there is no dev score. Pass another --dev-split.", split)
    return None


def _dev_score(model: StrPath, split: str | None, view: str, job: TrainingJob, options: TrainOptions) -> float | None:
    if split is None:
        return None
    system: dict[str, Any] = {"retriever": model, "cache_dir": options.cache_dir}
    if options.kind != "embedder":
        system = {"reranker": model, "top_k": DEV_RERANK_DEPTH}
    if options.kind == "first":
        files = find_model(model, options.trust_remote_code)
        system["reranker"] = FirstReranker(files, job.prompt, job.max_length)
    system |= {"view": view, "instruction": options.instruction, "trust_remote_code": options.trust_remote_code}
    system["max_length"] = options.max_length
    return evaluate(Path(options.directory), split=split, sample=options.dev_sample, **system).metrics["ndcg@10"]
