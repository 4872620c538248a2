"""From the events of a dialogue to queries. Every kind of log gets its queries and labels here."""

from collections.abc import Iterable, Iterator

from toolret_beir.converters.formats.base import Example, Skip
from toolret_beir.converters.formats.calls import OfferedTools
from toolret_beir.converters.formats.conversation import Event
from toolret_beir.converters.formats.follow_ups import completes, leans_on_the_last_request
from toolret_beir.converters.formats.turns import Turn, read_turns

TURNS_KEPT = 20
"""How far back a query reaches. Without a limit, a dialogue's queries would grow with the square of its length."""


def dialogue_examples(
    events: Iterable[Event], offer: OfferedTools, *, joins_all: bool = False, known_events: int = 0
) -> Iterator[Example | Skip]:
    """A query is a turn that led to calls, after the earlier turns that it completes.

    With `joins_all`, it completes every turn since the last call, whatever the replies said. The first `known_events`
    came from earlier rows. Of their queries only the last is given again, which ties the rows to one split.
    """
    turns = read_turns(events, offer)
    repeated_from = max((turn.end for turn in turns if turn.end <= known_events and turn.has_calls), default=0)
    for turn, text in _with_texts(turns, offer.context.history, joins_all or offer.context.history):
        if text is not None and turn.end >= repeated_from:
            yield from turn.outcomes(text)
        elif text is None and turn.end > known_events:
            yield turn.without_a_call()


def _with_texts(turns: list[Turn], history: bool, joins_all: bool) -> Iterator[tuple[Turn, str | None]]:
    """Each turn with calls, and its query's text; and each turn that is part of no query, with None."""
    said: list[str] = []
    last_request: list[str] = []
    waiting: list[Turn] = []
    reply = ""
    for turn in turns:
        leans = not joins_all and leans_on_the_last_request(turn.text, reply)
        if waiting and reply and not (joins_all or leans or completes(turn.text, reply)):
            yield from ((answered, None) for answered in waiting)
            said, waiting = [], []
        reply = turn.reply or ""
        if turn.text:
            said.append(turn.text)
        if not turn.has_calls:
            waiting.append(turn)
            continue
        if leans and len(said) == 1:
            said = [*last_request, turn.text]
        else:
            last_request = said
        if history and len(said) > TURNS_KEPT:
            said = said[-TURNS_KEPT:]
            turn.offer.context.warnings["history"] = (
                f"--context history kept the last {TURNS_KEPT} turns of longer dialogues."
            )
        yield turn, "\n".join(said)
        said, waiting = said if history else [], []
    yield from ((unanswered, None) for unanswered in waiting)
