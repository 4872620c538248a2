"""Fetching the files of models and datasets into the Hub client's cache."""

import glob
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import tqdm

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.retrying import retried
from toolret_beir.hub.failures import cause_of

_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*", "*.onnx", "*.h5", "*.ot", "*.msgpack", "*.gguf", "*.tflite"]
_LEFT_FROM_TRAINING = ["runs/*", "checkpoint-*/*", "original/*", "optimizer.pt", "scheduler.pt", "rng_state*.pth"]
_UNNEEDED = [*_OTHER_RUNTIMES, *_LEFT_FROM_TRAINING, "*.png", "*.jpg", "*.jpeg", "*.gif", "*.webp", "*.pdf"]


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
    try:
        return _snapshot(name, revision=revision, ignore_patterns=ignored)
    except (httpx2.HTTPError, OSError, ValueError) as error:
        with suppress(OSError, ValueError):
            return _snapshot(name, revision=revision, ignore_patterns=ignored, local_files_only=True)
        raise ToolretError(
            f"{name} is not a folder here, and could not be fetched from the Hub ({cause_of(error)}). "
            "Check the name and the connection; for a gated or private model, set HF_TOKEN."
        ) from None


def _snapshot(repo_id: str, **options: Any) -> Path:
    return Path(retried(lambda: snapshot_download(repo_id, tqdm_class=_BarForBytes, **options)))
