"""From text to the words that BM25 counts."""

import logging
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

from toolret_beir.core.errors import require_extra
from toolret_beir.core.progress import counting, track
from toolret_beir.core.scripts import HAN, HANGUL, KANA, THAI_LAO_TIBETAN_BURMESE_KHMER

TOKENIZERS = ("default", "stem", "mecab", "kiwi")

Tokenizer = str | Callable[[str], Sequence[str]]

_UNSPACED = HAN + KANA + HANGUL + THAI_LAO_TIBETAN_BURMESE_KHMER
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
# Hebrew, Arabic and the scripts of India write vowels as marks, which `\w` leaves out.
_VOWEL_MARKS = "\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0df3"
_OTHER_SCRIPT = re.compile(f"[{_UNSPACED}{_VOWEL_MARKS}]")
_WORD = rf"[\w{_VOWEL_MARKS}{_UNSPACED}]{{2,}}|[{HAN}{HANGUL}]"


def require_tokenizer(tokenizer: Tokenizer) -> None:
    if tokenizer in ("mecab", "kiwi"):
        require_extra("mecab" if tokenizer == "mecab" else "kiwipiepy", "korean")


def needs_other_rules(text: str, tokenizer: Tokenizer) -> bool:
    """Whether the text has a script whose words the tokenizer would not find without `any_script`."""
    return tokenizer in ("default", "stem") and not text.isascii() and _OTHER_SCRIPT.search(text) is not None


def tokenize(texts: list[str], tokenizer: Tokenizer, *, any_script: bool = False) -> list[list[str]]:
    import bm25s

    logging.getLogger("bm25s").setLevel(logging.NOTSET)  # It sets DEBUG, which would reach a program's handlers.
    texts = [unicodedata.normalize("NFC", text) for text in texts]  # macOS saves accents and Hangul in pieces.
    if tokenizer in ("default", "stem"):
        import Stemmer

        stemmer = Stemmer.Stemmer("english") if tokenizer == "stem" else None
        options = {"stopwords": "en", "stemmer": stemmer, "return_ids": False, "show_progress": False}
        if any_script:
            return list(bm25s.tokenize(list(map(_spaced, texts)), token_pattern=_WORD, **options))
        return list(bm25s.tokenize(texts, **options))
    split = tokenizer if callable(tokenizer) else _korean_splitter(tokenizer)
    with track("Tokenizing", len(texts)) as advance:
        return [list(split(text)) for text in counting(texts, advance)]


def _spaced(text: str) -> str:
    """Where a script does not mark its words, each character and each pair of neighbours stands for one."""
    text = unicodedata.normalize("NFKC", text)
    return _UNSPACED_RUN.sub(lambda run: " ".join(["", *run[0], *map("".join, pairwise(run[0])), ""]), text)


@cache
def _korean_splitter(name: str) -> Callable[[str], Sequence[str]]:
    if name == "mecab":
        from mecab import MeCab

        morphemes: Callable[[str], Sequence[str]] = MeCab().morphs
        return morphemes
    from kiwipiepy import Kiwi

    kiwi = Kiwi()
    return lambda text: [token.form for token in kiwi.tokenize(text)]


def tokenizer_name(tokenizer: Tokenizer) -> str:
    return tokenizer if isinstance(tokenizer, str) else getattr(tokenizer, "__qualname__", type(tokenizer).__name__)
