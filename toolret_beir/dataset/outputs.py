"""Which file a command may write its output to."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from toolret_beir.core.errors import UsageError
from toolret_beir.core.files import StrPath, file_sha256, refuse_folder
from toolret_beir.dataset.manifest import Manifest
from toolret_beir.dataset.storage import CORPUS, DROPPED, HELD_OUT, MODEL_WRITTEN, PUBLISHED_FILE

Recogniser = Callable[[Path], bool]
"""Tells whether a file is what an earlier run of the command wrote."""


def starts_like(pattern: bytes) -> Recogniser:
    def recognise(path: Path) -> bool:
        with path.open("rb") as file:
            return re.match(pattern, file.read(4096)) is not None

    return recognise


def check_output_file(
    output: StrPath, is_earlier_output: Recogniser, manifest: Manifest, inputs: Iterable[StrPath | None] = ()
) -> None:
    """Before any work is done, refuse to overwrite anything but an earlier output of the same kind."""
    refuse_folder(Path(output))
    path = Path(output).resolve()
    for folder in path.parents[:3]:
        name = path.relative_to(folder).as_posix()
        is_ours = PUBLISHED_FILE.fullmatch(name) or name in (DROPPED, MODEL_WRITTEN, HELD_OUT)
        if is_ours and (folder / CORPUS).is_file():
            raise UsageError(f"{path} is a file of the dataset {folder}. Choose another name.")
    if not Path(output).exists() or (path.is_file() and not path.stat().st_size):
        return
    if path.is_file() and _is_a_source(path, manifest, inputs):
        raise UsageError(f"{output} is a source of this data, and would be overwritten. Choose another name.")
    if not path.is_file() or not is_earlier_output(path):
        raise UsageError(f"{output} exists, and is no earlier output of this command. Choose another name, or move it.")


def _is_a_source(path: Path, manifest: Manifest, inputs: Iterable[StrPath | None]) -> bool:
    if any(path == Path(given).expanduser().resolve() for given in inputs if given is not None):
        return True
    return file_sha256(path) in {file.sha256 for source in manifest.sources for file in source.files}
