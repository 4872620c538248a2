"""Twins: one tool, reworded or in another source's schema.

Similarity alone cannot find them, because a service's endpoints (`followers`, `following`) embed closer together than
one endpoint in two wordings. So it only nominates pairs. What decides is whether each tool's name is accounted for by
the other's documentation or, for a renamed tool, whether each description is.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from toolret_beir.core.literals import structure_of
from toolret_beir.core.records import Tool
from toolret_beir.dataset.views import split_words, tool_description, tool_names, tool_parameters
from toolret_beir.models.embedding.vectors import Vectors

# On a scale from 0, for unrelated tools, to 1.
_NOMINATING_SIMILARITY = 0.68
_SAME_TEXT_SIMILARITY = 0.999

_FILLER = frozenset(
    """a an and api are as at based be by data detail detailed details endpoint fetch fetches for from get gets given in
    info information is it its of on or provide provided provides rapidapi retrieve retrieves return returns service
    specific specified that the this to toolbench use using via with you your""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_PROPER_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+(?: [A-Z]\w+)*")
_VERSION = re.compile(r"v\d+")
_STEM_LETTERS = 5


@dataclass(frozen=True, slots=True)
class _Profile:
    service: str
    name: frozenset[str]
    spelling: str
    """The name without case or separators."""
    description: frozenset[str]
    parameters: frozenset[str]
    brands: frozenset[str]
    """The proper names of its service, such as the Twitter in "searches the Twitter API"."""
    stems: frozenset[str]
    letters: str
    """Its names and description run together, in which a name such as `getuserbyname` can be found."""


class TwinFinder:
    def __init__(self, tools: Sequence[Tool], vectors: Vectors, sample: Vectors | None = None) -> None:
        """`sample` stands for the whole corpus, and by default is drawn from `vectors`."""
        self.vectors = vectors
        self._profile = cache(lambda tool: _profile(tools[tool]))
        # Models differ in what unrelated tools score: about 0.07 for MiniLM and 0.78 for e5. That level becomes 0.
        sample = vectors[:: max(1, len(vectors) // 500)] if sample is None else sample
        unrelated = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
        self._floor = min(float(np.percentile(unrelated, 25)), 0.9) if len(sample) > 3 else 0.0
        self._nominating = self._floor + _NOMINATING_SIMILARITY * (1 - self._floor)
        self._verdicts: dict[tuple[int, int], bool] = {}

    def suspects(self, tools: list[int], others: list[int]) -> dict[int, list[int]]:
        """For each of `tools` that has any, the `others` that are similar enough to examine."""
        similar = self.vectors.take(tools, 0) @ self.vectors.take(others, 0).T >= self._nominating - 1e-4
        rows, columns = similar.nonzero()
        found: dict[int, list[int]] = {}
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True):
            if (tool := tools[row]) != (other := others[column]):
                found.setdefault(tool, []).append(other)
        return found

    def are_twins(self, tool: int, other: int) -> bool:
        pair = (tool, other) if tool < other else (other, tool)
        if pair not in self._verdicts:
            self._verdicts[pair] = self._judge(*pair)
        return self._verdicts[pair]

    def _judge(self, tool: int, other: int) -> bool:
        similarity = (float(self.vectors[tool] @ self.vectors[other]) - self._floor) / (1 - self._floor)
        if similarity < _NOMINATING_SIMILARITY:
            return False
        one, two = self._profile(tool), self._profile(other)
        if similarity >= _SAME_TEXT_SIMILARITY:
            return True
        if one.brands and two.brands and not _mentions(two, one.brands) and not _mentions(one, two.brands):
            return False
        if one.spelling and one.spelling == two.spelling:
            return True
        siblings = one.service and one.service == two.service
        other_inputs = one.parameters and two.parameters and not one.parameters & two.parameters
        if (siblings or other_inputs) and one.name != two.name:
            return False
        described = min(len(one.description), len(two.description)) >= 3
        if described and _says(two, one.description) and _says(one, two.description):
            return True
        return _says(two, one.name or one.description) and _says(one, two.name or two.description)


def _words(text: str) -> list[str]:
    return [word for piece in text.split() for word in _words_of_piece(piece)]


@lru_cache(maxsize=2**16)
def _words_of_piece(piece: str) -> list[str]:
    return [w for w in _WORD.findall(split_words(piece).lower()) if w not in _FILLER and not _VERSION.fullmatch(w)]


@lru_cache(maxsize=2**16)
def _stem(word: str) -> str:
    return word.removesuffix("s")[:_STEM_LETTERS]


def _profile(tool: Tool) -> _Profile:
    record = structure_of(tool.text)
    *service, name = tool_names(record) or [tool.title]
    description, parameters = tool_description(record), tool_parameters(record)
    prose = " ".join([*service, name, description])
    everything = " ".join([prose, *(part for parameter in parameters for part in parameter)])
    return _Profile(
        service=" ".join(service),
        name=frozenset(_words(name)),
        spelling="".join(_WORD.findall(name.lower())),
        description=frozenset(_words(description)),
        parameters=frozenset(_stem(word) for label, _ in parameters for word in _words(label)),
        brands=frozenset(_words(" ".join([*service[-1:], *_PROPER_NAME.findall(description)]))),
        stems=frozenset(map(_stem, _words(everything))),
        letters="".join(_WORD.findall(prose.lower())),
    )


def _says(tool: _Profile, words: frozenset[str]) -> bool:
    return all(_stem(word) in tool.stems or (len(word) > 7 and word in tool.letters) for word in words)


def _mentions(tool: _Profile, words: frozenset[str]) -> bool:
    return any(_stem(word) in tool.stems for word in words)
