"""Reading dataset repos from the Hub."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, cached_assets_path, constants, errors, parse_hf_uri

from toolret_beir.core.errors import ToolretError, UsageError
from toolret_beir.core.files import digest, read_own_json, write_json
from toolret_beir.core.progress import log
from toolret_beir.core.retrying import retried
from toolret_beir.hub.downloads import download_dataset_files
from toolret_beir.hub.failures import cause_of


@dataclass(frozen=True)
class HubRepo:
    id: str
    commit: str
    files: dict[str, str]
    """Each file's path, and a name that is the same for files with the same content."""
    license: str | None
    gated: bool
    inside: str = ""
    """The folder or file within the repo, if only that is wanted."""

    @classmethod
    def open(cls, address: str, revision: str | None = None) -> "HubRepo":
        """Look up `hf://datasets/USER/NAME[@REVISION][/PATH]`."""
        repo_id, own_revision, inside = _parse_address(address)
        with _explained(repo_id):
            repo = retried(lambda: _look_up(repo_id, revision or own_revision or "main"))
        wanted = {
            name: blob for name, blob in repo.files.items() if f"/{name}/".startswith(f"/{inside}/") or not inside
        }
        return replace(repo, files=wanted, inside=inside)

    def download(self, names: list[str]) -> Path:
        """Fetch files into the Hub cache, and return the folder that they lie under."""
        with _explained(self.id):
            return download_dataset_files(self.id, self.commit, names)


def _look_up(repo_id: str, revision: str) -> HubRepo:
    """The Hub's answer or, if it is out of reach, its last one. Its own cache holds no licence and no gate."""
    try:
        info = HfApi().dataset_info(repo_id, revision=revision, timeout=60, files_metadata=True)
    except (errors.OfflineModeIsEnabled, httpx2.ConnectError, httpx2.ConnectTimeout):
        if not (remembered := _last_answer(repo_id, revision)).is_file():
            raise
        repo = read_own_json(remembered, HubRepo, "Remove it, and run again with a connection.")
        if repo.commit != revision:
            log.warning("The Hub is out of reach, so %s is read as it was cached, at %s.", repo_id, repo.commit[:8])
        return repo
    files = {file.rfilename: file.blob_id or file.rfilename for file in info.siblings or []}
    declared = info.card_data.get("license") if info.card_data else None
    license = ", ".join(declared) if isinstance(declared, list) else declared
    repo = HubRepo(repo_id, str(info.sha), files, license, bool(info.gated))
    for name in {revision, repo.commit}:
        write_json(_last_answer(repo_id, name), repo)
    return repo


def _last_answer(repo_id: str, revision: str) -> Path:
    folder = cached_assets_path("toolret-beir", assets_dir=constants.HF_ASSETS_CACHE)
    return folder / f"{digest(constants.ENDPOINT, repo_id, revision)}.json"


def _parse_address(address: str) -> tuple[str, str | None, str]:
    with suppress(errors.HfUriError):
        uri = parse_hf_uri(address.rstrip("/"))
        if uri.type == "dataset":
            return uri.id, uri.revision, uri.path_in_repo
    raise UsageError(f"{address} is not a Hub address. Write hf://datasets/USER/NAME[@REVISION][/PATH].")


@contextmanager
def _explained(repo_id: str) -> Iterator[None]:
    try:
        yield
    except errors.GatedRepoError:
        raise ToolretError(
            f"{repo_id} is gated. Accept its terms at https://huggingface.co/datasets/{repo_id}, "
            "then run `hf auth login` or set HF_TOKEN."
        ) from None
    except errors.RepositoryNotFoundError:
        raise ToolretError(
            f"The Hub has no dataset {repo_id} that you can read. Check the name; for a private one, set HF_TOKEN."
        ) from None
    except errors.RevisionNotFoundError:
        raise ToolretError(f"{repo_id} has no such revision. Check the branch, tag or commit.") from None
    except (httpx2.HTTPError, OSError) as error:
        raise ToolretError(
            f"Could not fetch {repo_id} ({cause_of(error)}). Check the connection, or name a local copy."
        ) from None
