"""Finding and replacing keys and personal data in text. Names and street addresses are not found."""

from collections.abc import Callable, Iterable
from operator import itemgetter

from toolret_beir.core.private_text.keys import Span, key_spans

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


def key_kinds(text: str) -> list[str]:
    """Such as "GitHub token"."""
    return list(dict.fromkeys(kind for _, _, kind in key_spans(text)))


def redact(text: str) -> str:
    """`text` without its keys."""
    return _replaced(text, _merged(key_spans(text)), lambda _kind, _value: "REDACTED")


def private_spans(text: str) -> list[Span]:
    from toolret_beir.core.private_text.personal import personal_spans

    return _merged([*((start, end, "key") for start, end, _ in key_spans(text)), *personal_spans(text)])


def with_its_name(field: str, value: object) -> str:
    """A field's name, such as `phone`, may be all that says what its digits are."""
    return f"{field}: {value}"


def mask(text: str) -> tuple[str, list[str]]:
    """`text` with placeholders such as <EMAIL>, and the kind of each.

    A second address in the same text is <EMAIL_2>. A hash of the value would tell them apart across texts too, but
    there are few enough phone numbers to try them all.
    """
    seen: dict[str, dict[str, int]] = {}

    def placeholder(kind: str, value: str) -> str:
        numbers = seen.setdefault(kind, {})
        number = numbers.setdefault("".join(filter(str.isalnum, value.casefold())), len(numbers) + 1)
        return f"<{kind.upper()}{f'_{number}' if number > 1 else ''}>"

    spans = private_spans(text)
    return _replaced(text, spans, placeholder), [kind for _, _, kind in spans]


def _merged(spans: Iterable[Span]) -> list[Span]:
    """Spans that overlap become one, of the kind of the first."""
    merged: list[Span] = []
    for start, end, kind in sorted(spans, key=itemgetter(0)):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1]), merged[-1][2]
        else:
            merged.append((start, end, kind))
    return merged


def _replaced(text: str, spans: list[Span], stand_in: Callable[[str, str], str]) -> str:
    pieces, done = [], 0
    for start, end, kind in spans:
        pieces += [text[done:start], stand_in(kind, text[start:end])]
        done = end
    return "".join([*pieces, text[done:]])
