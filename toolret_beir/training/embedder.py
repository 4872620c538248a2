"""Contrastive training of an embedding model."""

import random
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import torch
from datasets import Dataset
from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments

from toolret_beir.models.embedding.batching import batches_by_length
from toolret_beir.models.embedding.prompts import model_prompts
from toolret_beir.models.embedding.torch_runtime import load_embedder
from toolret_beir.models.files import ModelFiles
from toolret_beir.training.examples import TrainingSet

_SCALE = 20.0
_CPU_TOKENS_PER_PASS, _GPU_TOKENS_PER_PASS = 1024, 16384


class MaskedContrastiveLoss(torch.nn.Module):
    """InfoNCE over a batch's positives and negatives, less any that is also right for the query.

    A row's label is its example's number, then the numbers of its tools.
    """

    def __init__(self, model: Any, right: Sequence[frozenset[int]]) -> None:
        super().__init__()
        self.model, self.right = model, right

    def forward(self, features: Sequence[dict[str, Any]], labels: torch.Tensor) -> torch.Tensor:
        queries, *columns = (self._embed(column) for column in features)
        with torch.autocast(queries.device.type, enabled=False):
            scores = _SCALE * queries @ torch.cat(columns).T
        tools = labels[:, 1:].T.flatten().tolist()
        hidden = torch.tensor([[tool in self.right[example] for tool in tools] for example in labels[:, 0].tolist()])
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


def embedder_trainer(base: ModelFiles, training: TrainingSet, max_length: int | None, arguments: dict[str, Any]) -> Any:
    model = load_embedder(base, None, max_length)
    model.model_card_data.generate_widget_examples = False
    query_prompt, document_prompt = model_prompts(base)
    # Saved with the model, so that it gets the same prefixes under any name.
    model.prompts |= {"query": query_prompt, "document": document_prompt}

    numbers: dict[str, int] = {}
    right = [
        frozenset(numbers.setdefault(tool, len(numbers)) for tool in example.right) for example in training.examples
    ]
    names = ["positive", *(f"negative_{place + 1}" for place in range(training.negatives_per_step))]
    # Separate streams, so that runs with other negatives still see the same positives.
    turn, draw = random.Random(training.seed), random.Random(training.seed + 1)
    rows = []
    for number, example in enumerate(training.examples):
        # A query counts once in an epoch, however many tools it has. Its positives take turns.
        for positive in islice(cycle(turn.sample(list(example.grades), len(example.grades))), training.epochs):
            drawn = draw.sample(example.negatives, min(training.negatives_per_step, len(example.negatives)))
            # The positive fills any empty place, where the loss hides it.
            tools = [positive, *drawn, *[positive] * (training.negatives_per_step - len(drawn))]
            texts = dict(zip(names, map(training.tool_text, tools), strict=True))
            label = [number, *(numbers.setdefault(tool, len(numbers)) for tool in tools)]
            rows.append({"anchor": example.query.model_input(training.instruction), **texts, "label": label})

    prompts = {"anchor": query_prompt} | dict.fromkeys(names, document_prompt)
    return SentenceTransformerTrainer(
        model=model,
        args=SentenceTransformerTrainingArguments(**arguments, num_train_epochs=1, prompts=prompts),
        train_dataset=Dataset.from_list(rows),
        loss=MaskedContrastiveLoss(model, right),
    )
