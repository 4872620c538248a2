"""Saying why a call to the Hub failed."""

import json

from huggingface_hub import get_token

from toolret_beir.core.errors import first_line
from toolret_beir.core.retrying import http_cause, status_of
from toolret_beir.core.wording import clipped

WITHOUT_XET = "if a proxy or a firewall is in the way, set HF_HUB_DISABLE_XET=1"
"""For a `RuntimeError`, which is all that the client's Xet transfers raise, whatever went wrong."""


def cause_of(error: BaseException) -> str:
    """The status and the Hub's own words, or else the client's. Never the token."""
    status, said = status_of(error), getattr(http_cause(error), "server_message", None)
    cause = first_line(error) if status is None else f"HTTP {status}: {said}" if said else f"HTTP {status}"
    if isinstance(error, json.JSONDecodeError):
        cause = f"the reply was not the Hub's: {error.doc}"
    return clipped(" ".join(cause.replace(get_token() or "\0", "...").split()), 400)
