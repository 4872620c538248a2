"""Which replies can stand as an instruction or a query."""

import re

from toolret_beir.core.literals import structure_of
from toolret_beir.core.records import Tool
from toolret_beir.dataset.compact import split_words, tool_names
from toolret_beir.models.cached_writer import NoUsableReply
from toolret_beir.models.writers import Reply

_DECLINES = re.compile(r"\bI( can['’]?(no)?t|( am|['’]m) (unable|not able) to) (help|assist|comply) with\b")


def usable_text(reply: Reply, tools: list[Tool], earlier: list[str]) -> str:
    text = reply.answer
    if text.count('"') == 2 and text[0] == text[-1] == '"':
        text = text[1:-1].strip()
    if reply.cut_off or "<think>" in text:
        raise NoUsableReply("the reply was cut off; raise --max-tokens")
    if not any(map(str.isalnum, text)):
        raise NoUsableReply("the reply was empty")
    if _DECLINES.search(text):
        raise NoUsableReply("the model declined")
    for name in (name for tool in tools for name in (*tool_names(structure_of(tool.text)), tool.id)):
        if gives_away(text, name):
            raise NoUsableReply(f"the reply named the tool {name}")
    if text in earlier:
        raise NoUsableReply("the reply repeated an earlier one")
    return text


def gives_away(text: str, name: str) -> bool:
    """Whether the text uses a tool's identifier. A name that is also plain words counts only when used as a name."""
    escaped = re.escape(name)
    if " " not in name and split_words(name) != name:
        return re.search(rf"(?<![A-Za-z0-9]){escaped}(?![A-Za-z0-9])", text, re.IGNORECASE) is not None
    quoted = re.search(rf"[`'\"“‘]{escaped}[`'\"”’]|\b{escaped}\(", text, re.IGNORECASE)
    is_title_case = " " in name and name != name.capitalize() and not name.islower()
    return bool(quoted) or (is_title_case and name in text)
