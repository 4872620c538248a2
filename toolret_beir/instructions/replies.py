"""Judging replies, and keeping the good ones so that none is paid for twice."""

import re
import sqlite3
import threading
from pathlib import Path

from toolret_beir.core.ids import normal_text
from toolret_beir.core.literals import encodable, structure_of
from toolret_beir.core.records import Tool
from toolret_beir.dataset.views import split_words, tool_names
from toolret_beir.models.writers import Reply
from toolret_beir.support.files import StrPath, cache_home

_REASONING = re.compile(r"\A.*</think>", re.DOTALL)


def cleaned(reply: Reply) -> str:
    text = normal_text(encodable(_REASONING.sub("", reply.text)))
    return text[1:-1].strip() if text.count('"') == 2 and text[0] == text[-1] == '"' else text


def fault_of(reply: Reply, tools: list[Tool]) -> str | None:
    text = cleaned(reply)
    if reply.cut_off or "<think>" in text:
        return "the reply was cut off; raise --max-tokens"
    if not any(map(str.isalnum, text)):
        return "the reply was empty"
    for name in (name for tool in tools for name in (*tool_names(structure_of(tool.text)), tool.id)):
        if gives_away(text, name):
            return f"the reply named the tool {name}"
    return None


def gives_away(text: str, name: str) -> bool:
    """Whether the text uses a tool's identifier. A name that is also plain words counts only when used as a name."""
    escaped = re.escape(name)
    if " " not in name and split_words(name) != name:
        return re.search(rf"(?<![A-Za-z0-9]){escaped}(?![A-Za-z0-9])", text, re.IGNORECASE) is not None
    quoted = re.search(rf"[`'\"“‘]{escaped}[`'\"”’]|\b{escaped}\(", text, re.IGNORECASE)
    is_title_case = " " in name and name != name.capitalize() and not name.islower()
    return bool(quoted) or (is_title_case and name in text)


class ReplyCache:
    def __init__(self, cache_dir: StrPath | None) -> None:
        folder = cache_home() if cache_dir is None else Path(cache_dir).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(
            folder / "replies.sqlite", timeout=60, isolation_level=None, check_same_thread=False
        )
        self._database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, text TEXT)")
        self._lock = threading.Lock()

    def get(self, key: str) -> str | None:
        with self._lock:
            row = self._database.execute("SELECT text FROM replies WHERE key = ?", [key]).fetchone()
        return str(row[0]) if row else None

    def put(self, key: str, text: str) -> None:
        with self._lock:
            self._database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", [key, text])

    def close(self) -> None:
        self._database.close()
