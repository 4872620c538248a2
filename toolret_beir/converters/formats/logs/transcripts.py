"""A whole dialogue that was saved as one string, as Glaive or a chat template writes it."""

import re

_SPEAKER = re.compile(
    r"(?:\A\s*|\n[ \r]?\n)(SYSTEM|USER|ASSISTANT|A|FUNCTION RESPONSE): ?"
    r"|<\|im_start\|>(\w+)\n|(?:<\|begin_of_text\|>)?<\|start_header_id\|>(\w+)<\|end_header_id\|>"
)
_END_OF_TURN = re.compile(r"<\|(endoftext|im_end|eot_id)\|>")


def is_transcript(value: object) -> bool:
    return isinstance(value, str) and bool(_SPEAKER.match(value))


def split_transcript(text: str) -> list[dict[str, str]]:
    starts = list(_SPEAKER.finditer(text))
    messages = []
    for start, end in zip(starts, [*(following.start() for following in starts[1:]), None], strict=True):
        speaker = start[start.lastindex or 0]
        if said := _END_OF_TURN.sub("", text[start.end() : end]).strip():
            messages.append({"role": "assistant" if speaker == "A" else speaker, "content": said})
    return messages
