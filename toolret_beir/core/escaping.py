"""Users' text as a cell of a table, where it must stay text."""

import re

_MARKUP = re.compile(r"[\\`*\[\]<>|&#~$!{}@]|:(?=//)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])")


def markdown_text(text: str) -> str:
    """One line in which Markdown and HTML see only letters."""
    return _MARKUP.sub(lambda match: f"&#{ord(match[0])};", " ".join(text.split()))


def spreadsheet_text(text: str) -> str:
    """A CSV cell that a spreadsheet does not run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
