"""What the filter's models see of a pair of tools, and of a query. Each feature is computed for many pairs at once."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import chain

import numpy as np

from toolret_beir.miners.filtering.bags import (
    Bags,
    Vocabulary,
    dots,
    present,
    rarity_in,
    scaled,
    sizes,
    totals,
    weighted,
)
from toolret_beir.miners.filtering.services import Services, cosines
from toolret_beir.miners.filtering.words import ToolWords, stem_of, words_of
from toolret_beir.models.embedding.vectors import Vectors
from toolret_beir.models.legibility import Mask
from toolret_beir.retrieval.logistic import Features
from toolret_beir.retrieval.ranking import Numbers, Scores

_LONGEST = 60
_LARGEST_SERVICE = 100


class ToolComparer:
    """A part of a tool is *covered* by the share of its words, by rarity, that something else has."""

    def __init__(self, words: Sequence[ToolWords], vectors: Vectors, illegible: Mask) -> None:
        """The vectors of `illegible` tools mean nothing, so those are compared by their words alone."""
        self.words, self.vectors, self.illegible = words, vectors, illegible
        self.services = Services([tool.service for tool in words], vectors)

        parts = (
            [tool.name for tool in words],
            [tool.description or tool.name for tool in words],
            [tool.parameter_names for tool in words],
            [tool.service + tool.parameter_descriptions for tool in words],
        )
        self.stems = Vocabulary(chain(*parts), stem_of)
        names, descriptions, parameters, others = map(self.stems.bags, parts)
        self.mentions = present(names + descriptions + parameters + others)
        self.rarity = rarity_in(self.mentions)
        self.name, self.description, self.parameters = (
            scaled(weighted(part, self.rarity), 1) for part in (names, descriptions, parameters)
        )
        self.prose = scaled(weighted(names + descriptions, self.rarity), 2)
        self.takes_an_id = np.array(["id" in tool.parameter_names for tool in words])

        stemmed_names = [[word for word in tool.name if stem_of(word)] for tool in words]
        trigrams = list(map(_trigrams, stemmed_names))
        letters = Vocabulary(trigrams, str).bags(trigrams)
        self._letters = scaled(weighted(letters, rarity_in(letters)), 2)
        self._name = _numbered(frozenset(map(stem_of, name)) for name in stemmed_names)
        self._wording = _numbered((tool.name, tool.description, tool.parameter_names) for tool in words)
        self._style = _numbered(tool.name_style for tool in words)

    def compare(self, tools: Numbers, others: Numbers) -> Features:
        """These do not change when the two tools change places."""
        overlap = dots(self.prose[tools], self.prose[others])
        # An alias, such as `fetch_weather` beside `get_weather`, is the same tool and no sibling.
        siblings = self.services.are_siblings(tools, others) & (self._wording[tools] != self._wording[others])
        is_illegible = self.illegible[tools] | self.illegible[others]
        similarity = np.where(is_illegible, overlap, self.services.similarity(tools, others))
        # One author names tools in one style, and seldom writes the same one twice.
        named_alike = (self._style[tools] == self._style[others]) & (self._name[tools] != self._name[others])
        return {
            "similarity": similarity,
            "prose_overlap": overlap,
            "name_spelling": dots(self._letters[tools], self._letters[others]),
            "other_name_in_one_style": named_alike * 1.0,
            "siblings": siblings * 1.0,
            "similarity_of_siblings": siblings * similarity,
            "size_of_shared_service": siblings * np.log(np.minimum(self.services.size(tools), _LARGEST_SERVICE)),
        }

    def twin_features(self, tools: Numbers, others: Numbers) -> Features:
        pair, in_tool, in_other = self.compare(tools, others), self.mentions[tools], self.mentions[others]
        names, descriptions = (
            np.minimum(dots(part[tools], in_other), dots(part[others], in_tool))
            for part in (self.name, self.description)
        )
        return pair | {
            # `AutoComplete` and `autocomplete` have no word in common.
            "names_covered": np.maximum(pair["name_spelling"] > 0.999, names),
            "descriptions_covered": descriptions,
            "length": np.minimum(_log_length(self.prose, tools), _log_length(self.prose, others)),
        }


class QueryComparer:
    """Compares a candidate with a positive, as answers to a query."""

    def __init__(self, tools: ToolComparer, texts: Sequence[str], vectors: Vectors, illegible: Mask) -> None:
        self.tools, self.words, self._vectors, self._illegible = tools, list(map(words_of, texts)), vectors, illegible
        self._asked = weighted(tools.stems.bags(self.words), tools.rarity)
        self._lengths = np.maximum(np.sqrt(dots(self._asked, self._asked)), 1e-6)
        # As with tools, a query's cosines are measured from what it scores with an average tool.
        self._scale = np.maximum(1 - np.einsum("qd,d->q", vectors, tools.services.centre), 0.05)

    def serving_features(self, queries: Numbers, tools: Numbers, positives: Numbers, needs: Numbers) -> Features:
        """`needs` is the number of positives that each query has."""
        corpus, asked = self.tools, self._asked[queries]
        in_tool, in_positive, in_query = corpus.mentions[tools], corpus.mentions[positives], present(asked)
        name, positives_name, positives_prose = corpus.name[tools], corpus.name[positives], corpus.prose[positives]
        has_parameters = sizes(corpus.parameters)[positives] > 0

        word_lead = (dots(asked, corpus.prose[tools]) - dots(asked, positives_prose)) / self._lengths[queries]
        tools_cosine, positives_cosine = (
            cosines(self._vectors, queries, corpus.vectors, n) for n in (tools, positives)
        )
        is_illegible = self._illegible[queries] | corpus.illegible[tools] | corpus.illegible[positives]
        return corpus.compare(tools, positives) | {
            "lead": np.where(is_illegible, word_lead, (tools_cosine - positives_cosine) / self._scale[queries]),
            "word_lead": word_lead,
            # What the query says that led to the positive, and whether the candidate says it too.
            "asked_words_covered": _covered(asked.multiply(in_positive), in_tool),
            "asked_name_covered": _covered(asked.multiply(present(positives_name)), in_tool),
            # What the candidate says that neither the positive nor the query does is another job.
            "name_covered": dots(name, present(positives_prose + in_query)),
            "description_covered": dots(corpus.description[tools], present(in_positive + in_query)),
            "positives_name_in_name": dots(positives_name, present(name)),
            "positives_description_covered": dots(corpus.description[positives], in_tool),
            "positives_parameters_missing": has_parameters * (1 - dots(corpus.parameters[positives], in_tool)),
            "needs_an_id": (corpus.takes_an_id[tools] & ~corpus.takes_an_id[positives]) * 1.0,
            "takes_no_id": (~corpus.takes_an_id[tools] & corpus.takes_an_id[positives]) * 1.0,
            "length": _log_length(corpus.prose, tools),
            "parameters": _log_length(corpus.parameters, tools),
            "positives_parameters": _log_length(corpus.parameters, positives),
            "needs": np.log(needs),
        }


def _covered(words: Bags, mentions: Bags) -> Scores:
    """Near one half where there are few words to go by."""
    return (dots(words, mentions) + 1) / (totals(words) + 2)


def _log_length(bags: Bags, tools: Numbers) -> Scores:
    lengths: Scores = np.log1p(np.minimum(sizes(bags)[tools], _LONGEST))
    return lengths


def _numbered(values: Iterable[Hashable]) -> Numbers:
    """Equal values get equal numbers."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def _trigrams(name: list[str]) -> list[str]:
    letters = "".join(name)
    return [letters[start : start + 3] for start in range(max(1, len(letters) - 2))]
