"""FIRST's training (Reddy et al., arXiv:2406.15657): write a list's order, and show it in the first token's logits."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import cross_entropy, softplus
from transformers import Trainer, TrainingArguments

from toolret_beir.retrieval.rerankers.first import WINDOW, FirstReranker
from toolret_beir.training.examples import Example, TrainingJob
from toolret_beir.training.setup import Setup

RANKNET_WEIGHT = 10.0

_UNRELATED = -1


@dataclass(frozen=True)
class Window:
    query: str
    tools: list[str]
    """As the prompt lists them."""
    order: list[int]
    """Their places in that list, best first."""
    worth: list[tuple[int, float]]
    """The grade and the teacher's score of each, best first."""


def first_trainer(job: TrainingJob, arguments: dict[str, Any]) -> Setup:
    reranker = FirstReranker(job.base, job.prompt, job.max_length)
    network = reranker.model.network.float()
    # Lists go through one at a time, since they are long and would need padding.
    settings = TrainingArguments(
        **arguments,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=job.batch_size,
        num_train_epochs=1,
        remove_unused_columns=False,
        use_cache=getattr(network.config, "use_cache", False),  # The trainer writes this into the saved config.
    )

    def tokenized(drawn: list[Window]) -> dict[str, Any]:
        [window] = drawn
        prompt = reranker.fitted_prompt(window.query, list(map(job.tool_text, window.tools)))
        answer = reranker.answer(window.order)
        return {
            "input_ids": torch.tensor([prompt + answer[:-1]]),
            "answer": torch.tensor(answer),
            "letters": torch.tensor([reranker.letters[place] for place in window.order]),
            "is_better": torch.tensor([[one > other for other in window.worth] for one in window.worth]),
        }

    def save(folder: str) -> None:
        network.save_pretrained(folder)
        reranker.model.tokenizer.save_pretrained(folder)

    trainer = _FirstTrainer(network, settings, data_collator=tokenized, train_dataset=list(draw_windows(job)))
    return Setup(trainer, network, save)


def draw_windows(job: TrainingJob) -> Iterator[Window]:
    chance = random.Random(job.seed)
    known = list(dict.fromkeys(tool for example in job.examples for tool in (*example.grades, *example.negatives)))
    for example in job.examples * job.epochs:
        grades = _candidates(example, job.num_negatives, known, chance)
        worth = {tool: (grade, example.teacher_scores.get(tool, 0.0)) for tool, grade in grades.items()}
        best_first, listed = sorted(worth, key=worth.__getitem__, reverse=True), chance.sample(list(worth), len(worth))
        query = example.query.model_input(job.instruction)
        yield Window(query, listed, list(map(listed.index, best_first)), list(map(worth.__getitem__, best_first)))


def _candidates(example: Example, num_negatives: int, known: list[str], chance: random.Random) -> dict[str, int]:
    """The grades of a list of any length up to a window's, so that every letter is sometimes the right one."""
    length = chance.randint(2, WINDOW)
    positives = chance.sample(list(example.grades), min(len(example.grades), length // 2))
    grades = {tool: example.grades[tool] for tool in positives}
    grades |= dict.fromkeys(example.negatives[: min(num_negatives, length - len(grades))], 0)
    barred = {*example.barred, *example.negatives}
    unrelated = [tool for tool in chance.sample(known, min(len(known), WINDOW)) if tool not in barred]
    return grades | dict.fromkeys(unrelated[: length - len(grades)], _UNRELATED)


def ranknet_loss(scores: torch.Tensor, is_better: torch.Tensor) -> torch.Tensor:
    """For scores in the right order. The pair at ranks i and j weighs 1 / (i + j), unless the two are tied."""
    ranks = torch.arange(1, len(scores) + 1, device=scores.device)
    return (softplus(scores - scores[:, None]) / (ranks + ranks[:, None]))[is_better].sum()


class _FirstTrainer(Trainer):  # type: ignore[misc]
    def compute_loss(self, model: Any, inputs: dict[str, Any], *_: Any, **__: Any) -> torch.Tensor:
        answer = inputs["answer"]
        output = model(input_ids=inputs["input_ids"], use_cache=False, logits_to_keep=len(answer))
        logits = output.logits[0, -len(answer) :].float()
        ranking_loss = ranknet_loss(logits[0, inputs["letters"]], inputs["is_better"])
        return cross_entropy(logits, answer) + RANKNET_WEIGHT * ranking_loss
