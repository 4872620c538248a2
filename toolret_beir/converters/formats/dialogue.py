"""From the events of a dialogue to queries. Every kind of log gets its queries and labels here."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from toolret_beir.converters.formats.base import Example, Skip
from toolret_beir.converters.formats.calls import OfferedTools
from toolret_beir.converters.formats.conversation import AssistantText, Call, Event, Result, UserText
from toolret_beir.converters.formats.follow_ups import completes, is_bare_assent, leans_on_the_last_request
from toolret_beir.core.records import Tool


class _Turn:
    """What the user said, and what became of each call before they spoke again."""

    def __init__(self, said: UserText, offer: OfferedTools) -> None:
        self.text, self.number, self.offer = said.text.strip(), said.number, offer
        self.reply: str | None = None
        self.faults: list[Skip] = []
        self.ignored = ""
        self.first_called: dict[Tool, int] = {}
        self.last_failed: dict[Tool, int] = {}
        self.succeeded: set[Tool] = set()
        self.retried: set[Tool] = set()
        """Those that the model came back to after trying another."""
        self._running: dict[str | int, tuple[str, Tool | None]] = {}

    def add_call(self, call: Call, moment: int) -> None:
        tool = None
        if self.offer.context.ignores(call.name):
            self.ignored = call.name
        else:
            try:
                tool = self.offer.resolve(call)
            except Skip as skip:
                if call.tentative and skip.reason == "unknown_tool":
                    return
                self.add_fault(skip)
        if tool and self.offer.context.ignores(tool):
            tool, self.ignored = None, call.name
        if tool:
            if tool in self.last_failed and self.replaced():
                self.retried.add(tool)
            self.first_called.setdefault(tool, moment)
            self.last_failed.pop(tool, None)
        self._running[call.id or moment] = call.name, tool

    def add_result(self, result: Result, moment: int) -> None:
        key: str | int | None = result.call_id
        if key not in self._running:
            # Without ids, results come in the order of the calls.
            key = next((key for key, (name, _) in self._running.items() if result.name in ("", name)), None)
        if key is not None and (tool := self._running.pop(key)[1]):
            if result.failed:
                self.last_failed[tool] = moment
            else:
                self.succeeded.add(tool)

    def add_fault(self, skip: Skip) -> None:
        # A copy, since one that was raised keeps its whole row alive.
        self.faults.append(Skip(skip.reason, skip.detail, self.number))

    def replaced(self) -> tuple[Tool, ...]:
        """The tools that only ever failed, and after which the model turned to a new one."""
        if not self.last_failed:
            return ()
        last_change = max((at for tool, at in self.first_called.items() if tool not in self.last_failed), default=0)
        settled = self.succeeded | self.retried
        return tuple(tool for tool, at in self.last_failed.items() if at < last_change and tool not in settled)

    def note_retries(self, following: "_Turn") -> None:
        """A model may mend a call's arguments with other tools, ask the user, and only then try it again."""
        if self.last_failed and (is_bare_assent(following.text) or completes(following.text, self.reply or "")):
            self.retried.update(self.last_failed.keys() & following.first_called.keys())

    def outcomes(self, text: str) -> Iterator[Example | Skip]:
        yield from self.faults
        if not self.first_called:
            return
        if not text:
            yield Skip("no_user_text", "a call has no user text before it", self.number)
            return
        replaced = self.replaced()
        for tool in replaced:
            yield Skip("failed_call", f"{tool.metadata.get('name')!r} failed, and another tool was used", self.number)
        labels = {tool: 1 for tool in self.first_called if tool not in replaced}
        unproven = tuple(tool for tool in labels if tool not in self.succeeded and tool not in self.retried)
        yield Example(text, labels, turn=self.number, offered=self.offer.tools, unproven=unproven, replaced=replaced)

    def without_a_call(self) -> Skip:
        if self.ignored:
            return Skip("ignored_tool", f"only {self.ignored!r} and the like are called", self.number)
        if self.reply is None:
            return Skip("no_reply", "the row holds no reply to the user", self.number)
        return Skip("no_call", "no tool is called", self.number)


def dialogue_examples(
    events: Iterable[Event], offer: OfferedTools, *, joins_all: bool = False
) -> Iterator[Example | Skip]:
    """A query is a turn that led to calls, after the earlier turns that it completes.

    With `joins_all`, it completes every turn since the last call, whatever the replies said.
    """
    history = offer.context.history
    said: list[str] = []
    last_request: list[str] = []
    waiting: list[_Turn] = []
    reply = ""
    turns = list(_turns(events, offer))
    for turn, following in pairwise(turns):
        turn.note_retries(following)
    for turn in turns:
        leans = not (history or joins_all) and leans_on_the_last_request(turn.text, reply)
        if waiting and reply and not (history or joins_all or leans or completes(turn.text, reply)):
            yield from (answered.without_a_call() for answered in waiting)
            said, waiting = [], []
        reply = turn.reply or ""
        if turn.text:
            said.append(turn.text)
        if not turn.first_called and not turn.faults:
            waiting.append(turn)
            continue
        if leans and len(said) == 1:
            said = [*last_request, turn.text]
        else:
            last_request = said
        yield from turn.outcomes("\n".join(said))
        said, waiting = said if history else [], []
    yield from (unanswered.without_a_call() for unanswered in waiting)


def _turns(events: Iterable[Event], offer: OfferedTools) -> Iterator[_Turn]:
    turn = _Turn(UserText("", 0), offer)
    for moment, event in enumerate(events, 1):
        if isinstance(event, UserText):
            if turn.number or turn.first_called or turn.faults:
                yield turn
            turn = _Turn(event, offer)
        elif isinstance(event, AssistantText):
            turn.reply = f"{turn.reply}\n{event.text}"[-4000:] if turn.reply else event.text
        elif isinstance(event, Call):
            turn.add_call(event, moment)
        elif isinstance(event, Result):
            turn.add_result(event, moment)
        else:
            turn.add_fault(event)
    if turn.number or turn.first_called or turn.faults:
        yield turn
