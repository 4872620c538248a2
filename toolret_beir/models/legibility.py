"""Whether a model can read a text, judged by its tokenizer.

To a model that lacks their script, all texts look alike, so it ranks them at random and takes them for twins.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.literals import encodable
from toolret_beir.core.progress import log
from toolret_beir.core.records import Query, Tool
from toolret_beir.core.scripts import HAN, HANGUL, KANA
from toolret_beir.core.wording import counted
from toolret_beir.dataset.views import render_tool
from toolret_beir.models.files import ModelFiles
from toolret_beir.models.options import MULTILINGUAL_MODEL

Mask = NDArray[np.bool_]

_BEYOND_LATIN = re.compile(r"[^\x00-\u036f\u1e00-\u2bff\s]+")
_SYLLABLE = re.compile(f"[{HAN}{KANA}{HANGUL}]")
_PLAIN_WORD = re.compile(r"(?<!\S)[^\W\d_]{3,}(?=[\s.,:?!]|$)")
_OPENING = 600
"""The characters of a text that are looked at."""

_LEAST_SHARE_OF_LETTERS = 0.15
_LETTERS_IN_A_SYLLABLE = 3
_MOST_UNKNOWN_LETTERS = 0.1
_SPELLED_OUT, _SYLLABLES_SPELLED_OUT = 0.9, 1.5
"""Tokens a letter. A tokenizer that knows an alphabet needs about 0.3, and about 0.7 for Chinese."""
_ENOUGH_TO_SWITCH, _ENOUGH_TO_STOP = 0.02, 0.5
"""Shares of the tools, or of the queries."""

_SAMPLED_TEXTS, _LEAST_WORDS, _FEWEST_FOREIGN = 200, 5, 3
_BROKEN_WORDS, _FOREIGN_TEXTS = 0.45, 0.25
"""An English tokenizer breaks about a tenth of an English text's words, and over half of a German or Spanish one's."""


@dataclass(frozen=True)
class Illegible:
    """Which tools and queries are in a script that a model cannot read."""

    model: str
    tools: Mask
    queries: Mask

    @classmethod
    def to(cls, model: ModelFiles, tools: Sequence[Tool], queries: Sequence[Query]) -> Self:
        # JSON may spell any script in ASCII.
        texts = ("" if _is_ascii(tool) else render_tool(tool, "compact") for tool in tools)
        return cls(
            model.name,
            np.array([_is_illegible(model, text) for text in texts], dtype=bool),
            np.array([_is_illegible(model, query.text) for query in queries], dtype=bool),
        )

    @property
    def share(self) -> float:
        return max(float(mask.sum()) / max(1, len(mask)) for mask in (self.tools, self.queries))

    def report(self, flag: str, instead: str = MULTILINGUAL_MODEL, *, may_stop: bool = True) -> None:
        """Warn of a few such texts, and refuse a job that mostly has them."""
        kinds = [counted(int(mask.sum()), kind) for mask, kind in ((self.tools, "tool"), (self.queries, "query"))]
        has_remedy = self.model != instead
        message = (
            f"{self.model} cannot read the script of {' and '.join(kind for kind in kinds if kind[0] != '0')}. "
            + (f"For a model that can, pass {flag} {instead}." if has_remedy else f"Look for another {flag} that can.")
        )
        if may_stop and has_remedy and self.share >= _ENOUGH_TO_STOP:
            raise ToolretError(message)
        if self.share:
            log.warning("%s", message)


def suits_english_model(english: ModelFiles, tools: Sequence[Tool], queries: Sequence[Query]) -> bool:
    """Other scripts soon rule it out. Other languages in Latin letters, which it reads badly, do if they are common."""
    samples = [render_tool(tool, "compact") for tool in _sample(tools)], [query.text for query in _sample(queries)]
    for texts in filter(None, samples):
        # One or two may only be jargon.
        if sum(_seems_foreign(english, text) for text in texts) >= max(_FOREIGN_TEXTS * len(texts), _FEWEST_FOREIGN):
            return False
    return Illegible.to(english, tools, queries).share < _ENOUGH_TO_SWITCH


def _is_ascii(tool: Tool) -> bool:
    return tool.title.isascii() and tool.text.isascii() and "\\u" not in tool.text


def _sample(items: Sequence[Any]) -> Sequence[Any]:
    return items[:: max(1, len(items) // _SAMPLED_TEXTS)]


def _is_illegible(model: ModelFiles, text: str) -> bool:
    if (text := text[:_OPENING]).isascii():
        return False
    # A lone letter, such as the Greek one in a formula, is a symbol.
    runs = _BEYOND_LATIN.findall(encodable(text))
    words = " ".join(run for run in runs if _SYLLABLE.search(run) or sum(map(str.isalpha, run)) > 1)
    letters, syllables = sum(map(str.isalpha, words)), len(_SYLLABLE.findall(words))
    weight = letters + (_LETTERS_IN_A_SYLLABLE - 1) * syllables
    if weight <= _LEAST_SHARE_OF_LETTERS * sum(map(str.isalpha, text)) or not (tokenizer := model.tokenizer):
        return False
    encoded = tokenizer.encode(words, add_special_tokens=False)
    tokens, unknown = encoded.ids, set(map(tokenizer.token_to_id, ("[UNK]", "<unk>"))) - {None}
    lost = sum(end - start for token, (start, end) in zip(tokens, encoded.offsets, strict=True) if token in unknown)
    if lost > _MOST_UNKNOWN_LETTERS * letters:
        return True
    if 2 * syllables > letters:
        return len(tokens) >= _SYLLABLES_SPELLED_OUT * letters
    # A tokenizer of bytes spells out some alphabets that its model reads well.
    return bool(unknown) and len(tokens) >= _SPELLED_OUT * letters


def _seems_foreign(english: ModelFiles, text: str) -> bool:
    words = [word for word in set(_PLAIN_WORD.findall(text[:_OPENING])) if word[1:].islower()]
    if len(words) < _LEAST_WORDS:
        return False
    pieces = english.tokenizer.encode_batch_fast(words, add_special_tokens=False)
    return fmean(len(word) > 1 for word in pieces) > _BROKEN_WORDS
