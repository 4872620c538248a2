"""Reading dataset repos from the Hub."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, errors, parse_hf_uri

from toolret_beir.core.errors import ToolretError, UsageError, first_line
from toolret_beir.hub.downloads import download_dataset_files


@dataclass(frozen=True)
class HubRepo:
    id: str
    commit: str
    inside: str
    """The folder or file within the repo, if only that is wanted."""
    files: list[str]
    license: str | None
    gated: bool

    @classmethod
    def open(cls, address: str, revision: str | None = None) -> "HubRepo":
        """Look up `hf://datasets/USER/NAME[@REVISION][/PATH]`."""
        repo_id, own_revision, inside = _parse_address(address)
        with _explained(repo_id):
            info = HfApi().dataset_info(repo_id, revision=revision or own_revision, timeout=60)
        names = [sibling.rfilename for sibling in info.siblings or []]
        declared = info.card_data.get("license") if info.card_data else None
        return cls(
            repo_id,
            str(info.sha),
            inside,
            [name for name in names if not inside or name == inside or name.startswith(inside + "/")],
            ", ".join(declared) if isinstance(declared, list) else declared,
            bool(info.gated),
        )

    def download(self, names: list[str]) -> Path:
        """Fetch files into the Hub cache, and return the folder that they lie under."""
        with _explained(self.id):
            return download_dataset_files(self.id, self.commit, names)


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
            f"Could not fetch {repo_id} ({first_line(error)}). Check the connection, or name a local copy."
        ) from None
