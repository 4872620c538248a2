"""Contrastive training of an embedding model."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, cycle, islice
from typing import Any

import torch
from datasets import Dataset
from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments

from toolret_beir.models.embedding.prompts import model_prompts
from toolret_beir.models.embedding.torch_runtime import load_embedder
from toolret_beir.models.embedding.vectors import batches_by_length
from toolret_beir.training.examples import TrainingJob

_SCALE = 20.0
_CPU_TOKENS_PER_PASS, _GPU_TOKENS_PER_PASS = 1024, 16384


class MaskedContrastiveLoss(torch.nn.Module):
    """InfoNCE over a batch's positives and negatives, less any that is or may be right for the query.

    A row's label is its example's number, then the numbers of its tools.
    """

    def __init__(self, model: Any, barred: Sequence[frozenset[int]]) -> None:
        super().__init__()
        self.model, self.barred = model, barred

    def forward(self, features: Sequence[dict[str, Any]], labels: torch.Tensor) -> torch.Tensor:
        queries, *columns = (self._embed(column) for column in features)
        with torch.autocast(queries.device.type, enabled=False):
            scores = _SCALE * queries @ torch.cat(columns).T
        tools = labels[:, 1:].T.flatten().tolist()
        hidden = torch.tensor([[tool in self.barred[example] for tool in tools] for example in labels[:, 0].tolist()])
        hidden.fill_diagonal_(False)
        targets = torch.arange(len(queries), device=scores.device)
        return torch.nn.functional.cross_entropy(scores.masked_fill(hidden.to(scores.device), -torch.inf), targets)

    def _embed(self, features: dict[str, Any]) -> torch.Tensor:
        """Unit vectors. Texts go through in groups of like length, since padding would be most of the work."""
        mask = features.get("attention_mask")
        if mask is None:
            return torch.nn.functional.normalize(self.model(features)["sentence_embedding"].float())
        budget = _CPU_TOKENS_PER_PASS if mask.device.type == "cpu" else _GPU_TOKENS_PER_PASS
        groups = list(batches_by_length(mask.sum(1).tolist(), budget))
        parts = []
        for rows in groups:
            used = mask[rows].any(0)
            trimmed = {
                key: value[rows][:, used]
                for key, value in features.items()
                if getattr(value, "shape", None) == mask.shape
            }
            parts.append(self.model(features | trimmed)["sentence_embedding"])
        order = torch.tensor([row for rows in groups for row in rows]).argsort()
        return torch.nn.functional.normalize(torch.cat(parts)[order].float())


def embedder_trainer(job: TrainingJob, arguments: dict[str, Any]) -> Any:
    model = load_embedder(job.base, None, job.max_length)
    # Without one, the trainer computes widget examples, behind a bar, for a card that we never write.
    model.model_card_data.widget = [{"text": ""}]
    query_prompt, document_prompt = model_prompts(job.base)
    # Saved with the model, so that it gets the same prefixes under any name.
    model.prompts |= {"query": query_prompt, "document": document_prompt}

    tool_numbers: defaultdict[str, int] = defaultdict(count().__next__)
    barred = [frozenset(tool_numbers[tool] for tool in example.barred) for example in job.examples]
    columns = ["positive", *(f"negative_{place + 1}" for place in range(job.num_negatives))]
    rows = [
        {
            "anchor": job.examples[number].query.model_input(job.instruction),
            **dict(zip(columns, map(job.tool_text, tools), strict=True)),
            "label": [number, *(tool_numbers[tool] for tool in tools)],
        }
        for number, tools in _draw_tools(job)
    ]
    prompts = {"anchor": query_prompt} | dict.fromkeys(columns, document_prompt)
    return SentenceTransformerTrainer(
        model=model,
        args=SentenceTransformerTrainingArguments(**arguments, num_train_epochs=1, prompts=prompts),
        train_dataset=Dataset.from_list(rows),
        loss=MaskedContrastiveLoss(model, barred),
    )


def _draw_tools(job: TrainingJob) -> Iterator[tuple[int, list[str]]]:
    """For each example and epoch, the example's number, and a positive followed by its negatives."""
    # Separate streams, so that runs with other negatives still see the same positives.
    for_positives, for_negatives = random.Random(job.seed), random.Random(job.seed + 1)
    for number, example in enumerate(job.examples):
        # A query counts once in an epoch, however many tools it has. Its positives take turns.
        shuffled = for_positives.sample(list(example.grades), len(example.grades))
        for positive in islice(cycle(shuffled), job.epochs):
            negatives = for_negatives.sample(example.negatives, min(job.num_negatives, len(example.negatives)))
            # The positive fills any empty place, where the loss hides it.
            yield number, [positive, *negatives] + [positive] * (job.num_negatives - len(negatives))
