"""A dataset repo on the Hub: each call retried within bounds, each failure explained."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import httpx2
from huggingface_hub import HfApi, RepoFile, errors, get_token

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.retrying import retried, status_of
from toolret_beir.hub.failures import WITHOUT_XET, cause_of

Result = TypeVar("Result")

_ADVICE = {
    400: "Nothing was written. Change what the Hub objects to, then push again",
    401: "The Hub refused the token. Run `hf auth login`, or set HF_TOKEN to a valid token",
    403: "If it is the token that may not write here, use one with write access, or push with --create-pr",
    412: "Someone else committed during the push, so nothing was written. Look at their change, then push again",
    413: "The Hub found the card or a file too large, so nothing was written. Shorten your part of the card",
    429: "The Hub is limiting your requests. Wait a few minutes, then push again",
}
_TRY_AGAIN = "Push again: the repo holds the old dataset or the new one, whole, and no second commit will be made"


@dataclass(frozen=True)
class Head:
    commit: str
    private: bool


class Remote:
    def __init__(self, repo_id: str) -> None:
        self.repo_id = repo_id
        self.api = HfApi()
        self.where: dict[str, Any] = {"repo_id": repo_id, "repo_type": "dataset"}

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (httpx2.HTTPError, OSError, RuntimeError, ValueError) as error:
            cause, advice = cause_of(error), _ADVICE.get(status_of(error) or 0, _TRY_AGAIN)
            advice += f"; {WITHOUT_XET}" if isinstance(error, RuntimeError) else ""
            raise ToolretError(f"The push to {self.repo_id} failed ({cause}). {advice}.") from None

    def check_token(self) -> None:
        if not get_token():
            raise ToolretError("There is no Hub token. Run `hf auth login` or set HF_TOKEN; or try --dry-run.")
        account = retried(self._account)
        if ((account.get("auth") or {}).get("accessToken") or {}).get("role") == "read":
            raise ToolretError("The Hub token can only read. Use one with write access.")

    def _account(self) -> dict[str, Any]:
        try:
            return self.api.whoami()
        except errors.HfHubHTTPError as error:
            # Some mirrors lack this route, and the Hub limits it hardest. The commit then checks the token.
            if status_of(error) in (404, 429):
                return {}
            raise

    def head(self, revision: str | None = None) -> Head | None:
        """The state of a branch or tag, or None if it or the repo does not exist."""
        info = _if_found(lambda: self.api.repo_info(**self.where, revision=revision, timeout=60))
        return None if info is None else Head(str(info.sha), bool(info.private))

    def open_pull_requests(self, title: str) -> list[str]:
        """The revisions of open pull requests with this title."""
        wanted: dict[str, Any] = self.where | {"discussion_type": "pull_request", "discussion_status": "open"}
        found = _if_found(lambda: list(self.api.get_repo_discussions(**wanted)))
        return [f"refs/pr/{request.num}" for request in found or () if request.title == title]

    def files(self, commit: str) -> dict[str, RepoFile]:
        entries = retried(lambda: list(self.api.list_repo_tree(**self.where, revision=commit, recursive=True)))
        return {entry.path: entry for entry in entries if isinstance(entry, RepoFile)}

    def read(self, path: str, commit: str) -> bytes:
        with tempfile.TemporaryDirectory() as cache:
            wanted: dict[str, Any] = self.where | {"filename": path, "revision": commit, "cache_dir": cache}
            return Path(retried(lambda: self.api.hf_hub_download(**wanted))).read_bytes()


def _if_found(call: Callable[[], Result]) -> Result | None:
    try:
        return retried(call)
    except errors.HfHubHTTPError as error:
        # The Hub may answer 401 for a repo that does not exist.
        if status_of(error) == 404 or isinstance(error, errors.RepositoryNotFoundError):
            return None
        raise


def same_content(local: Path, remote: RepoFile | None) -> bool:
    if remote is None or remote.size != local.stat().st_size:
        return False
    # The Hub names a large file by its SHA-256, and a small one by its git blob id.
    hasher = hashlib.sha256() if remote.lfs else hashlib.sha1(b"blob %d\0" % remote.size, usedforsecurity=False)
    with local.open("rb") as file:
        found = hashlib.file_digest(file, lambda: hasher).hexdigest()
    return found == (remote.lfs.sha256 if remote.lfs else remote.blob_id)
