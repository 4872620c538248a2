"""Ids made from content. Published datasets depend on them, so these rules never change."""

import hashlib
import json
import re
import unicodedata
from typing import Any

CONTENT_ID = re.compile(r"\b[tq]-[0-9a-f]{16}\b")


def tool_id(record: Any) -> str:
    spelled = json.dumps(record, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    if not spelled.isascii():
        # Keys are sorted after normalising, so that composed and decomposed spellings agree.
        spelled = json.dumps(_composed(record), sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "t-" + _digest(spelled)


def query_id(text: str) -> str:
    return "q-" + _digest(normal_text(text))


def masked_query_id(identifier: str, masked_text: str) -> str:
    """A query's id once its text is masked. An id that came from a source stays."""
    return query_id(masked_text) if CONTENT_ID.fullmatch(identifier) else identifier


def group_id(value: str) -> str:
    return "g-" + _digest(value)


def hash_fraction(text: str) -> float:
    """A number from 0 to 1 that depends on the text alone."""
    return int(_digest(text), 16) / 2**64


def normal_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _composed(value: Any) -> Any:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value)
    if isinstance(value, dict):
        return {_composed(key): _composed(item) for key, item in value.items()}
    return [_composed(item) for item in value] if isinstance(value, list) else value


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]
