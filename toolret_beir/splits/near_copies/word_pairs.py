"""A text as the set of its hashed word pairs, with values and names masked."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolret_beir.core.scripts import HAN, KANA, THAI_LAO_TIBETAN_BURMESE_KHMER

PAIR_BITS = 30

# Chunks stay within the processor's cache, and bound the temporary arrays.
_TEXTS_PER_CHUNK = 2000
_WORDS_KEPT = 200_000
_START, _VALUE = 1, 2
_IS_VALUE, _IS_CAPITALISED, _ENDS_SENTENCE, _IS_BLANK = (1 << bit for bit in range(32, 36))
_VALUE_SHAPE = re.compile(r"\d|@|\w[./]\w|^\0|<[A-Z]+>")
_QUOTED = re.compile(r"""["“][^"“”]{1,80}["”]|['‘](?<!\w['‘])[^'‘’]{1,80}['’](?!\w)""")
_UNSPACED = re.compile(f"[{HAN}{KANA}{THAI_LAO_TIBETAN_BURMESE_KHMER}]")
_PUNCTUATION = re.compile(r"\W+")


class WordPairs(NamedTuple):
    hashes: NDArray[np.uint32]
    """Of several texts, end to end. Each text's are sorted and distinct."""
    sizes: NDArray[np.int64]
    """How many each text has."""


def read_word_pairs(texts: Sequence[str]) -> Iterator[tuple[WordPairs, WordPairs]]:
    """For each chunk of the texts, their pairs with names masked, and with names left as words."""
    vocabulary = _Vocabulary()
    for start in range(0, len(texts), _TEXTS_PER_CHUNK):
        if len(vocabulary) > _WORDS_KEPT:
            vocabulary.clear()
        yield _readings(texts[start : start + _TEXTS_PER_CHUNK], vocabulary.__getitem__)


class _Vocabulary(dict[str, int]):
    """Maps a word as typed to its hash, with flags in the bits above."""

    def __missing__(self, word: str) -> int:
        bare = _PUNCTUATION.sub("", word)
        folded = _PUNCTUATION.sub("", bare.upper().casefold())  # The detour brings Turkish's four i's together.
        code = max(zlib.crc32((folded or word).encode("utf-8", "replace")), _VALUE + 1)
        if _VALUE_SHAPE.search(word):
            code |= _IS_VALUE
        elif not bare:
            code |= _IS_BLANK
        elif bare[0].isupper() and not re.match(r"I\b", word):
            code |= _IS_CAPITALISED
        if word[-1] in ".?!:":
            code |= _ENDS_SENTENCE
        self[word] = code
        return code


def _words(text: str) -> list[str]:
    if not text.isascii():
        text = _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))
    return _QUOTED.sub(lambda quoted: "\0" + "_".join(quoted[0].split()), text).split() or ["\0"]


def _readings(texts: Sequence[str], code_of: Callable[[str], int]) -> tuple[WordPairs, WordPairs]:
    flat: list[int] = []
    lengths = []
    for text in texts:
        words = _words(text)
        flat.append(_START | _ENDS_SENTENCE)
        flat += map(code_of, words)
        lengths.append(len(words) + 1)
    codes = np.array(flat, dtype=np.uint64)
    owner = np.repeat(np.arange(len(texts)), lengths)

    blank = codes & _IS_BLANK > 0
    # A text of symbols alone keeps them, or all such texts would be equal.
    blank &= (np.bincount(owner, ~blank) > 1)[owner]
    values = codes & _IS_VALUE > 0
    names = (codes & _IS_CAPITALISED > 0) & (np.roll(codes, 1) & _ENDS_SENTENCE == 0)
    # In Title Case, or with values alone, masking would leave nothing to tell two requests apart.
    others = np.bincount(owner, ~blank & ~values) - 1
    values &= (others > 0)[owner]
    names &= (3 * np.bincount(owner, names) <= 2 * others)[owner]

    tokens = np.where(values, _VALUE, codes & 0xFFFFFFFF)[~blank]
    owner = owner[~blank]
    return _pairs(np.where(names[~blank], _VALUE, tokens), owner), _pairs(tokens, owner)


def _pairs(tokens: NDArray[np.uint64], owner: NDArray[np.int64]) -> WordPairs:
    wanted = (owner[1:] == owner[:-1]) & ~((tokens[1:] == _VALUE) & (tokens[:-1] == _VALUE))
    pairs = (((tokens[:-1] << 32) | tokens[1:]) * np.uint64(0x9E3779B97F4A7C15)) >> (64 - PAIR_BITS)
    # One sort, with the text's number in the high bits, orders each text's pairs and brings repeats together.
    keys = np.sort(((owner[1:].astype(np.uint64) << 32) | pairs)[wanted])
    keys = keys[np.r_[True, keys[1:] != keys[:-1]]]
    return WordPairs(keys.astype(np.uint32), np.bincount((keys >> 32).astype(np.int64)))
