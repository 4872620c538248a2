"""One route of an OpenAI-compatible server. The key goes into a header, and nowhere else."""

import os
import re
from pathlib import Path
from typing import Any

import msgspec

from toolret_beir.core.errors import ToolretError, UsageError, first_line
from toolret_beir.models.options import EndpointOptions

_SECONDS_FOR_A_REPLY = 120.0
# Some servers, such as llama.cpp, report a text that is too long as a fault of their own.
_TOO_LONG = re.compile(r"too (large|long)|context (length|size)")


class Refused(Exception):
    """This one request was refused; others may succeed."""

    def __init__(self, message: str, reply: str = "") -> None:
        super().__init__(message)
        self._reply = reply

    def mentions(self, parameter: str) -> bool:
        return parameter in self._reply


def served_name(model: str) -> str:
    """Some servers know a model by its path, which has no place in a published manifest."""
    return Path(model).name if Path(model).is_absolute() else model


def shown_url(options: EndpointOptions, route: str) -> str:
    """Without the parts that may hold a key."""
    return str(_url(options, route).copy_with(userinfo=b"", query=None))


def _url(options: EndpointOptions, route: str) -> Any:
    import httpx2

    base = httpx2.URL(str(options.endpoint))
    return base.copy_with(path=f"{base.path.rstrip('/').removesuffix(f'/{route}')}/{route}")


class _Outcome(msgspec.Struct):
    error: Any = None
    choices: "list[_Outcome] | None" = None


def _true_status(status: int, body: bytes) -> int:
    """OpenRouter answers 200 before its provider has, and reports a failure of that one in the body."""
    try:
        outcome = msgspec.json.decode(body, type=_Outcome)
    except (ValueError, RecursionError):
        return status
    error = next(filter(None, (part.error for part in (outcome, *(outcome.choices or ())))), None)
    if status != 200 or error is None:
        return status
    code = error.get("code") if isinstance(error, dict) else None
    return code if isinstance(code, int) and 400 <= code < 600 else 502


class Endpoint:
    def __init__(self, options: EndpointOptions, route: str) -> None:
        import httpx2

        self._url, self.shown_url = _url(options, route), shown_url(options, route)
        self._key_variable, self._key = options.api_key_env, os.environ.get(options.api_key_env, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"{self._key_variable} holds characters that no key has. Set it again.")
        headers = {"Authorization": f"Bearer {self._key}"}
        if "api-version" in self._url.params:  # Azure takes a key only in a header of its own.
            headers["api-key"] = self._key
        self._client = httpx2.Client(
            headers=headers if self._key else {},
            timeout=_SECONDS_FOR_A_REPLY,
            limits=httpx2.Limits(max_connections=options.concurrency),
        )

    def close(self) -> None:
        self._client.close()

    def post(self, request: dict[str, Any]) -> bytes:
        """The reply's body, after any retries. Raises `Refused`, or `ToolretError` if no request would succeed."""
        import httpx2

        from toolret_beir.core.retrying import retried

        try:
            return retried(lambda: self._post_once(request))
        except httpx2.HTTPStatusError as error:
            status, said = error.response.status_code, self._quoted(error.response.text)
            by_status = dict.fromkeys((401, 403), f"Check the key in {self._key_variable}")
            by_status[429] = "It limits your requests: wait, or lower --concurrency"
            advice = by_status.get(status, "Check --endpoint and the model's name")
            raise ToolretError(f"{self.shown_url} answered HTTP {status} ({said}). {advice}, then run again.") from None
        except httpx2.HTTPError as error:
            said = self._quoted(first_line(error))
            raise ToolretError(f"{self.shown_url} did not answer ({said}). Check --endpoint.") from None

    def _post_once(self, request: dict[str, Any]) -> bytes:
        response = self._client.post(self._url, json=request)
        status = response.status_code = _true_status(response.status_code, response.content)
        if status in (400, 413, 422) or (status == 500 and _TOO_LONG.search(response.text)):
            raise Refused(f"HTTP {status}: {self._quoted(response.text)}", response.text)
        if status == 429 and "insufficient_quota" in response.text:
            said = self._quoted(response.text)
            raise ToolretError(f"{self.shown_url} says that the quota is used up ({said}). Add credit, then run again.")
        return response.raise_for_status().content

    def _quoted(self, text: str) -> str:
        return " ".join((text.replace(self._key, "...") if self._key else text).split())[:200]
