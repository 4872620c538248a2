"""The `train` function."""

import shutil
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from toolret_beir.core.errors import ToolretError, UsageError, check_at_least, check_choice, require_extra
from toolret_beir.dataset.checks import read_own_folder
from toolret_beir.dataset.transaction import is_empty_or_absent, recover, transaction
from toolret_beir.dataset.views import COMPACT_VERSION, VIEWS
from toolret_beir.models.embedding import DEFAULT_MODEL
from toolret_beir.models.files import TRAINING_NOTE, choose_view, find_model
from toolret_beir.retrieval.rerankers.cross_encoder import has_scoring_head
from toolret_beir.steps.evaluating import evaluate
from toolret_beir.support.files import StrPath, digest, write_json
from toolret_beir.support.progress import log
from toolret_beir.training.examples import TrainingSet, read_examples

DEV_RERANK_DEPTH = 20


@dataclass(frozen=True)
class _Defaults:
    model: str
    batch_size: int
    learning_rate: float
    num_negatives: int


KINDS = {
    "embedder": _Defaults(DEFAULT_MODEL, 32, 1e-4, 2),
    "reranker": _Defaults("cross-encoder/ms-marco-MiniLM-L6-v2", 4, 2e-5, 10),
}


@dataclass(frozen=True)
class TrainResult:
    out: str
    kind: str
    model: str
    view: str
    queries: int
    steps: int
    resumed_at: int
    dev_before: float | None
    """nDCG@10 on the dev split, or None if there is none."""
    dev_after: float | None


def train(
    directory: StrPath,
    out: StrPath,
    *,
    kind: str = "embedder",
    model: StrPath | None = None,
    split: str = "train",
    dev_split: str | None = None,
    dev_sample: int = 1000,
    set: str | None = None,
    view: str | None = None,
    instruction: bool = False,
    num_negatives: int | None = None,
    epochs: int = 1,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    max_length: int | None = None,
    limit: int | None = None,
    seed: int = 0,
    trust_remote_code: bool = False,
    cache_dir: StrPath | None = None,
) -> TrainResult:
    """Fine-tune an embedder or a reranker on a mined dataset folder, and save it at `out`.

    Options left as None take the default of `kind`. The same call again resumes a run that was cut short.
    """
    out = Path(out)
    _check_options(locals())
    defaults = KINDS[kind]
    num_negatives = defaults.num_negatives if num_negatives is None else num_negatives
    batch_size, learning_rate = batch_size or defaults.batch_size, learning_rate or defaults.learning_rate

    dataset = read_own_folder(directory)
    examples = read_examples(dataset, split, set, num_negatives > 0, limit, seed)
    if instruction:
        dataset.require_instructions(example.query.id for example in examples)
    dev_split = dev_split or next((name for name in ("dev", "validation") if name in dataset.qrels), None)
    if dev_split is None:
        log.warning("%s has no dev split, so there is no score before and after. Name one with --dev-split.", directory)
    else:
        dataset.split(dev_split)
    base = find_model(model or defaults.model, trust_remote_code)
    view = choose_view(view, base, "compact")
    note = {
        "kind": kind,
        "view": view,
        "view_version": COMPACT_VERSION if view == "compact" else None,
        "instruction": instruction,
        "base_model": base.record(),
        "dataset": dataset.fingerprint(instructions=instruction),
        "examples": digest([(example.query.id, example.negatives) for example in examples]),
        "num_negatives": num_negatives,
        "epochs": epochs,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "max_length": max_length,
        "seed": seed,
    }

    def dev_score(candidate: StrPath) -> float | None:
        if dev_split is None:
            return None
        stage: dict[str, Any] = {"retriever": candidate, "max_length": max_length, "cache_dir": cache_dir}
        if kind == "reranker":
            stage = {"reranker": candidate, "top_k": DEV_RERANK_DEPTH}
        stage |= {"view": view, "instruction": instruction, "trust_remote_code": trust_remote_code}
        return evaluate(Path(directory), split=dev_split, sample=dev_sample, **stage).metrics["ndcg@10"]

    from transformers import set_seed

    from toolret_beir.training.embedder import embedder_trainer
    from toolret_beir.training.reranker import reranker_trainer
    from toolret_beir.training.running import run_trainer, trainer_arguments

    # An encoder with no scoring head has no score before it is trained.
    before = dev_score(model or defaults.model) if kind == "embedder" or has_scoring_head(base) else None
    work = out.absolute().with_name(f".{out.absolute().name}.training-{digest(note)[:12]}")
    training = TrainingSet(examples, dataset.renderer(view), instruction, num_negatives, epochs, seed)
    set_seed(seed)
    with redirect_stdout(sys.stderr):
        make_trainer = embedder_trainer if kind == "embedder" else reranker_trainer
        trainer = make_trainer(base, training, max_length, trainer_arguments(work, batch_size, learning_rate, seed))
        steps, resumed_at = run_trainer(trainer, work)
    with transaction(out) as change:
        change.replaces += ["*.safetensors", "*.json", "*.txt", "[0-9]_*/*"]
        # The generated card would quote training rows and look the base model up on the Hub.
        trainer.model.save_pretrained(str(change.staging), create_model_card=False)
        write_json(change.staging / TRAINING_NOTE, note)
    shutil.rmtree(work, ignore_errors=True)
    return TrainResult(str(out), kind, base.name, view, len(examples), steps, resumed_at, before, dev_score(out))


def _check_options(options: dict[str, Any]) -> None:
    check_choice("--kind", options["kind"], KINDS)
    check_choice("--view", options["view"] or "raw", VIEWS)
    least = {"num_negatives": int(options["kind"] == "reranker"), "max_length": 8, "learning_rate": 1e-12, "seed": 0}
    for name, bound in (least | dict.fromkeys(("epochs", "batch_size", "limit", "dev_sample"), 1)).items():
        check_at_least(f"--{name.replace('_', '-')}", options[name], bound)
    if options["dev_split"] == options["split"]:
        raise UsageError("--dev-split must differ from --split, or the score would only show memorising.")
    out = options["out"]
    recover(out)
    if not is_empty_or_absent(out) and not (out / TRAINING_NOTE).is_file():
        raise ToolretError(f"{out} exists and is not a model that toolret-beir trained. Choose another --out.")
    require_extra("accelerate", "train")
