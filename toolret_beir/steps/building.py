"""The `build` function."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from toolret_beir.converters.opening import open_dataset
from toolret_beir.core.errors import UsageError
from toolret_beir.core.records import parse_pairs
from toolret_beir.dataset.storage import read_negatives
from toolret_beir.inspection.samples import Sample, sample_queries
from toolret_beir.steps.converting import ConvertResult
from toolret_beir.steps.exporting import ExportResult
from toolret_beir.steps.instructing import InstructResult
from toolret_beir.steps.mining import MineResult
from toolret_beir.steps.pushing import PushResult, check_repo_name
from toolret_beir.steps.recipes import DEMO, STEPS, read_recipe
from toolret_beir.support.files import StrPath


@dataclass(frozen=True)
class BuildResult:
    out: str
    example: Sample | None
    convert: ConvertResult
    instruct: InstructResult | None = None
    mine_negatives: MineResult | None = None
    export: ExportResult | None = None
    push: PushResult | None = None


def build(
    recipe: StrPath,
    out: StrPath | None = None,
    *,
    source: Mapping[str, StrPath] | Sequence[str] = (),
    push: bool = False,
    repo: str | None = None,
) -> BuildResult:
    """Run the steps of a TOML recipe, or of the packaged `demo`. Its `[push]` table runs only if `push` is true.

    `source` points sources of the recipe, by name, at local files. `repo` stands in for the recipe's own.
    """
    path = DEMO if recipe == "demo" and not Path(recipe).is_file() else Path(recipe)
    given = source if isinstance(source, Mapping) else parse_pairs("--source", source, "toolace=data.json")
    plan = read_recipe(path, {name: os.fspath(place) for name, place in given.items()})
    publishing = plan.steps.pop("push", {}) | ({"repo": repo} if repo else {})
    if repo and not push:
        raise UsageError("--repo says where to push. Add --push, or leave it out.")
    if push:
        if "repo" not in publishing:
            raise UsageError(f"{path} has no [push] table. Add one, or pass --repo USER/NAME.")
        check_repo_name(publishing["repo"])
        plan.steps["push"] = publishing

    planned_out = plan.steps["convert"].pop("out", Path("data", path.stem))
    folder = Path(out or planned_out)
    results = {}
    for name, options in plan.steps.items():
        arguments = (plan.sources, folder) if name == "convert" else (folder,)
        results[name.replace("-", "_")] = STEPS[name][0](*arguments, **options)
    return BuildResult(str(folder), _example(folder, results.get("mine_negatives")), **results)


def _example(folder: Path, mined: MineResult | None) -> Sample | None:
    dataset = open_dataset(folder)
    rows = (row for split in mined.splits for row in read_negatives(dataset, mined.set, split)) if mined else ()
    return next(iter(sample_queries(dataset, {row.query_id: row for row in rows}, 1)), None)
