"""Conversations whose history the provider kept, so that a request holds only what is new."""

import sys
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from toolret_beir.converters.formats.base import Context, Outcome, Skip
from toolret_beir.converters.formats.calls import OfferedTools
from toolret_beir.converters.formats.context import Deferred
from toolret_beir.converters.formats.conversation import AssistantText, Call, Conversation, Event, UserText
from toolret_beir.converters.formats.dialogue import TURNS_KEPT, dialogue_examples
from toolret_beir.converters.formats.logs.offers import Offers
from toolret_beir.converters.formats.turns import LONGEST_REPLY


def conversation_examples(conversation: Conversation, context: Context) -> Iterator[Outcome]:
    return context.converter(LogConverter).examples(conversation)


class LogConverter:
    def __init__(self, context: Context) -> None:
        self._context, self._offers = context, Offers(context)
        self._threads: dict[str, tuple[list[Event], OfferedTools]] = {}
        """What each conversation that may be continued has held so far."""
        self._deferred_ids: set[str] = set()

    def examples(self, conversation: Conversation) -> Iterator[Outcome]:
        """In a log that is out of order, a conversation waits for the one that it continues."""
        earlier = conversation.continues
        if earlier in ("", conversation.id) or earlier in self._threads:
            yield from self._with_followers(conversation)
        else:
            self._deferred_ids.add(conversation.id)
            circle = Skip("no_user_text", f"it continues {earlier}, in a circle")
            yield Deferred(("continues", earlier), conversation, circle, partial(self._without_history, earlier))

    def _without_history(self, earlier: str) -> Iterator[Outcome]:
        for conversation in () if earlier in self._deferred_ids else self._followers(earlier):
            yield from self._with_followers(conversation)

    def _followers(self, conversation_id: str) -> list[Conversation]:
        return [waiting.value for waiting in self._context.claim(("continues", conversation_id), once=True)]

    def _with_followers(self, conversation: Conversation) -> Iterator[Outcome]:
        ready = [conversation]
        for current in ready:
            history, offer = self._threads.get(current.continues, ([], None))
            if current.tools or offer is None:
                offer = self._offers.of(current)
            starts = [at for at, event in enumerate(history) if isinstance(event, UserText)]
            if len(starts) > TURNS_KEPT:
                history = history[starts[-TURNS_KEPT] :]
            yield from dialogue_examples(history + current.events, offer, known_events=len(history))
            if current.id:
                self._threads[current.id] = history + list(map(_in_brief, current.events)), offer
                ready += self._followers(current.id)


def _in_brief(event: Event) -> Event:
    """Any later row may continue a conversation, so it is kept to the end, but only as far as it can matter."""
    if isinstance(event, Call):
        return replace(event, arguments=tuple(map(sys.intern, map(str, event.argument_names()))))
    return AssistantText(event.text[-LONGEST_REPLY:]) if isinstance(event, AssistantText) else event
