"""The words of a tool or a query, as the filter compares them. The word lists are English."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise, takewhile

import Stemmer

from toolret_beir.core.records import Tool
from toolret_beir.core.scripts import HAN, HANGUL, KANA
from toolret_beir.dataset.compact import Outline, split_words, tool_outline

Words = tuple[str, ...]

PADDING = frozenset(
    """a an and api are as at based be can could data detail endpoint for given i info information is it its me my of or
    please provided rapidapi service specific specified that the this toolbench use using via with you your""".split()  # noqa: SIM905
)
# These say nothing of a topic, but may be all that tells two names apart.
_STOP_WORDS = PADDING | {"get", "to", "from", "in", "on", "by"}
_DIRECTIONS = frozenset(("from", "to", "2"))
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
_LABEL = re.compile(r"(?:^|[,;] |\n)(\w+):")
_VERSION = re.compile(r"\bv\d+\b")
_STEM_LETTERS = 6
_WORDS_IN_PLACE_OF_A_NAME = 8
_WORDS_IN_AN_END = 2


@dataclass(frozen=True)
class ToolWords:
    service: Words
    """Of its server, or else of any names that the record gives before the tool's own."""
    name: Words
    name_style: tuple[bool, ...]
    description: Words
    proper_nouns: Words
    parameter_names: Words
    parameter_descriptions: Words
    described_parameters: frozenset[tuple[str, str]]
    """As they are written."""

    @classmethod
    def of(cls, tool: Tool, outline: Outline) -> "ToolWords":
        outline = outline if outline.names else _from_labelled_text(outline)
        *services, given_name = outline.names or [tool.title]
        if server := str(tool.metadata.get("server") or ""):
            # Any other name is then a title.
            services, given_name = [server], next((name for name in outline.names if name != server), given_name)
        prose = outline.description or " ".join(outline.other_values)
        name, description = words_of(given_name), words_of(prose)
        return cls(
            service=words_of(" ".join(services)),
            name=name + description[:_WORDS_IN_PLACE_OF_A_NAME] if _STOP_WORDS.issuperset(name) else name,
            name_style=(*(mark in given_name for mark in "_. "), given_name[:1].isupper(), given_name.islower()),
            description=description,
            proper_nouns=words_of(" ".join(_PROPER_NOUN.findall(prose))),
            parameter_names=words_of(" ".join([label for label, _ in outline.parameters])),
            parameter_descriptions=words_of(" ".join([about for _, about in outline.parameters])),
            described_parameters=frozenset(parameter for parameter in outline.parameters if parameter[1]),
        )

    @cached_property
    def phrasing(self) -> frozenset[int]:
        """Its pairs of words, in everything but the name."""
        words = self.service + self.description + self.parameter_names + self.parameter_descriptions
        return frozenset(map(hash, pairwise(words)))

    @cached_property
    def ends(self) -> tuple[set[str], set[str]]:
        """What the tool goes from, and what it goes to."""
        sources: set[str] = set()
        targets: set[str] = set()
        for part in (part for part in (self.name, self.description) if not _DIRECTIONS.isdisjoint(part)):
            words = [word for word in part if word not in PADDING]
            for at, word in enumerate(words):
                if word not in _DIRECTIONS:
                    continue
                following = takewhile(stem_of, words[at + 1 : at + 1 + _WORDS_IN_AN_END])
                if word == "from":
                    sources.update(following)
                else:
                    targets.update(following)
                    sources.update(takewhile(stem_of, reversed(words[max(0, at - _WORDS_IN_AN_END) : at])))
        return sources - targets, targets - sources


def _from_labelled_text(outline: Outline) -> Outline:
    """Bare text may be a record all the same, as in `tool_name: Maps, api_name: route, description: ...`."""
    _, *fields = _LABEL.split(outline.description)
    found = tool_outline(dict(zip(fields[::2], fields[1::2], strict=True)))
    return found if found.names and found.description else outline


def words_of(text: str) -> Words:
    """In lower case and the singular, with identifiers split and everyday synonyms joined."""
    return tuple(chain.from_iterable(map(_words_of_piece, text.split())))


@lru_cache(maxsize=2**17)
def _words_of_piece(piece: str) -> Words:
    return tuple(map(_usual_form, _WORD.findall(_VERSION.sub("", split_words(piece).casefold()))))


def _usual_form(word: str) -> str:
    singular = word if len(word) <= 3 or word in PADDING else word.removesuffix("s")
    return _USUAL_WORD.get(singular, singular)


@lru_cache(maxsize=2**17)
def stem_of(word: str) -> str:
    """Nothing, for a word that says nothing of a topic."""
    return "" if word in _STOP_WORDS else Stemmer.Stemmer("english", 0).stemWord(word)[:_STEM_LETTERS]
