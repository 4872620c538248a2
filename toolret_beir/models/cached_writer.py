"""Asking a writer many things side by side, and keeping its usable replies so that none is paid for twice."""

import sqlite3
import threading
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.files import StrPath, digest
from toolret_beir.models.cache_entries import replies_file
from toolret_beir.models.endpoint import Refused
from toolret_beir.models.language_model import Messages
from toolret_beir.models.writers import Reply, Writer

Task = TypeVar("Task")

_REFUSALS_BEFORE_STOPPING = 10
_WASTED_BEFORE_STOPPING, _RECENT_REPLIES = 20, 40


class NoUsableReply(Exception):
    """Says what was wrong with the reply."""


class CachedWriter:
    def __init__(self, writer: Writer, cache_dir: StrPath | None, attempts: int = 1) -> None:
        self.writer, self.name, self.attempts = writer, writer.name, attempts
        self.counts: Counter[str] = Counter()
        self.stopping = threading.Event()
        path = replies_file(cache_dir)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        self._database.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, text TEXT)")
        self._lock = threading.Lock()
        self._recently_wasted: deque[bool] = deque(maxlen=_RECENT_REPLIES)

    def close(self) -> None:
        self._database.close()

    def is_cached(self, messages: Messages, variant: int = 0) -> bool:
        return self._stored(digest(self.writer.identity, messages, variant)) is not None

    def ask(self, messages: Messages, accept: Callable[[Reply], str], variant: int = 0) -> str:
        """The text that `accept` makes of a reply; both raise `NoUsableReply`. Each `variant` gets a new reply."""
        key = digest(self.writer.identity, messages, variant)
        if (text := self._stored(key)) is not None:
            self._count("cached")
            return text
        for attempt in range(self.attempts):
            reply = self._request(messages, seed=int(key[:8], 16) + attempt)
            try:
                text = accept(reply)
            except NoUsableReply as fault:
                self._stop_paying_for_nothing(is_wasted=reply.is_empty or reply.cut_off)
                last_fault = fault
                continue
            self._stop_paying_for_nothing(is_wasted=False)
            with self._lock:
                self._database.execute("INSERT OR REPLACE INTO replies VALUES (?, ?)", [key, text])
            return text
        raise last_fault

    def for_each(
        self, tasks: Sequence[Task], work: Callable[[Task], None], advance: Callable[[int], None] = lambda _: None
    ) -> None:
        """Run tasks side by side. After an error, those under way finish, being paid for, and no other starts."""

        def run(task: Task) -> None:
            try:
                if not self.stopping.is_set():
                    work(task)
            except BaseException:
                self.stopping.set()
                raise

        with ThreadPoolExecutor(self.writer.concurrency) as pool:
            try:
                for future in as_completed([pool.submit(run, task) for task in tasks]):
                    future.result()
                    advance(1)
            except BaseException:
                self.stopping.set()
                raise

    def _request(self, messages: Messages, seed: int) -> Reply:
        self._count("requests")
        try:
            reply = self.writer.write(messages, seed)
        except Refused as refusal:
            self._count("refused")
            if self.counts["refused"] >= _REFUSALS_BEFORE_STOPPING and not self.counts["answered"]:
                raise ToolretError(f"Every request is refused ({refusal}). Check the model and the prompt.") from None
            raise NoUsableReply(f"the request was refused ({refusal})") from None
        self._count("answered")
        return reply

    def _stop_paying_for_nothing(self, *, is_wasted: bool) -> None:
        with self._lock:
            self._recently_wasted.append(is_wasted)
            wasted, recent = sum(self._recently_wasted), len(self._recently_wasted)
        if is_wasted and wasted >= _WASTED_BEFORE_STOPPING and self.writer.is_paid:
            raise ToolretError(
                f"{wasted} of the last {recent} replies of {self.name} were empty or cut off. Raise --max-tokens: "
                "to 4000 or so for a model that reasons first. The usable replies are cached."
            )

    def _stored(self, key: str) -> str | None:
        with self._lock:
            row = self._database.execute("SELECT text FROM replies WHERE key = ?", [key]).fetchone()
        return str(row[0]) if row else None

    def _count(self, what: str) -> None:
        with self._lock:
            self.counts[what] += 1
