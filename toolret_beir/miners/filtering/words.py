"""The words of a tool or a query, as the filter compares them. The word lists are English."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import Stemmer

from toolret_beir.core.literals import structure_of
from toolret_beir.core.records import Tool
from toolret_beir.core.scripts import HAN, HANGUL, KANA
from toolret_beir.dataset.compact import split_words, tool_description, tool_names, tool_parameters

Words = tuple[str, ...]

PADDING = frozenset(
    """a an and api are as at based be can could data detail endpoint for given i info information is it its me my of or
    please provided rapidapi service specific specified that the this toolbench use using via with you your""".split()  # noqa: SIM905
)
# These say nothing of a topic, but may be all that tells two names apart.
_STOP_WORDS = PADDING | {"get", "to", "from", "in", "on", "by"}
_SYNONYMS = (
    "get fetch fetche retrieve obtain return provide give show display view list find lookup",
    "create make",
    "delete remove erase",
    "update modify modifie edit change",
    "validate verify verifie",
    "calculate compute",
    "book reserve",
    "buy purchase",
    "start begin launch launche",
    "turn switch switche",
    "image picture photo",
    "movie film",
    "email mail",
    "average mean",
    "to into",
)
_USUAL_WORD = {word: group.split()[0] for group in _SYNONYMS for word in group.split()}

# Chinese and Japanese have no spaces and Korean joins its particles on, so each of their characters counts as a word.
_SYLLABLES = HAN + KANA + HANGUL
_WORD = re.compile(rf"[{_SYLLABLES}]|\d+|[^\W\d_{_SYLLABLES}]+")
_PROPER_NOUN = re.compile(r"\b(?:on|in|at|from|to|for|via|the) ([A-Z]\w+)")
_VERSION = re.compile(r"\bv\d+\b")
_STEM_LETTERS = 6
_WORDS_IN_PLACE_OF_A_NAME = 8


@dataclass(frozen=True, slots=True)
class ToolWords:
    service: Words
    name: Words
    description: Words
    proper_nouns: Words
    parameter_names: Words
    parameter_descriptions: Words

    @classmethod
    def of(cls, tool: Tool) -> "ToolWords":
        record = structure_of(tool.text)
        *service, given_name = tool_names(record) or [tool.title]
        prose = tool_description(record)
        name, description = words_of(given_name), words_of(prose)
        parameters = tool_parameters(record)
        return cls(
            service=words_of(" ".join(service)),
            name=name + description[:_WORDS_IN_PLACE_OF_A_NAME] if _STOP_WORDS.issuperset(name) else name,
            description=description,
            proper_nouns=words_of(" ".join(_PROPER_NOUN.findall(prose))),
            parameter_names=words_of(" ".join(label for label, _ in parameters)),
            parameter_descriptions=words_of(" ".join(about for _, about in parameters)),
        )

    @property
    def documentation(self) -> Words:
        """Everything but the name."""
        return self.service + self.description + self.parameter_names + self.parameter_descriptions


def words_of(text: str) -> Words:
    """In lower case and the singular, with identifiers split and everyday synonyms joined."""
    return tuple(chain.from_iterable(map(_words_of_piece, text.split())))


def stems_of(words: Words) -> list[str]:
    return list(filter(None, map(_stem, words)))


@lru_cache(maxsize=2**17)
def _words_of_piece(piece: str) -> Words:
    found = _WORD.findall(_VERSION.sub("", split_words(piece).casefold()))
    singular = (word if len(word) <= 3 or word in PADDING else word.removesuffix("s") for word in found)
    return tuple(_USUAL_WORD.get(word, word) for word in singular)


@lru_cache(maxsize=2**17)
def _stem(word: str) -> str:
    return "" if word in _STOP_WORDS else Stemmer.Stemmer("english", 0).stemWord(word)[:_STEM_LETTERS]
