"""From the turns of a dialogue to queries."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from toolret_beir.converters.formats.base import Example, Skip
from toolret_beir.converters.formats.calls import Call, OfferedTools


@dataclass
class Turn:
    """What the user said, and every call made before they spoke again."""

    number: int
    """The message's place in the dialogue, from 1."""
    text: str
    calls: list[Call] = field(default_factory=list)
    fault: Skip | None = None
    """Set when a call could not be read, which leaves the turn's labels incomplete."""


def dialogue_examples(turns: Iterable[Turn], offer: OfferedTools, history: bool) -> Iterator[Example | Skip]:
    said: list[str] = []
    unanswered: list[Turn] = []
    for turn in turns:
        if turn.text.strip():
            said.append(turn.text.strip())
        if not turn.calls and not turn.fault:
            unanswered.append(turn)
            continue
        try:
            if turn.fault:
                raise turn.fault
            if not said:
                raise Skip("malformed", "a call has no user text before it")
            yield Example("\n".join(said), offer.labels(turn.calls), turn=turn.number, offered=offer.tools)
        except Skip as skip:
            yield Skip(skip.reason, skip.detail, turn.number)
        unanswered = []
        if not history:
            said = []
    for turn in unanswered:
        yield Skip("no_call", "no tool is called", turn.number)
