"""Choosing one query's negatives from its ranking."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from toolret_beir.miners.rules import MiningRules
from toolret_beir.miners.twins import TwinFinder
from toolret_beir.retrieval.ranking import Ranking

REASONS = ("positive", "rank_window", "score_bounds", "margin", "twin_of_positive", "twin_of_negative", "teacher")
"""The rules in the order they apply. A candidate is counted under the first that rejects it."""

Teacher = Callable[[Sequence[int]], list[float]]
"""Scores tools for the query at hand."""


@dataclass(slots=True)
class MiningQuery:
    query_id: str
    positives: list[int]
    lowest_positive: float
    known_positives: set[int]
    """The positives of this query, and of any with the same text, in every split."""
    teacher: Teacher | None = None


@dataclass(slots=True)
class Selection:
    places: list[int] = field(default_factory=list)
    """Where the negatives stand in the ranking, from 0."""
    rejected: Counter[str] = field(default_factory=Counter)
    examined: int = 0


def choose(request: MiningQuery, ranking: Ranking, rules: MiningRules, twins: TwinFinder | None) -> Selection | None:
    """The query's negatives, or None if the ranking must go deeper to decide them."""
    tools, scores = ranking.tools[: rules.max_rank], ranking.scores[: rules.max_rank]
    final = ranking.complete or len(tools) == rules.max_rank
    if rules.min_score is not None and rules.candidates != "hybrid" and len(scores):
        final |= bool(scores[-1] < rules.min_score)

    listed: list[int] = tools.tolist()
    verdicts = np.full(len(listed), -1)
    if rules.margin is not None or rules.relative_margin is not None:
        verdicts[scores > rules.margin_ceiling(request.lowest_positive)] = REASONS.index("margin")
    if rules.min_score is not None:
        verdicts[scores < rules.min_score] = REASONS.index("score_bounds")
    if rules.max_score is not None:
        verdicts[scores > rules.max_score] = REASONS.index("score_bounds")
    verdicts[: rules.min_rank - 1] = REASONS.index("rank_window")
    early: list[int] = verdicts.tolist()
    eligible = [place for place, tool in enumerate(listed) if early[place] < 0 and tool not in request.known_positives]

    reach = 0
    if rules.sampling == "random":
        if len(eligible) < rules.pool and not final:
            return None
        pool = eligible[: rules.pool]
        reach = pool[-1] + 1 if pool else 0
        random.Random(f"{rules.seed} {request.query_id}").shuffle(pool)
        eligible[: rules.pool] = pool

    choice = _walk(request, listed, eligible, rules, twins)
    if len(choice.places) == rules.num_negatives:
        reach = max(reach, max(choice.places) + 1)
    elif not final:
        return None
    else:
        reach = len(listed)
    for place in range(reach):
        if listed[place] in request.known_positives or early[place] >= 0:
            choice.rejected["positive" if listed[place] in request.known_positives else REASONS[early[place]]] += 1
            choice.examined += 1
    choice.places.sort()
    return choice


def _walk(
    request: MiningQuery, listed: list[int], eligible: list[int], rules: MiningRules, twins: TwinFinder | None
) -> Selection:
    """Apply the costly rules, to a few more candidates at a time than are still needed."""
    choice = Selection()
    chosen: list[int] = []
    start = 0
    while start < len(eligible) and len(chosen) < rules.num_negatives:
        places = eligible[start : start + rules.num_negatives - len(chosen) + 4]
        start += len(places)
        batch = [listed[place] for place in places]
        similar = twins.suspects(batch, [*request.known_positives, *chosen, *batch]) if twins else {}
        suspect = _suspected_by_teacher(request, batch, rules)
        for place, tool in zip(places, batch, strict=True):
            if len(chosen) == rules.num_negatives:
                break
            choice.examined += 1
            rivals = [other for other in similar.get(tool, ()) if other in request.known_positives or other in chosen]
            twin = next((other for other in rivals if twins.are_twins(tool, other)), None) if rivals and twins else None
            if twin is not None:
                # `suspects` lists the positives first.
                choice.rejected["twin_of_positive" if twin in request.known_positives else "twin_of_negative"] += 1
            elif tool in suspect:
                choice.rejected["teacher"] += 1
            else:
                chosen.append(tool)
                choice.places.append(place)
    return choice


def _suspected_by_teacher(request: MiningQuery, tools: list[int], rules: MiningRules) -> set[int]:
    if request.teacher is None:
        return set()
    scores = request.teacher([*tools, *request.positives])
    # The best positive, since a query with several tools often fits one of them only slightly.
    ceiling = max(scores[len(tools) :]) if rules.max_teacher_score is None else rules.max_teacher_score
    return {tool for tool, score in zip(tools, scores, strict=False) if score > ceiling}
