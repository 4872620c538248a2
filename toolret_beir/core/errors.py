"""The errors that a user can act on, and the checks that raise them."""

import importlib.util
from collections.abc import Collection


class ToolretError(Exception):
    """A failure whose message names the cause and the remedy. The command exits with 1."""


class UsageError(ToolretError):
    """A `ToolretError` for a wrong call, such as an option out of range. The command exits with 2."""


def check_choice(flag: str, value: object, choices: Collection[str], unlisted: Collection[str] = ()) -> None:
    if value not in choices and value not in unlisted:
        raise UsageError(f"{flag} cannot be {value!r}. Choose one of: {', '.join(choices)}.")


def require_extra(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise ToolretError(f"This needs {module}. In a clone of toolret-beir, run: pip install '.[{extra}]'")


def first_line(error: BaseException) -> str:
    """The gist of a library's error, which often runs to a page."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)[:300]
