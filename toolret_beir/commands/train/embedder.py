"""Contrastive training of an embedding model."""

from typing import Any

import torch
from datasets import Dataset
from sentence_transformers import SentenceTransformerTrainer, SentenceTransformerTrainingArguments

from toolret_beir.commands.train.batches import BatchEntry, draw_batches
from toolret_beir.commands.train.contrastive import HIDDEN, NEGATIVE, POSITIVE, MaskedContrastiveLoss
from toolret_beir.commands.train.examples import TrainingJob
from toolret_beir.commands.train.setup import OnOneDevice, Setup
from toolret_beir.models.embedding.prompts import model_prompts, queries_as_read
from toolret_beir.models.embedding.torch_runtime import load_embedder


class EmbedderArguments(OnOneDevice, SentenceTransformerTrainingArguments):  # type: ignore[misc]
    pass


def embedder_trainer(job: TrainingJob, arguments: dict[str, Any]) -> Setup:
    model = load_embedder(job.base, None, job.max_length)
    # Without one, the trainer computes widget examples, behind a bar, for a card that we never write.
    model.model_card_data.widget = [{"text": ""}]
    query_prompt, document_prompt = model_prompts(job.base)
    # Saved with the model, so that it gets the same prefixes under any name.
    model.prompts |= {"query": query_prompt, "document": document_prompt}
    pooled = PooledTools(model, job)
    trainer = SentenceTransformerTrainer(
        model=model,
        # To the trainer a whole batch is one row, which it may shuffle and skip on resuming.
        args=EmbedderArguments(**arguments, per_device_train_batch_size=1, num_train_epochs=1),
        train_dataset=Dataset.from_dict({"batch": range(len(pooled.batches))}),
        data_collator=pooled,
        loss=MaskedContrastiveLoss(model),
    )
    return Setup.of_sentence_transformers(trainer)


def label_batch(batch: list[BatchEntry]) -> tuple[list[str], list[list[int]]]:
    """A batch's distinct tools, and what each is to each query."""
    tools = list(dict.fromkeys(tool for entry in batch for tool in (*entry.positives, *entry.negatives)))
    known = (dict.fromkeys(entry.barred, HIDDEN) | dict.fromkeys(entry.positives, POSITIVE) for entry in batch)
    return tools, [[roles.get(tool, NEGATIVE) for tool in tools] for roles in known]


class PooledTools:
    """Collates a batch into its queries, their distinct tools, and what each tool is to each query."""

    valid_label_columns = ()

    def __init__(self, model: Any, job: TrainingJob) -> None:
        self.model, self.job, self.batches = model, job, list(draw_batches(job))

    def __call__(self, drawn: list[dict[str, int]]) -> dict[str, Any]:
        rows = [row for entry in drawn for row in self.batches[entry["batch"]]]
        queries, prompts = [row.query for row in rows], self.model.prompts
        tools, labels = label_batch(rows)
        return {
            **self._features("query", *queries_as_read(queries, prompts["query"], self.job.instruction)),
            **self._features("tool", prompts["document"], list(map(self.job.tool_text, tools))),
            "label": torch.tensor(labels),
        }

    def _features(self, column: str, prompt: str, texts: list[str]) -> dict[str, Any]:
        features = self.model.preprocess(texts, prompt=prompt)
        return {f"{column}_{name}": value for name, value in features.items()}
