"""The lists of tools that a listwise reranker learns to order."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest

from toolret_beir.commands.train.examples import TrainingJob, TrainingQuery
from toolret_beir.retrieval.rerankers.first import WINDOW

_UNRELATED = -1


@dataclass(frozen=True)
class Order:
    """How one query ranks a window's tools."""

    query: str
    places: list[int]
    """Where each tool is in the window, best first."""
    worth: list[tuple[int, float]]
    """The grade and the teacher's score of each, best first."""
    barred: list[int]
    """The places of tools that may serve the query, though they are not among its positives."""

    @property
    def written(self) -> list[int]:
        """The places that the model should write. The unrelated tools after them have no order to learn."""
        return [place for place, (grade, _) in zip(self.places, self.worth, strict=True) if grade != _UNRELATED]


@dataclass(frozen=True)
class Window:
    tools: list[str]
    orders: list[Order]


def draw_windows(job: TrainingJob, queries_each: int) -> Iterator[Window]:
    chance = random.Random(job.seed)
    known = list(dict.fromkeys(tool for example in job.examples for tool in (*example.grades, *example.negatives)))
    for _ in range(job.epochs):
        for group in _related_groups(chance.sample(job.examples, len(job.examples)), queries_each):
            own = [_own_tools(example, job.num_negatives, chance) for example in group]
            # One tool from each query in turn, so that every query has a positive before any has a negative.
            in_turn = filter(None, chain.from_iterable(zip_longest(*own)))
            # Filled up, so that every letter is sometimes the right one.
            tools = list(dict.fromkeys([*in_turn, *chance.sample(known, min(len(known), WINDOW))]))[:WINDOW]
            chance.shuffle(tools)
            yield Window(tools, [_order(example, tools, job.instruction) for example in group])


def _related_groups(examples: list[TrainingQuery], size: int) -> Iterator[list[TrainingQuery]]:
    """Queries whose positives are one another's hard negatives, as far as there are any."""
    wanting = defaultdict(list)
    for number, example in enumerate(examples):
        for tool in example.grades:
            wanting[tool].append(number)
    # Iterators, so that a query which is taken is not looked at again and again.
    unseen = {tool: iter(numbers) for tool, numbers in wanting.items()}
    left = dict(enumerate(examples))
    while left:
        group: list[TrainingQuery] = []
        while left and len(group) < size:
            rivals = (number for member in group for tool in member.negatives for number in unseen.get(tool, ()))
            rival = next((number for number in rivals if number in left), None)
            group.append(left.popitem()[1] if rival is None else left.pop(rival))
        yield group


def _own_tools(example: TrainingQuery, num_negatives: int, chance: random.Random) -> list[str]:
    positives = chance.sample(list(example.grades), min(len(example.grades), WINDOW // 2))
    return positives + example.negatives[:num_negatives]


def _order(example: TrainingQuery, tools: list[str], instruction: bool) -> Order:
    grades = dict.fromkeys(example.negatives, 0) | example.grades
    worth = {
        place: (grades.get(tool, _UNRELATED), example.teacher_scores.get(tool, 0.0))
        for place, tool in enumerate(tools)
        if tool in example.grades or tool not in example.barred
    }
    places = sorted(worth, key=worth.__getitem__, reverse=True)
    barred = [place for place in range(len(tools)) if place not in worth]
    return Order(example.query.model_input(instruction), places, [worth[place] for place in places], barred)
