"""Running a trainer: its settings, its progress, and resuming it."""

import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, TrainerCallback, set_seed

from toolret_beir.commands.train.embedder import embedder_trainer
from toolret_beir.commands.train.examples import TrainingJob
from toolret_beir.commands.train.first import first_trainer
from toolret_beir.commands.train.freezing import freeze_lowest_layers
from toolret_beir.commands.train.reranker import reranker_trainer
from toolret_beir.commands.train.setup import Setup
from toolret_beir.core.hardware import cpu_has_bf16, gpus, release_freed_memory
from toolret_beir.core.progress import log, track, without_transformers_bars

SECONDS_BETWEEN_CHECKPOINTS = 60.0

_STEPS_BETWEEN_RELEASES = 4
_WHOLE = "whole"
_TRAINERS = {"embedder": embedder_trainer, "reranker": reranker_trainer, "first": first_trainer}


def _trainer_arguments(job: TrainingJob, checkpoints: Path) -> dict[str, Any]:
    on_cuda = any(device.startswith("cuda") for device in gpus())
    bf16 = torch.cuda.is_bf16_supported(including_emulation=False) if on_cuda else not gpus() and cpu_has_bf16()
    return {
        "output_dir": str(checkpoints),
        "learning_rate": job.learning_rate,
        "warmup_steps": 0.1,
        "seed": job.seed,
        "use_cpu": not gpus(),
        "bf16": bf16,
        "fp16": on_cuda and not bf16,
        "save_strategy": "no",
        "save_total_limit": 2,
        "logging_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
        "dataloader_pin_memory": on_cuda,
    }


def tune_for_cpu(model: Any, network: Any, *, bf16: bool) -> None:
    """Save time and memory in a step on a CPU. The saved model's configuration does not change."""
    # oneDNN keeps a kernel for each shape that it meets, and few shapes come again.
    for cache_size in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache_size, "64")
    # Drawing dropout masks takes a third of a step.
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
    if network is None:
        return
    if bf16:  # The fused attention kernel needs less memory, but in bf16 its backward pass is slow.
        network.set_attn_implementation("eager")
    # A dense gradient would be as large as the vocabulary for each small pass, rather than once for the step.
    words = network.get_input_embeddings()
    if isinstance(words, torch.nn.Embedding) and words.weight.requires_grad and network.get_output_embeddings() is None:
        words.sparse = True
        words.weight.register_post_accumulate_grad_hook(_make_dense)  # type: ignore[no-untyped-call]


def _make_dense(weight: Any) -> None:
    weight.grad = weight.grad.to_dense()


class _ProgressAndCheckpoints(TrainerCallback):  # type: ignore[misc]
    """Reports progress, and asks for a checkpoint by the clock, since a step takes anything from 10 ms to a minute."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.advance: Callable[[int], None] = lambda _: None
        self.saved = time.monotonic()

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.advance = self.stack.enter_context(track("Training", state.max_steps - state.global_step))

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.advance(1)
        if state.global_step % _STEPS_BETWEEN_RELEASES == 0 or state.global_step == state.max_steps:
            release_freed_memory()
        control.should_save = time.monotonic() - self.saved >= SECONDS_BETWEEN_CHECKPOINTS

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        (Path(args.output_dir) / f"checkpoint-{state.global_step}" / _WHOLE).touch()
        self.saved = time.monotonic()


@dataclass(frozen=True)
class Trained:
    setup: Setup
    steps: int
    resumed_at: int
    starting_weights: dict[str, torch.Tensor]
    """Of the parameters that learn."""

    def blend(self, share: float) -> None:
        """Keep this share of the way from the starting weights to the present ones."""
        for name, start in self.starting_weights.items():
            weights = self.setup.trainer.model.get_parameter(name).detach()
            weights.lerp_(start.to(weights.device), 1 - share)

    def save(self, folder: Path) -> None:
        with without_transformers_bars():
            self.setup.save(str(folder))


def fit(kind: str, job: TrainingJob, checkpoints: Path) -> Trained:
    """Train, from the last whole checkpoint if there is one."""
    for checkpoint in checkpoints.glob("checkpoint-*"):
        if not (checkpoint / _WHOLE).exists():
            shutil.rmtree(checkpoint)
    resumed_at = max((int(path.name.rpartition("-")[2]) for path in checkpoints.glob("checkpoint-*")), default=0)
    if resumed_at:
        log.info("Resuming at step %d", resumed_at)
    set_seed(job.seed)
    with redirect_stdout(sys.stderr), without_transformers_bars(), ExitStack() as stack:
        setup = _TRAINERS[kind](job, _trainer_arguments(job, checkpoints))
        trainer = setup.trainer
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(_ProgressAndCheckpoints(stack))
        if setup.network is not None:
            freeze_lowest_layers(setup.network, job.freeze)
        if not gpus():
            tune_for_cpu(trainer.model, setup.network, bf16=trainer.args.bf16)
        learning = ((name, weights) for name, weights in trainer.model.named_parameters() if weights.requires_grad)
        starting_weights = {name: weights.detach().to("cpu", copy=True) for name, weights in learning}
        trainer.train(resume_from_checkpoint=str(checkpoints / f"checkpoint-{resumed_at}") if resumed_at else None)
    trained = Trained(setup, trainer.state.global_step, resumed_at, starting_weights)
    trained.blend(job.blend)
    return trained
