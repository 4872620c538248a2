"""Bounded retries of HTTP calls, for the Hub and for language-model endpoints."""

import json
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from typing import TypeVar

import httpx2
import tenacity
from huggingface_hub.utils import parse_ratelimit_headers  # type: ignore[attr-defined]

from toolret_beir.core.progress import log

ATTEMPTS = 5
FIRST_WAIT = 1.0
LONGEST_WAIT = 300.0
"""If a server asks for longer, the call fails at once, since retrying sooner would not honour the request."""

Result = TypeVar("Result")


def retried(call: Callable[[], Result]) -> Result:
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_transient),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=_wait,
        before_sleep=lambda state: log.warning("A request failed. Trying again in %.0f s.", state.upcoming_sleep),
        reraise=True,
    )
    return retrying(call)


def is_transient(error: BaseException) -> bool:
    """Whether the same request may succeed later."""
    cause, status = http_cause(error), status_of(error)
    if status is None:
        # The Hub client may parse a reply before it looks at the status, and so hide a gateway's error page.
        return isinstance(cause, httpx2.TransportError) or isinstance(error, json.JSONDecodeError)
    return (status in (408, 429) or status >= 500) and _requested_wait(error) <= LONGEST_WAIT


def status_of(error: BaseException) -> int | None:
    response = getattr(http_cause(error), "response", None)
    return None if response is None else int(response.status_code)


def http_cause(error: BaseException | None) -> BaseException | None:
    """The Hub client wraps some HTTP errors in others."""
    while error is not None and not isinstance(error, httpx2.HTTPError):
        error = error.__cause__
    return error


def _requested_wait(error: BaseException | None) -> float:
    response = getattr(http_cause(error), "response", None)
    if response is None:
        return 0.0
    # The Hub sends this header with every reply. It means a wait only when the limit is reached.
    if response.status_code == 429 and (limit := parse_ratelimit_headers(response.headers)):
        return float(limit.reset_in_seconds)
    value = response.headers.get("Retry-After", "")
    try:
        return float(value)
    except ValueError:
        try:
            return parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return 0.0


def _wait(state: tenacity.RetryCallState) -> float:
    backoff = FIRST_WAIT * float(2 ** (state.attempt_number - 1))
    return max(backoff, _requested_wait(state.outcome.exception() if state.outcome else None))
