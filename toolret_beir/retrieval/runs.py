"""A first stage's ranked lists, and their TREC file."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from toolret_beir.core.errors import ToolretError
from toolret_beir.core.files import file_sha256, replacing, write_json
from toolret_beir.core.progress import log
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset

Found = dict[str, float]
"""A query's tools and their scores, best first."""


class RunSettings(msgspec.Struct, omit_defaults=True):
    """How a first stage was run. Of a run from elsewhere, only the name is known."""

    retriever: str
    view: str | None = None
    model: dict[str, Any] | None = None
    tokenizer: str | None = None
    fusion: str | None = None
    bm25_weight: float | None = None
    examples: int | None = None
    """How many example requests the tools had."""
    instruction: bool | None = None
    depth: int | None = None
    protocol: str | msgspec.UnsetType | None = msgspec.UNSET


@dataclass
class Run:
    scores: dict[str, dict[str, float]]
    settings: RunSettings

    def found(self, query_id: str) -> Found:
        """Ties go to the greater id, as in trec_eval, so that published scores reproduce."""
        scores = self.scores.get(query_id, {})
        return dict(sorted(scores.items(), key=lambda pair: (pair[1], pair[0]), reverse=True))


class _Sidecar(msgspec.Struct):
    sha256: str
    dataset: str
    queries: list[str]
    settings: RunSettings


def write_run(run: Run, path: Path, dataset: Dataset) -> None:
    if spaced := next((i for query, tools in run.scores.items() for i in (query, *tools) if i.split() != [i]), None):
        raise ToolretError(f"A TREC file cannot hold the id {spaced!r}. Convert the dataset first, which repairs ids.")
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        for query_id in run.scores:
            for rank, (tool_id, score) in enumerate(run.found(query_id).items(), 1):
                file.write(f"{query_id} Q0 {tool_id} {rank} {score!r} toolret-beir\n")
    write_json(_sidecar(path), _Sidecar(file_sha256(path), dataset.fingerprint(), list(run.scores), run.settings))


def read_run(path: Path, dataset: Dataset, query_ids: list[str]) -> Run:
    if not path.is_file():
        raise ToolretError(f"--run {path} is not a file. To save a run for later, pass --save-run.")
    run = Run({}, RunSettings(path.name))
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                _add_line(run, line, f"{path}, line {number}", dataset)
    if (sidecar := _read_sidecar(path)) is not None:
        if sidecar.dataset != dataset.fingerprint():
            raise ToolretError(f"{path} was made from other data. Evaluate without --run, and save a new one.")
        if not set(query_ids) <= set(sidecar.queries):
            raise ToolretError(
                f"{path} was made for other queries. Pass the --split and --sample that it was made with."
            )
        run.settings = sidecar.settings
    elif absent := sum(query_id not in run.scores for query_id in query_ids):
        if absent == len(query_ids):
            raise ToolretError(f"{path} has none of this split's queries. Check --split, and the ids in the run.")
        log.warning("%s has no hits for %s of %d, which scores zero.", path, counted(absent, "query"), len(query_ids))
    return run


def _add_line(run: Run, line: str, place: str, dataset: Dataset) -> None:
    try:
        query_id, _, tool_id, _, score, _ = line.split()
        if not math.isfinite(float(score)):
            raise ValueError(score)
    except ValueError:
        raise ToolretError(
            f"{place} is not `query Q0 tool rank score tag` with a finite score. Fix the line."
        ) from None
    if tool_id not in dataset.tools:
        raise ToolretError(f"{place} names the tool {tool_id}, which the dataset lacks. Use the run's own dataset.")
    scores = run.scores.setdefault(query_id, {})
    if tool_id in scores:
        raise ToolretError(f"{place} ranks {tool_id} a second time for {query_id}. Remove one of the lines.")
    scores[tool_id] = float(score)


def _sidecar(path: Path) -> Path:
    return path.with_name(path.name + ".settings.json")


def _read_sidecar(path: Path) -> _Sidecar | None:
    """The settings that were saved with this very file."""
    try:
        sidecar = msgspec.json.decode(_sidecar(path).read_bytes(), type=_Sidecar)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    return sidecar if sidecar.sha256 == file_sha256(path) else None
