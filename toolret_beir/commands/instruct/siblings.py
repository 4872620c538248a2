"""The tools that a writer should see beside a tool, so that its requests tell them apart."""

from collections.abc import Mapping

import numpy as np

from toolret_beir.core.records import Tool
from toolret_beir.retrieval.first_stage import ToolTexts
from toolret_beir.retrieval.lexical import LexicalIndex, LexicalRanker

_SIBLINGS = 4
_OPENING = 300


def nearest_siblings(wanted: list[Tool], catalogue: Mapping[str, Tool]) -> list[list[Tool]]:
    """By their words, which needs no model. Those of the tool's own server come first."""
    tools = ToolTexts(catalogue, "compact")
    number = {tool_id: at for at, tool_id in enumerate(tools.ids)}
    servers = np.array([str(tool.metadata.get("server")) for tool in tools.tools])
    texts = [text[:_OPENING] for text in tools.texts]
    ranker = LexicalRanker(LexicalIndex(texts, "stem"), [texts[number[tool.id]] for tool in wanted])
    found = []
    for place, tool in enumerate(wanted):
        own, scores = number[tool.id], ranker.all_scores(place)
        scores[(servers == servers[own]) & (scores > 0)] += scores.max()
        scores[own] = 0
        best = np.argsort(-scores, kind="stable")[:_SIBLINGS]
        found.append([tools.tools[other] for other in best[scores[best] > 0]])
    return found
