"""Listwise training of a cross-encoder."""

from typing import Any

from datasets import Dataset
from sentence_transformers.cross_encoder import CrossEncoderTrainer, CrossEncoderTrainingArguments
from sentence_transformers.cross_encoder.losses import ListNetLoss

from toolret_beir.commands.train.examples import TrainingJob
from toolret_beir.commands.train.setup import OnOneDevice, Setup
from toolret_beir.retrieval.rerankers.cross_encoder import load_cross_encoder

# ListNet's target is the softmax of the labels. With plain 0 and 1, ten negatives would hold four fifths of it.
_LABEL_SCALE = 10.0


class RerankerArguments(OnOneDevice, CrossEncoderTrainingArguments):  # type: ignore[misc]
    pass


def reranker_trainer(job: TrainingJob, arguments: dict[str, Any]) -> Setup:
    model = load_cross_encoder(job.base, job.max_length, model_kwargs={"dtype": "float32"})
    model.model_card_data.generate_widget_examples = False
    rows = []
    for example in job.examples:
        grades = example.grades | dict.fromkeys(example.negatives[: job.num_negatives], 0)
        # ListNet ignores order, so like lengths go together and need less padding.
        tools = sorted(grades, key=lambda tool: len(job.tool_text(tool)))
        rows.append(
            {
                "query": example.query.model_input(job.instruction),
                "documents": [job.tool_text(tool) for tool in tools],
                "labels": [_LABEL_SCALE * grades[tool] for tool in tools],
            }
        )
    trainer = CrossEncoderTrainer(
        model=model,
        args=RerankerArguments(**arguments, per_device_train_batch_size=job.batch_size, num_train_epochs=job.epochs),
        train_dataset=Dataset.from_list(rows),
        loss=ListNetLoss(model, mini_batch_size=6 if model.device.type == "cpu" else 64),
    )
    return Setup.of_sentence_transformers(trainer)
