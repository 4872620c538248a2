"""What the filter's models see of a pair of tools, and of a query. Each feature is computed for many pairs at once."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from toolret_beir.core.records import Tool
from toolret_beir.miners.filtering.words import ToolWords, Words, stems_of, words_of
from toolret_beir.models.embedding.vectors import Vectors
from toolret_beir.retrieval.ranking import Numbers, Scores

Features = dict[str, Scores]

_SAMPLED_TOOLS = 500
_PAIRS_PER_GATHER = 512
_OPENING_WORDS = 8
_LONGEST = 60


class ToolComparer:
    def __init__(self, tools: Sequence[Tool], vectors: Vectors) -> None:
        self.vectors, self.words = vectors, list(map(ToolWords.of, tools))
        self._centre = vectors.mean(0)
        self._unrelated = _unrelated_cosine(vectors)

        self._stems = stems = _Vocabulary(stems_of(tool.name + tool.documentation) for tool in self.words)
        self._mentions = stems.documents
        self._prose = stems.unit_rows(stems_of(tool.name + tool.description) for tool in self.words)
        self._name = stems.shares(stems_of(tool.name) for tool in self.words)
        self._description = stems.shares(stems_of(tool.description) or stems_of(tool.name) for tool in self.words)
        self._opening = stems.shares(stems_of(t.name) + stems_of(t.description)[:_OPENING_WORDS] for t in self.words)
        self._parameters = stems.shares(stems_of(tool.parameter_names) for tool in self.words)
        self._letters = _Vocabulary(map(_trigrams, self.words)).unit_rows(map(_trigrams, self.words))
        services: dict[Words, int] = defaultdict(count(1).__next__, {(): 0})
        self._service = np.array([services[tool.service] for tool in self.words])

    def similarity(self, cosines: Any) -> Any:
        """Cosines on a scale from 0, for unrelated tools, to 1. That zero is about 0.03 for MiniLM and 0.78 for e5."""
        return (cosines - self._unrelated) / (1 - self._unrelated)

    def compare(self, tools: Numbers, others: Numbers) -> Features:
        """A part of a tool is covered by the share of its words, by rarity, that the other tool has anywhere."""
        in_tool, in_other = self._mentions[tools], self._mentions[others]
        has_parameters = _sizes(self._parameters)[others] > 0
        spelling = _dots(self._letters[tools], self._letters[others])
        # `AutoComplete` and `autocomplete` have no word in common.
        same_name = spelling > 0.999
        return {
            "similarity": self.similarity(_cosines(self.vectors, tools, self.vectors, others)),
            "prose_overlap": _dots(self._prose[tools], self._prose[others]),
            "name_spelling": spelling,
            "same_service": ((self._service[tools] == self._service[others]) & (self._service[tools] > 0)) * 1.0,
            "name_covered": np.maximum(same_name, _dots(self._name[tools], in_other)),
            "other_name_covered": np.maximum(same_name, _dots(self._name[others], in_tool)),
            "description_covered": _dots(self._description[tools], in_other),
            "other_description_covered": _dots(self._description[others], in_tool),
            "other_opening_covered": _dots(self._opening[others], in_tool),
            "other_parameters_missing": has_parameters * (1 - _dots(self._parameters[others], in_tool)),
            "name_length": _log_length(self._name, tools),
            "length": _log_length(self._prose, tools),
            "other_length": _log_length(self._prose, others),
        }

    def twin_features(self, tools: Numbers, others: Numbers) -> Features:
        """These do not change when the two tools change places."""
        pair = self.compare(tools, others)
        return {name: pair[name] for name in ("similarity", "prose_overlap", "name_spelling", "same_service")} | {
            "names_covered": np.minimum(pair["name_covered"], pair["other_name_covered"]),
            "descriptions_covered": np.minimum(pair["description_covered"], pair["other_description_covered"]),
            "length": np.minimum(pair["length"], pair["other_length"]),
        }

    def serving_features(
        self, texts: Sequence[str], vectors: Vectors, queries: Numbers, tools: Numbers, positives: Numbers
    ) -> Features:
        """Each candidate against a positive of its query. `queries` point into `texts` and `vectors`."""
        asked = self._stems.presence(stems_of(words_of(text)) for text in texts)
        weighted, asked = _normalised(self._stems.weighted(asked), 2)[queries], asked[queries]
        # As with tools, a query's cosines are measured from what it scores with an average tool.
        scale = np.maximum(1 - np.einsum("qd,d->q", vectors, self._centre), 0.05)[queries]
        lead = _cosines(vectors, queries, self.vectors, tools) - _cosines(vectors, queries, self.vectors, positives)
        names_the_positive = weighted.multiply(self._name[positives] > 0)
        return self.compare(tools, positives) | {
            "lead_over_positive": lead / scale,
            "name_lead_over_positive": _dots(self._name[tools] - self._name[positives], asked),
            "asked_and_missing": names_the_positive.sum(1) - _dots(names_the_positive, self._mentions[tools]),
        }


class _Vocabulary:
    """Turns lists of terms into sparse rows, weighted by how rare each term is among the documents."""

    def __init__(self, documents: Iterable[Iterable[str]]) -> None:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        columns, ends = _stack(set(map(numbers.__getitem__, terms)) for terms in documents)
        self._numbers = dict(numbers)
        self.documents = self._matrix(columns, ends)
        # Ten imagined documents keep the weights sane in a tiny catalogue.
        frequency = np.bincount(self.documents.indices, minlength=len(numbers))
        self._rarity = np.log((self.documents.shape[0] + 10) / (frequency + 1)).astype(np.float32)

    def presence(self, rows: Iterable[Iterable[str]]) -> Any:
        return self._matrix(*_stack(set(map(self._numbers.get, terms)) - {None} for terms in rows))

    def weighted(self, presence: Any) -> Any:
        return csr_array((self._rarity[presence.indices], presence.indices, presence.indptr), presence.shape)

    def unit_rows(self, rows: Iterable[Iterable[str]]) -> Any:
        return _normalised(self.weighted(self.presence(rows)), 2)

    def shares(self, rows: Iterable[Iterable[str]]) -> Any:
        return _normalised(self.weighted(self.presence(rows)), 1)

    def _matrix(self, columns: "array[int]", ends: "array[int]") -> Any:
        shape = len(ends) - 1, max(1, len(self._numbers))
        return csr_array((np.ones(len(columns), np.float32), np.asarray(columns), np.asarray(ends)), shape)


def _stack(rows: Iterable[set[Any]]) -> tuple["array[int]", "array[int]"]:
    columns, ends = array("i"), array("i", [0])
    for row in rows:
        columns.extend(sorted(row))
        ends.append(len(columns))
    return columns, ends


def _normalised(rows: Any, power: int) -> Any:
    rows.data /= np.repeat(rows.power(power).sum(1) ** (1 / power), _sizes(rows))
    return rows


def _sizes(rows: Any) -> Numbers:
    sizes: Numbers = np.diff(rows.indptr)
    return sizes


def _log_length(rows: Any, tools: Numbers) -> Scores:
    lengths: Scores = np.log1p(np.minimum(_sizes(rows)[tools], _LONGEST))
    return lengths


def _dots(rows: Any, other_rows: Any) -> Scores:
    return np.asarray(rows.multiply(other_rows).sum(1), dtype=np.float64)


def _cosines(vectors: Vectors, rows: Numbers, other_vectors: Vectors, other_rows: Numbers) -> Scores:
    cosines = np.empty(len(rows))
    for start in range(0, len(rows), _PAIRS_PER_GATHER):
        part = slice(start, start + _PAIRS_PER_GATHER)
        cosines[part] = np.einsum("pd,pd->p", vectors[rows[part]], other_vectors[other_rows[part]])
    return cosines


def _unrelated_cosine(vectors: Vectors) -> float:
    sample = vectors[:: max(1, len(vectors) // _SAMPLED_TOOLS)]
    cosines = (sample @ sample.T)[np.triu_indices(len(sample), 1)]
    return min(round(float(np.percentile(cosines, 25)), 4), 0.9) if len(sample) > 3 else 0.0


def _trigrams(tool: ToolWords) -> list[str]:
    letters = "".join(word for word in tool.name if stems_of((word,)))
    return [letters[start : start + 3] for start in range(max(1, len(letters) - 2))]
