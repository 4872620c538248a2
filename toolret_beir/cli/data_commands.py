"""The commands that make, check and publish a dataset. Each passes its arguments to the function of its name."""

from typing import Annotated

from typer import Argument, Exit, Option

import toolret_beir
from toolret_beir.cli import options, reports
from toolret_beir.cli.running import call
from toolret_beir.converters.formats import FORMATS
from toolret_beir.dataset.splitting import DEFAULT_SPLITS
from toolret_beir.models.embedding import DEFAULT_MODEL
from toolret_beir.steps.exporting import FORMATS as EXPORT_FORMATS

View = Annotated[str, Option(help="How tools are written: raw, repr or compact.")]


def convert(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE...",
            help="Files, folders, hf://datasets/USER/NAME, or toolret, toolret-train, toolace, apigen.",
        ),
    ],
    out: Annotated[str, Option(metavar="DIR", help="The dataset folder to write.")],
    format: Annotated[str | None, Option(help=f"One of {', '.join(FORMATS)}. Default: detected.")] = None,
    splits: Annotated[str, Option(help="Shares for sources with no splits of their own.")] = DEFAULT_SPLITS,
    exclude: Annotated[
        list[str] | None, Option(metavar="DIR", help="Drop copies of this dataset's queries. Repeatable.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Stop at a bad row, rather than drop and log it.")] = False,
    context: Annotated[str, Option(help="turn, or history to give a query all earlier user turns.")] = "turn",
    column: Annotated[list[str] | None, Option(metavar="OURS=THEIRS", help="Rename a column. Repeatable.")] = None,
    tools: Annotated[list[str] | None, Option(metavar="FILE", help="A catalogue of tools. Repeatable.")] = None,
    license: Annotated[str | None, Option(help="The sources' licence, such as apache-2.0, for the card.")] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Keep N diverse queries, and the whole corpus.")] = None,
    sample_model: Annotated[str, Option(help="The embedding model for --sample.")] = DEFAULT_MODEL,
    cache_dir: options.CacheDir = None,
    as_json: options.AsJson = False,
) -> None:
    """Convert tool-use data to a BEIR dataset folder."""
    call(toolret_beir.convert, reports.converted, locals())


def push(
    directory: options.Directory,
    repo: Annotated[str, Argument(metavar="USER/NAME", help="The dataset repo on the Hub.")],
    private: Annotated[bool, Option("--private", help="Create the repo as private; refuse a public one.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check and lay out the files, but contact no host.")] = False,
    stage_dir: Annotated[str | None, Option(metavar="DIR", help="Keep the files that go up in this folder.")] = None,
    revision: Annotated[str | None, Option(help="The branch to commit to, created if need be. Default: main.")] = None,
    create_pr: Annotated[bool, Option("--create-pr", help="Open a pull request.")] = False,
    tag: Annotated[str | None, Option(help="Tag the commit.")] = None,
    set: options.Set = None,
    negatives: Annotated[bool, Option(help="Publish the negatives, if there are any.")] = True,
    view: View = "raw",
    rename_split: Annotated[list[str] | None, Option(metavar="OLD=NEW", help="Rename a split. Repeatable.")] = None,
    keys: Annotated[str, Option(help="For strings shaped like API keys: stop, redact or allow.")] = "stop",
    confirm_rights: Annotated[
        bool, Option("--confirm-rights", help="State that you may publish data that is gated or declares no licence.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Publish a dataset on the Hugging Face Hub, in one commit."""
    call(toolret_beir.push, reports.pushed, locals())


def build(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="A TOML file, or demo.")],
    out: Annotated[str | None, Option(metavar="DIR", help="Default: the recipe's, or data/<recipe>.")] = None,
    source: Annotated[
        list[str] | None, Option(metavar="NAME=PATH", help="Read a source from here. Repeatable.")
    ] = None,
    push: Annotated[bool, Option("--push", help="Also run the recipe's [push] table.")] = False,
    repo: Annotated[str | None, Option(metavar="USER/NAME", help="Push here, not to the recipe's repo.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Run the steps of a recipe."""
    call(toolret_beir.build, reports.built, locals())


def inspect(
    directory: Annotated[str, Argument(metavar="DIR", help="Any BEIR folder.")],
    against: Annotated[str | None, Option(metavar="DIR", help="Report what this dataset shares with it.")] = None,
    html: Annotated[str | None, Option(metavar="FILE", help="Write a page with charts and a sample.")] = None,
    set: options.Set = None,
    samples: Annotated[int, Option(help="How many queries to show.")] = 3,
    as_json: options.AsJson = False,
) -> None:
    """Check a dataset and show what it holds. Exits with 1 if it is broken."""
    if not call(toolret_beir.inspect, reports.inspected, locals()).ok:
        raise Exit(1)


def export(
    directory: options.Directory,
    format: Annotated[str, Option(help=f"One of {', '.join(EXPORT_FORMATS)}.")],
    out: Annotated[str, Option(metavar="FILE", help="A .jsonl or .parquet file.")],
    split: Annotated[str | None, Option(help="Default: train, or the only split.")] = None,
    set: options.Set = None,
    view: View = "raw",
    scores: Annotated[bool, Option("--scores", help="Add scores: the cross-encoder's, or else the miner's.")] = False,
    instruction: options.Instruction = False,
    num_negatives: Annotated[int | None, Option(help="Use only the first so many. Default: all.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Write training rows in a trainer's format."""
    call(toolret_beir.export, reports.exported, locals())
