"""Strings shaped like API keys. Public tool data holds some, as example values and in queries.

The patterns are those of detect-secrets, and ours for what it lacks or would cut short. RE2 runs them in linear time.
"""

import importlib
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

TextRange = tuple[int, int, str]
"""Where something starts and ends in a text, and its kind."""

# Its other detectors go by a variable's name, or match ordinary words and hashes.
_DETECTORS = {
    "aws.AWSKeyDetector": "AWS access key",
    "azure_storage_key.AzureStorageKeyDetector": "Azure storage key",
    "basic_auth.BasicAuthDetector": "password in a URL",
    "discord.DiscordBotTokenDetector": "Discord token",
    "github_token.GitHubTokenDetector": "GitHub token",
    "gitlab_token.GitLabTokenDetector": "GitLab token",
    "mailchimp.MailchimpDetector": "Mailchimp key",
    "pypi_token.PypiTokenDetector": "PyPI token",
    "sendgrid.SendGridDetector": "SendGrid key",
    "slack.SlackDetector": "Slack token",
    "square_oauth.SquareOAuthDetector": "Square secret",
    "telegram_token.TelegramBotTokenDetector": "Telegram token",
}
# Where a prefix is also the end of words such as "task". An escape or a terminal colour is no word.
_NO_WORD_BEFORE = r"(?:^|[^A-Za-z0-9]|\\[a-z]|(?:\\u00|\\x|%(?:25)?)[[:xdigit:]]{2}|\\u[[:xdigit:]]{4}|\[[\d;]*[mK])"
_NAME_OF_A_KEY = r"(?:api|access|secret|private|app|auth|client|subscription|consumer|license)[ _-]?key|token|secret"
_QUOTE = r"""(?:\\*["'`])?"""
# Quotes, brackets and Markdown may stand between a name and its token. So may a full-width colon, which is `?` by now.
_GAP = r"""(?:: ?str\b| is\b|%3[AD])?(?:[\s:=>*\]?"'`]|\\+[n"']|%3[AD]){1,8}"""
_TOKEN = r"[\w+/~][\w.+/~%-]{10,}[\w+/~]=*"
_NAMED, _PASSWORD = "token that the text names", "password"
_OURS = [
    (r"gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}", "GitHub token"),
    (r"glpat-[\w.-]{19,}[\w-]", "GitLab token"),
    (r"hf_[A-Za-z0-9]{30,}", "Hugging Face token"),
    (_NO_WORD_BEFORE + r"(sk-[\w-]*[A-Za-z0-9]{20}[\w-]*)", "OpenAI or Anthropic key"),
    (_NO_WORD_BEFORE + r"([sr]k_(?:live|test)_[A-Za-z0-9]{20,})", "Stripe key"),
    (r"gsk_[A-Za-z0-9]{48,}", "Groq key"),
    (r"(?i)aws_?secret_?(?:access_?)?key\W{1,6}([A-Za-z0-9/+]{40})", "AWS access key"),
    (r"://:([^\s:/@]+)@", "password in a URL"),
    (r"xai-[A-Za-z0-9]{20,}", "xAI key"),
    (r"pplx-[A-Za-z0-9]{20,}", "Perplexity key"),
    (_NO_WORD_BEFORE + r"(r8_[A-Za-z0-9]{20,})", "Replicate token"),
    (r"ya29\.[\w.-]{19,}[\w-]", "Google access token"),
    (r"npm_[A-Za-z0-9]{36}", "npm token"),
    (r"AIza[\w-]{35}", "Google API key"),
    (r"xox[abeprs]-[A-Za-z0-9-]{20,}", "Slack token"),
    (r"[0-9a-f]{0,10}msh[0-9a-f]{10,20}p1?[0-9a-f]{4,8}jsn[0-9a-f]{8,16}", "RapidAPI key"),
    (r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}", "JSON web token"),
    (
        r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----"
        r"(?:[\w+/=\s:,>#]|\\+[nrt/]|-\w){20,}(?:-----END [A-Z ]+-----)?",
        "private key",
    ),
    (rf"(?i)(?:bearer|authorization{_GAP}(?:basic|token|api-?key|key))(?: +|%20)({_TOKEN})", _NAMED),
    (rf"(?i)(?:{_NAME_OF_A_KEY}|authorization|[?&](?:key|sig|appid)|cookie{_GAP}[\w.-]+){_GAP}({_TOKEN})", _NAMED),
    (rf"(?i)(?:password|passwd){_QUOTE} ?[:=] ?{_QUOTE}([\w!#$%*+@^~-]{{8,}})", _PASSWORD),
    (r"""curl\b[^\n]{0,200} (?:-u|--user) +['"]?[\w.@-]+:([^\s'"]{8,})""", _PASSWORD),
]
_NAMES_A_SECRET = re.compile(
    rf"(?!.*(?:(?:max|min|num|total|prompt|completion|input|output)\w*tokens|tokeni[sz]|token[_-]?type))"
    rf".*(?:{_NAME_OF_A_KEY}|pass(?:w(?:or)?d|phrase|code)|credential|cookie|authorization|bearer|session[_-]?id"
    r"|(?<![a-z])(?:pwd|pass|pin|otp|jwt|auth)$)",
    re.IGNORECASE,
)
_WORD_IN_A_NAME = re.compile(rb"(?:[A-Z]?[a-z]+|[A-Z]+)\d{0,4}|(?:[A-Z]?[a-z]{2,}+)++\d?")
_PLACEHOLDER = re.compile(rb"(?i)pass(word)?|pwd|secret|redacted|x+|<.*>|\{.*\}|(your|my)[_-]?pass\w*")


def key_spans(text: str) -> Iterator[TextRange]:
    any_key, patterns = _compiled()
    plain = text.encode("ascii", "replace")  # A byte for each character, so that places agree.
    if not any_key.search(plain):
        return
    for pattern, kind in patterns:
        for match in pattern.finditer(plain):
            # A group that follows other text is the secret itself. One at the start only lists prefixes.
            start, end = match.span(1 if pattern.groups and match.start(1) > match.start() else 0)
            if _is_plausible(plain[start:end], kind):
                yield start, end, kind


def names_a_secret(field: str) -> bool:
    """Whether a parameter of this name takes a key, a password or the like."""
    return _NAMES_A_SECRET.match(field[:200]) is not None


def _looks_drawn_at_random(token: bytes) -> bool:
    """As opposed to YOUR_API_KEY_1, to the next word of a sentence, or to a coin's address."""
    drawn = b"".join(part for part in re.findall(rb"[A-Za-z0-9]+", token) if not _WORD_IN_A_NAME.fullmatch(part[:60]))
    return len(drawn) >= 10 and len(set(drawn)) > 4 and not token.startswith(b"0x")


def _is_plausible(key: bytes, kind: str) -> bool:
    if kind == _NAMED:
        return _looks_drawn_at_random(key)
    if kind == _PASSWORD and not re.search(rb"\d", key):
        return False
    if key.startswith(b"sk-"):
        return len(key) > 32 and re.search(rb"\d", key) is not None
    if key.startswith(b"-----"):
        return re.search(rb"[A-Za-z0-9+/]{20}", key) is not None
    return not _PLACEHOLDER.fullmatch(key)


@cache
def _compiled() -> tuple[Any, list[tuple[Any, str]]]:
    import re2

    shapes = [*_OURS, *_of_detect_secrets()]
    options = re2.Options()
    options.max_mem = 2**26  # Out of memory, RE2 falls back to a slower engine.
    any_key = re2.compile("|".join(f"(?:{shape})" for shape, _ in shapes).encode(), options)
    return any_key, [(re2.compile(shape.encode()), kind) for shape, kind in shapes]


def _of_detect_secrets() -> Iterator[tuple[str, str]]:
    """Only its patterns are used. Its detectors can also try a key against the service, which we never do."""
    for path, kind in _DETECTORS.items():
        module, name = path.split(".")
        for pattern in getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), name).denylist:
            flags = "(?i)" if pattern.flags & re.IGNORECASE else ""
            # RE2 neither looks ahead nor counts past 1,000.
            yield flags + re.sub(r"\(\?!\\w\)|(?<=,)\d{4,}(?=\})", "", pattern.pattern), kind
