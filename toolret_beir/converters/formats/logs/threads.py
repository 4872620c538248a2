"""Conversations whose history the provider kept, so that a request holds only what is new."""

from collections.abc import Iterator

from toolret_beir.converters.formats.base import Context, Example, Skip
from toolret_beir.converters.formats.calls import OfferedTools
from toolret_beir.converters.formats.conversation import Conversation, Event
from toolret_beir.converters.formats.dialogue import dialogue_examples
from toolret_beir.converters.formats.logs.offers import offer_of

# A request seldom completes a turn from further back, and a long chain would take quadratic time.
_EVENTS_KEPT = 500


def conversation_examples(conversation: Conversation, context: Context) -> Iterator[Example | Skip]:
    """The queries of a conversation, and of any that were waiting for it because the log is out of order."""
    threads: dict[str, tuple[list[Event], OfferedTools]] = context.memory.setdefault("threads", {})
    if conversation.continues and conversation.continues not in threads and not conversation.has_user_text:
        missing = Skip("no_user_text", f"it continues {conversation.continues}, which is not in the log")
        context.defer(("continues", conversation.continues), conversation, missing)
        return
    ready = [conversation]
    for current in ready:
        history, offer = threads.get(current.continues, ([], None))
        if current.tools or offer is None:
            offer = offer_of(current, context)
        events = history[-_EVENTS_KEPT:] + current.events
        yield from dialogue_examples(events, offer)
        if current.id:
            threads[current.id] = events, offer
            ready += [pending.value for pending in context.claim(("continues", current.id), once=True)]
