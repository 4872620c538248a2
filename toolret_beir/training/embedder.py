"""Contrastive training of an embedding model."""

import random
from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any

import torch
from datasets import Dataset
from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments

from toolret_beir.models.embedding.prompts import model_prompts, queries_as_read
from toolret_beir.models.embedding.torch_runtime import load_embedder
from toolret_beir.training.contrastive import HIDDEN, NEGATIVE, POSITIVE, MaskedContrastiveLoss
from toolret_beir.training.examples import TrainingJob

Row = dict[str, Any]


def embedder_trainer(job: TrainingJob, arguments: dict[str, Any]) -> Any:
    model = load_embedder(job.base, None, job.max_length)
    # Without one, the trainer computes widget examples, behind a bar, for a card that we never write.
    model.model_card_data.widget = [{"text": ""}]
    query_prompt, document_prompt = model_prompts(job.base)
    # Saved with the model, so that it gets the same prefixes under any name.
    model.prompts |= {"query": query_prompt, "document": document_prompt}
    return SentenceTransformerTrainer(
        model=model,
        args=SentenceTransformerTrainingArguments(**arguments, num_train_epochs=1),
        train_dataset=Dataset.from_list(list(_draw_rows(job))),
        data_collator=PooledTools(model, job),
        loss=MaskedContrastiveLoss(model),
    )


class PooledTools:
    """Collates rows into their queries, their distinct tools, and what each tool is to each query."""

    valid_label_columns = ()

    def __init__(self, model: Any, job: TrainingJob) -> None:
        self.model, self.job = model, job

    def __call__(self, rows: list[Row]) -> dict[str, Any]:
        queries, prompts = [self.job.examples[row["example"]].query for row in rows], self.model.prompts
        tools = list(dict.fromkeys(tool for row in rows for tool in (row["positive"], *row["negatives"])))
        labels = torch.tensor([self._labels(row, tools) for row in rows])
        return {
            **self._features("query", *queries_as_read(queries, prompts["query"], self.job.instruction)),
            **self._features("tool", prompts["document"], list(map(self.job.tool_text, tools))),
            "label": labels,
        }

    def _labels(self, row: Row, tools: list[str]) -> list[int]:
        known = dict.fromkeys(self.job.examples[row["example"]].barred, HIDDEN) | {row["positive"]: POSITIVE}
        return [known.get(tool, NEGATIVE) for tool in tools]

    def _features(self, column: str, prompt: str, texts: list[str]) -> dict[str, Any]:
        features = self.model.preprocess(texts, prompt=prompt)
        return {f"{column}_{name}": value for name, value in features.items()}


def _draw_rows(job: TrainingJob) -> Iterator[Row]:
    """For each example and epoch, the example's number, a positive and its negatives."""
    # Separate streams, so that runs with other negatives still see the same positives.
    for_positives, for_negatives = random.Random(job.seed), random.Random(job.seed + 1)
    for number, example in enumerate(job.examples):
        # A query counts once in an epoch, however many tools it has. Its positives take turns.
        shuffled = for_positives.sample(list(example.grades), len(example.grades))
        for positive in islice(cycle(shuffled), job.epochs):
            negatives = for_negatives.sample(example.negatives, min(job.num_negatives, len(example.negatives)))
            yield {"example": number, "positive": positive, "negatives": negatives}
