"""E-mail and IP addresses, and phone, card and account numbers. A pattern proposes, and a library confirms.

Every pattern is bounded in length, so the time is linear.
"""

import ipaddress
import re
from collections.abc import Iterator

from stdnum import iban, luhn
from stdnum.us import ssn

from toolret_beir.core.private_text.keys import TextRange


def _number(*shapes: str) -> re.Pattern[str]:
    """One of the shapes, where it is no part of a word or of a longer number."""
    return re.compile(rf"(?<![\w+])(?<!\d[.-])(?:{'|'.join(shapes)})(?!\w|[.-]\d)", re.ASCII)


_TYPOGRAPHY = str.maketrans("\xa0\u2009\u202f‐‑‒–０１２３４５６７８９＋＠", "   ----0123456789+@")
_ESCAPE = re.compile(r"\\[nrt]|%(?:20|2[Bb]|3[AaDd])")
_LETTER = "A-Za-z0-9\u00c0-\u024f\u0370-\u052f"
_EMAIL = re.compile(
    rf"(?<![{_LETTER}_])(?!git@)[{_LETTER}_](?:[{_LETTER}_.+'-]{{0,63}}+)(?:@|%40)(?:[{_LETTER}-]{{1,63}}+\.){{1,8}}"
    r"(?!(?:png|jpe?g|gif|svg|webp)\b)[A-Za-z\u0400-\u04ff]{2,24}"
)
_IPV4 = re.compile(r"(?<![\w.])(?<!ersion )(?!\d+\.0\.0\.0\b)(?:\d{1,3}\.){3}\d{1,3}(?!\w|\.\d)", re.ASCII)
_IPV6 = re.compile(r"(?<![\w:])[0-9a-f]{3,4}(?::[0-9a-f]{0,4}){1,6}:[0-9a-f]{0,4}(?!\w)", re.ASCII | re.IGNORECASE)
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?:[ -]?[A-Z0-9]){11,30}", re.ASCII | re.IGNORECASE)
_CARD = _number(
    r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d\d(?:[ .-]?\d{4}){3}(?:\d{3})?", r"3[04678]\d\d[ -]?\d{6}[ -]?\d{4,5}"
)
_SOCIAL_SECURITY = _number(r"\d{3}-\d\d-\d{4}")
_INTERNATIONAL_PHONE = re.compile(r"\+(?<![\w+]\+) {0,2}\(?[1-9][\d ().-]{6,24}", re.ASCII)
_NATIONAL_PHONE = _number(
    # As North America writes them; and with the leading zero of most other countries, if that is no date.
    r"(?:1[ .-]?)?(?:\(\d{3}\) ?\d{3}[ .-]?|\d{3}[.-]\d{3}[.-]|(?<!\d )[2-9]\d\d \d{3} )\d{4}",
    r"(?!\d\d?[./-]\d\d?[./-]\d{4}\b)(?:\(0\d{1,4}\) ?|0[1-9]\d{0,3}[ /-])\d{2,8}(?:[ -]\d{2,6}){0,3}",
    r"0[1-9](?:\.\d\d){4}",
    r"00[1-9]\d{0,2}(?: \d{1,8}){2,5}",
)
_DATE = r"(?:\d{4}-\d\d-\d\d|\d\d?-\d\d?-\d{4})\b"
_CURRENCY = r"(?i: ?(?:dollars?|euros?|pounds?|yen|yuan|won|rupees?|usd|eur|gbp|jpy|inr)\b)"
# Any other run of digits counts only where the words before it say what it is.
_DIGITS = _number(rf"(?!{_DATE})[+(]?\d(?:[ -]?\d|\) ?\d){{5,23}}+(?!{_CURRENCY})")
_CUES = {
    "card": "card|kreditkarte|visa|amex|卡|카드",
    "account": "account( id)?|acct|a/c|routing|sort code|konto|iban|ssn|social security|id number|账[号户]|계좌",
    "phone": "(tele|cell)?phone|tel|telefon|call|dial|mobile|cell|handy|fax|sms|whatsapp|reach (me|us|him|her)|contact"
    "|电话|手机|電話|전화",
}
_LINK = r"""[\s:#='".,_-]|is|are|ist|at|on|to|with|me|us|him|her|my|numbers?|nummer|no|nr|号码?|是|为|번호|番号|는"""
_INTRODUCTIONS = {kind: re.compile(rf"(?i)(?<![a-z])(?:{cues})(?:{_LINK}){{0,12}}$") for kind, cues in _CUES.items()}
_NEXT_IN_A_LIST = re.compile(r"""[\s'",;]{0,4}(?:and|or|,)[\s'"]{0,3}""")
_MAY_HOLD_A_NUMBER = re.compile(
    r"[\d:](?:(?:[ ()./-]{0,2}\d){5}|\.\d{1,3}\.\d{1,3}\.\d|:|[\da-fA-F]{1,4}:[\da-fA-F]{1,4}:)"
)


def personal_spans(text: str) -> Iterator[TextRange]:
    """They may overlap. The surer kinds come first."""
    text = _plainly(text)
    if "@" in text or "%40" in text:
        yield from ((*match.span(), "email") for match in _EMAIL.finditer(text))
    if not _MAY_HOLD_A_NUMBER.search(text):
        return
    yield from _ibans(text)
    yield from ((*match.span(), "card") for match in _CARD.finditer(text) if luhn.is_valid(_digits(match[0])))
    for pattern in (_IPV4, _IPV6):
        yield from ((*match.span(), "ip") for match in pattern.finditer(text) if _is_ip_address(match[0]))
    yield from ((*match.span(), "account") for match in _SOCIAL_SECURITY.finditer(text) if ssn.is_valid(match[0]))
    yield from _introduced_numbers(text)
    yield from _international_phones(text)
    yield from (
        (*match.span(), "phone") for match in _NATIONAL_PHONE.finditer(text) if 9 <= len(_digits(match[0])) <= 15
    )


def _plainly(text: str) -> str:
    """Without typography and escapes, and with every character in its place."""
    if not text.isascii():
        text = text.translate(_TYPOGRAPHY)
    if "\\" in text or "%" in text:
        text = _ESCAPE.sub(lambda escape: "+  " if escape[0].lower() == "%2b" else " " * len(escape[0]), text)
    return text


def _ibans(text: str) -> Iterator[TextRange]:
    start = 0
    while match := _IBAN.search(text, start):
        # The pattern may have run on into the next words.
        ends = (match.start() + word.end() for word in re.finditer(r"\w+", match[0]))
        if end := next((end for end in ends if iban.is_valid(text[match.start() : end], check_country=False)), None):
            yield match.start(), end, "account"
        start = end or match.start() + 1


def _introduced_numbers(text: str) -> Iterator[TextRange]:
    kind, end = None, 0
    for match in _DIGITS.finditer(text):
        if not (kind and _NEXT_IN_A_LIST.fullmatch(text, end, match.start())):
            before = text[max(0, match.start() - 40) : match.start()]
            kind = next((kind for kind, words in _INTRODUCTIONS.items() if words.search(before)), None)
        if kind:
            yield *match.span(), kind
        end = match.end()


def _international_phones(text: str) -> Iterator[TextRange]:
    for match in _INTERNATIONAL_PHONE.finditer(text):
        if bare := re.match(r"\+ *\d{10,15}(?!\.?\d)", match[0]):
            yield match.start(), match.start() + bare.end(), "phone"
        elif not re.match(r"\+\d{1,3}\.\d{4,8}(?![\d.])", match[0]):  # A latitude.
            from phonenumbers import Leniency, PhoneNumberMatcher

            for found in PhoneNumberMatcher(match[0], None, Leniency.POSSIBLE):
                yield match.start() + found.start, match.start() + found.end, "phone"


def _is_ip_address(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return not (address.is_loopback or address.is_unspecified) and any(map(str.isdigit, text))


def _digits(text: str) -> str:
    return "".join(filter(str.isdigit, text))
