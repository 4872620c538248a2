"""Conversations whose history the provider kept, so that a request holds only what is new."""

import sys
from collections.abc import Iterator

from msgspec.structs import replace

from toolret_beir.converters.formats.base import Context, Example, Skip
from toolret_beir.converters.formats.calls import OfferedTools
from toolret_beir.converters.formats.conversation import AssistantText, Call, Conversation, Event, UserText
from toolret_beir.converters.formats.dialogue import TURNS_KEPT, dialogue_examples
from toolret_beir.converters.formats.logs.offers import offer_of
from toolret_beir.converters.formats.turns import LONGEST_REPLY


def conversation_examples(conversation: Conversation, context: Context) -> Iterator[Example | Skip]:
    """The queries of a conversation. In a log that is out of order, they wait for the one that it continues."""
    earlier, waiting = conversation.continues, context.memory.setdefault("waiting", set())
    if earlier in ("", conversation.id) or earlier in context.memory.get("threads", ()):
        return _with_followers(conversation, context)

    def without_its_history() -> Iterator[Example | Skip]:
        if earlier not in waiting:
            for pending in context.claim(("continues", earlier), once=True):
                yield from _with_followers(pending.value, context)

    waiting.add(conversation.id)
    context.defer(("continues", earlier), conversation, Skip("no_user_text", f"it continues {earlier}, in a circle"))
    context.at_the_end.append((context.origin, without_its_history))
    return iter(())


def _with_followers(conversation: Conversation, context: Context) -> Iterator[Example | Skip]:
    threads: dict[str, tuple[list[Event], OfferedTools]] = context.memory.setdefault("threads", {})
    ready = [conversation]
    for current in ready:
        history, offer = threads.get(current.continues, ([], None))
        if current.tools or offer is None:
            offer = offer_of(current, context)
        starts = [at for at, event in enumerate(history) if isinstance(event, UserText)]
        if len(starts) > TURNS_KEPT:
            history = history[starts[-TURNS_KEPT] :]
        events = history + current.events
        yield from dialogue_examples(events, offer, known_events=len(history))
        if current.id:
            threads[current.id] = history + list(map(_in_brief, current.events)), offer
            ready += [pending.value for pending in context.claim(("continues", current.id), once=True)]


def _in_brief(event: Event) -> Event:
    """Any later row may continue a conversation, so it is kept to the end, but only as far as it can matter."""
    if isinstance(event, Call):
        return replace(event, arguments=tuple(map(sys.intern, map(str, event.argument_names()))))
    return AssistantText(event.text[-LONGEST_REPLY:]) if isinstance(event, AssistantText) else event
