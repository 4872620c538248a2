"""The `build` function."""

from pathlib import Path

from toolret_beir.commands.build.options import BuildOptions
from toolret_beir.commands.build.recipes import DEMO, read_recipe
from toolret_beir.commands.build.result import BuildResult
from toolret_beir.commands.convert.run import convert
from toolret_beir.commands.export.run import export
from toolret_beir.commands.instruct.run import instruct
from toolret_beir.commands.mine_negatives.result import MineResult
from toolret_beir.commands.mine_negatives.run import mine_negatives
from toolret_beir.commands.push.run import push
from toolret_beir.converters.opening import open_dataset
from toolret_beir.core.errors import UsageError
from toolret_beir.core.options import takes
from toolret_beir.dataset.storage import read_negatives
from toolret_beir.hub.names import check_repo_name
from toolret_beir.pages.samples import Sample, sample_queries, telling_sample


@takes(BuildOptions)
def build(options: BuildOptions) -> BuildResult:
    """Run the steps of a TOML recipe, or of the packaged `demo`.

    Returns:
        The result of each step that ran.

    Raises:
        UsageError: The recipe is wrong. All of it is checked before any step runs.
        ToolretError: There is no such recipe, or a step fails.
    """
    path = DEMO if options.recipe == "demo" and not Path("demo").is_file() else Path(options.recipe)
    recipe = read_recipe(path, options.source_paths())
    steps = recipe.steps
    publishing = steps.get("push", {})
    if options.repo:
        publishing["repo"] = options.repo
    if options.push:
        if "repo" not in publishing:
            raise UsageError(f"{path} has no [push] table. Add one, or pass --repo USER/NAME.")
        check_repo_name(publishing["repo"])

    planned_out = steps["convert"].pop("out", Path("data", path.stem))
    folder = Path(options.out or planned_out)
    converted = convert(recipe.sources, folder, **steps["convert"])
    instructed = instruct(folder, **steps["instruct"]) if "instruct" in steps else None
    mined = mine_negatives(folder, **steps["mine-negatives"]) if "mine-negatives" in steps else None
    exported = export(folder, **steps["export"]) if "export" in steps else None
    pushed = push(folder, **publishing) if options.push else None
    return BuildResult(str(folder), _example(folder, mined), converted, instructed, mined, exported, pushed)


def _example(folder: Path, mined: MineResult | None) -> Sample | None:
    dataset = open_dataset(folder)
    if mined is None or mined.dry_run:
        return next(iter(sample_queries(dataset, {}, 1)), None)
    rows = ((split, row) for split in mined.splits for row in read_negatives(dataset, mined.set, split))
    return telling_sample(dataset, rows)
