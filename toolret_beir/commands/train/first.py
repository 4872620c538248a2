"""FIRST's training (Reddy et al., arXiv:2406.15657): write a list's order, and show it in the first token's logits."""

from math import ceil
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus
from transformers import Trainer, TrainingArguments

from toolret_beir.commands.train.examples import TrainingJob
from toolret_beir.commands.train.packing import can_read_packed, packed
from toolret_beir.commands.train.setup import OnOneDevice, Setup
from toolret_beir.commands.train.windows import Window, draw_windows
from toolret_beir.retrieval.rerankers.first import WINDOW, FirstReranker

RANKNET_WEIGHT = 10.0

_MOST_QUERIES_IN_A_WINDOW = WINDOW // 2


def first_trainer(job: TrainingJob, arguments: dict[str, Any]) -> Setup:
    reranker = FirstReranker(job.base, job.prompt, job.max_length)
    network = reranker.model.network.float()
    # Reading the tools is most of the work, so queries share one reading where they can.
    longest_text = reranker.limit + len(reranker.answer(range(WINDOW)))
    can_share = reranker.reads_tools_first and can_read_packed(network, longest_text)
    windows_in_a_step = ceil(job.batch_size / (_MOST_QUERIES_IN_A_WINDOW if can_share else 1))
    settings = FirstArguments(
        **arguments,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=windows_in_a_step,
        num_train_epochs=1,
        remove_unused_columns=False,
        use_cache=getattr(network.config, "use_cache", False),  # The trainer writes this into the saved config.
    )

    def tokenized(drawn: list[Window]) -> dict[str, Any]:
        [window] = drawn
        queries = [order.query for order in window.orders]
        prompts = reranker.fitted_prompts(queries, list(map(job.tool_text, window.tools)))
        answers = [reranker.answer(order.written) for order in window.orders]
        targets = [
            {
                "answer": torch.tensor(answer),
                "letters": torch.tensor([reranker.letters[place] for place in order.places]),
                "barred": torch.tensor([reranker.letters[place] for place in order.barred], dtype=torch.long),
                "is_better": torch.tensor([[one > other for other in order.worth] for one in order.worth]),
            }
            for order, answer in zip(window.orders, answers, strict=True)
        ]
        return {"packed": packed(prompts, answers), "targets": targets}

    def save(folder: str) -> None:
        network.save_pretrained(folder)
        reranker.model.tokenizer.save_pretrained(folder)

    windows = list(draw_windows(job, ceil(job.batch_size / windows_in_a_step)))
    return Setup(FirstTrainer(network, settings, data_collator=tokenized, train_dataset=windows), network, save)


def ranknet_loss(scores: Tensor, is_better: Tensor) -> Tensor:
    """For scores in the right order. The pair at ranks i and j weighs 1 / (i + j), unless the two are tied."""
    ranks = torch.arange(1, len(scores) + 1, device=scores.device)
    return (softplus(scores - scores[:, None]) / (ranks + ranks[:, None]))[is_better].sum()


class FirstArguments(OnOneDevice, TrainingArguments):  # type: ignore[misc]
    pass


class FirstTrainer(Trainer):  # type: ignore[misc]
    def compute_loss(self, model: Any, inputs: dict[str, Any], *_: Any, **__: Any) -> Tensor:
        targets = inputs["targets"]
        logits = model(**inputs["packed"], use_cache=False).logits[0].float()
        lengths = [len(target["answer"]) for target in targets]
        by_query = logits[-sum(lengths) :].split(lengths)  # Some models return every token's logits.
        return torch.stack([query_loss(own, **target) for own, target in zip(by_query, targets, strict=True)]).mean()


def query_loss(logits: Tensor, answer: Tensor, letters: Tensor, barred: Tensor, is_better: Tensor) -> Tensor:
    """The `barred` letters are neither right nor wrong, so they take no part."""
    writing_loss = cross_entropy(logits.index_fill(1, barred, -torch.inf), answer)
    return writing_loss + RANKNET_WEIGHT * ranknet_loss(logits[0, letters], is_better)
