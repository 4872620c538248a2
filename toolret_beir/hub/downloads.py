"""Fetching the files of models and datasets into the Hub client's cache."""

import glob
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import HfApi, errors, get_cached_repo_tree, snapshot_download
from huggingface_hub.utils.tqdm import tqdm

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.progress import log
from toolret_beir.core.retrying import retried
from toolret_beir.hub.failures import WITHOUT_XET, cause_of

_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*", "*.onnx", "*.h5", "*.ot", "*.msgpack", "*.gguf", "*.tflite"]
_LEFT_FROM_TRAINING = ["runs/*", "checkpoint-*/*", "original/*", "optimizer.pt", "scheduler.pt", "rng_state*.pth"]
_UNNEEDED = [*_OTHER_RUNTIMES, *_LEFT_FROM_TRAINING, "*.png", "*.jpg", "*.jpeg", "*.gif", "*.webp", "*.pdf"]
_NEEDED = (
    ("config*.json",),
    ("*.safetensors", "pytorch_model*.bin"),
    ("tokenizer.*", "vocab.*", "*.model", "*.tiktoken"),
)


class _BarForBytes(tqdm):
    """Drawn only once there are bytes to fetch. The client's own bars also flash by for files that are cached."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"leave": False})  # type: ignore[no-untyped-call]

    def display(self, msg: str | None = None, pos: int | None = None) -> Any:
        return self.unit == "B" and self.total and super().display(msg, pos)


def download_dataset_files(repo_id: str, commit: str, names: list[str]) -> Path:
    """Returns the folder that the files lie under."""
    return _snapshot(repo_id, repo_type="dataset", revision=commit, allow_patterns=list(map(glob.escape, names)))


def download_model(name: str, revision: str | None) -> Path:
    """Returns the model's folder. Its weights come in one format only: safetensors, if it has them."""
    folder = _model_snapshot(name, revision, [*_UNNEEDED, "pytorch_model*.bin"])
    return folder if any(folder.glob("*.safetensors")) else _model_snapshot(name, revision, _UNNEEDED)


def _model_snapshot(name: str, revision: str | None, ignored: list[str]) -> Path:
    wanted: dict[str, Any] = {"revision": revision, "ignore_patterns": ignored}
    try:
        folder = _snapshot(name, **wanted)
        if not _was_listed(name, folder):
            # The client fell back on its cache, unchecked, and kept the failure to itself. Asking again shows it.
            HfApi().model_info(name, revision=revision)
            next(iter(HfApi().list_repo_tree(name, revision=revision)))
            folder = _snapshot(name, **wanted)
    except (httpx2.HTTPError, OSError, ValueError) as error:
        with suppress(OSError, ValueError):
            folder = _snapshot(name, **wanted, local_files_only=True)
            if _was_listed(name, folder) or _seems_whole(folder):
                if not isinstance(error, errors.OfflineModeIsEnabled):
                    log.warning("%s is used as it was cached, since the Hub failed (%s).", name, cause_of(error))
                return folder
        raise ToolretError(
            f"{name} is not a folder here, and could not be fetched from the Hub ({cause_of(error)}). "
            "Check the name and the connection; for a gated or private model, set HF_TOKEN."
        ) from None
    return folder


def _was_listed(name: str, folder: Path) -> bool:
    """With the list of a commit's files, the client checks that a cached folder is whole."""
    try:
        return bool(get_cached_repo_tree(name, revision=folder.name))
    except errors.CachedRepoTreeNotFoundError:
        return False


def _seems_whole(folder: Path) -> bool:
    """Other libraries cache a model file by file, with no list."""
    return all(any(found for pattern in kind for found in folder.rglob(pattern)) for kind in _NEEDED)


def _snapshot(repo_id: str, **options: Any) -> Path:
    try:
        return Path(retried(lambda: snapshot_download(repo_id, tqdm_class=_BarForBytes, **options)))
    except RuntimeError as error:
        raise ToolretError(f"Could not download {repo_id} ({cause_of(error)}). Run again; {WITHOUT_XET}.") from None
