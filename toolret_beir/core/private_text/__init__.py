"""Finding and replacing keys and personal data in text. Names and street addresses are not found."""

import re
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from toolret_beir.core.private_text.keys import TextRange, key_spans

KINDS = {
    "key": "key",
    "email": "e-mail address|e-mail addresses",
    "phone": "phone number",
    "card": "card number",
    "account": "account number",
    "ip": "IP address|IP addresses",
}
"""How messages call each kind."""
NOT_FOUND = "Names and street addresses are not found."

_FIELD_NAME = re.compile(r"[^\W\d]{1,40}(?:[ .-][^\W\d]{1,40}){0,5}\d?")
_SAMPLE_VALUES = ("default", "const", "enum", "example", "examples", "example_value", "value")
"""In a parameter's description, these go by the parameter's name."""


def key_kinds(text: str) -> list[str]:
    """Such as "GitHub token"."""
    return list(dict.fromkeys(kind for _, _, kind in key_spans(text)))


def redact(text: str) -> str:
    """`text` without its keys."""
    return _replaced(text, _merged(key_spans(text)), lambda _kind, _value: "REDACTED")


def private_spans(text: str) -> list[TextRange]:
    return _merged([*((start, end, "key") for start, end, _ in key_spans(text)), *_personal_spans(text)])


def mask(text: str, *, keys: bool = True) -> tuple[str, list[str]]:
    """`text` with placeholders such as <EMAIL>, and the kind of each.

    A second address in the same text is <EMAIL_2>. A hash of the value would tell them apart across texts too, but
    there are few enough phone numbers to try them all.
    """
    seen: dict[str, dict[str, int]] = {}

    def placeholder(kind: str, value: str) -> str:
        numbers = seen.setdefault(kind, {})
        number = numbers.setdefault("".join(filter(str.isalnum, value.casefold())), len(numbers) + 1)
        return f"<{kind.upper()}{f'_{number}' if number > 1 else ''}>"

    spans = private_spans(text) if keys else _merged(_personal_spans(text))
    return _replaced(text, spans, placeholder), [kind for _, _, kind in spans]


def hidden(text: str) -> str:
    """As a card, a page or a message shows it."""
    return mask(redact(text), keys=False)[0]


def map_fields(value: Any, change: Callable[[str], str], name: str = "") -> Any:
    """A copy of a JSON value with `change` applied to each text and whole number.

    Each is shown after its field's name, since `phone` or `api_key` may be all that says what it is.
    """
    if isinstance(value, dict):
        own_name = value["name"] if isinstance(value.get("name"), str) else name
        return {
            change(key): map_fields(item, change, own_name if key in _SAMPLE_VALUES else key)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [map_fields(item, change, name) for item in value]
    if not isinstance(value, str | int):
        return value
    label = f"{name}: " if _FIELD_NAME.fullmatch(name) else ""
    return value if (changed := change(text := f"{label}{value}")) == text else changed.removeprefix(label)


def _personal_spans(text: str) -> Iterable[TextRange]:
    from toolret_beir.core.private_text.personal import personal_spans

    return personal_spans(text)


def _merged(spans: Iterable[TextRange]) -> list[TextRange]:
    """Spans that overlap become one, of the kind of the first."""
    merged: list[TextRange] = []
    for start, end, kind in sorted(spans, key=itemgetter(0)):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1]), merged[-1][2]
        else:
            merged.append((start, end, kind))
    return merged


def _replaced(text: str, spans: list[TextRange], stand_in: Callable[[str, str], str]) -> str:
    pieces, done = [], 0
    for start, end, kind in spans:
        pieces += [text[done:start], stand_in(kind, text[start:end])]
        done = end
    return "".join([*pieces, text[done:]])
