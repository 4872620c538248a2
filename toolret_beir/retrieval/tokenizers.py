"""From text to the words that BM25 counts."""

from collections.abc import Callable, Sequence

from toolret_beir.core.errors import require_extra
from toolret_beir.support.progress import counting, track

TOKENIZERS = ("default", "stem", "mecab", "kiwi")

Tokenizer = str | Callable[[str], Sequence[str]]


def require_tokenizer(tokenizer: Tokenizer) -> None:
    if tokenizer in ("mecab", "kiwi"):
        require_extra("mecab" if tokenizer == "mecab" else "kiwipiepy", "korean")


def tokenize(texts: list[str], tokenizer: Tokenizer) -> list[list[str]]:
    import bm25s

    if tokenizer in ("default", "stem"):
        import Stemmer

        stemmer = Stemmer.Stemmer("english") if tokenizer == "stem" else None
        return list(bm25s.tokenize(texts, stopwords="en", stemmer=stemmer, return_ids=False, show_progress=False))
    split = tokenizer if callable(tokenizer) else _korean_splitter(tokenizer)
    with track("Tokenizing", len(texts)) as advance:
        return [list(split(text)) for text in counting(texts, advance)]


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
