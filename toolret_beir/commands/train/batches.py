"""What an embedder sees in each step."""

import random
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import structs

from toolret_beir.commands.train.examples import TrainingJob, TrainingQuery
from toolret_beir.core.records import Query, source_names

_MOST_POSITIVES = 8


@dataclass(frozen=True)
class BatchEntry:
    query: Query
    positives: list[str]
    negatives: list[str]
    barred: list[str]


def draw_batches(job: TrainingJob) -> Iterator[list[BatchEntry]]:
    # Separate streams, so that runs with other negatives still see the same queries and positives.
    chance, for_negatives = random.Random(job.seed), random.Random(job.seed + 1)

    def row(example: TrainingQuery) -> BatchEntry:
        positives = chance.sample(list(example.grades), min(_MOST_POSITIVES, len(example.grades)))
        negatives = for_negatives.sample(example.negatives, min(job.num_negatives, len(example.negatives)))
        return BatchEntry(example.query, positives, negatives, example.barred)

    for _ in range(job.epochs):
        # Among several sources, a tool of the query's own could be told by its style alone.
        examples = sorted(chance.sample(job.examples, len(job.examples)), key=_source)
        for start in range(0, len(examples), job.batch_size):
            rows = list(map(row, examples[start : start + job.batch_size]))
            yield rows + list(map(_joined, rows[::2], rows[1::2]))


def _source(example: TrainingQuery) -> list[str]:
    return source_names(example.query.metadata)[:1]


def _joined(first: BatchEntry, second: BatchEntry) -> BatchEntry:
    """Two requests as one, which needs the tools of both. Those are in the batch already, so it costs little."""
    query = structs.replace(first.query, text=f"{first.query.text} {second.query.text}")
    return BatchEntry(query, first.positives + second.positives, [], first.barred + second.barred)
