"""Names and addresses on the Hub. The client is imported late, because it is slow to load."""

from toolret_beir.core.errors import UsageError

HUB_PREFIX = "hf://datasets/"


def is_repo_id(name: str) -> bool:
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    try:
        validate_repo_id(name)
    except HFValidationError:
        return False
    return True


def check_repo_name(repo: str) -> None:
    if "/" not in repo or not repo.isascii() or not is_repo_id(repo):
        raise UsageError(f"{repo!r} is not a repo name. Write USER/NAME, with letters, digits, '-', '_' and '.'.")
