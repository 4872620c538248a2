"""What `build` returns, and how that reads in a terminal."""

from dataclasses import dataclass

from toolret_beir.commands import report_of
from toolret_beir.commands.convert.result import ConvertResult
from toolret_beir.commands.export.result import ExportResult
from toolret_beir.commands.instruct.result import InstructResult
from toolret_beir.commands.mine_negatives.result import MineResult
from toolret_beir.commands.push.result import PushResult
from toolret_beir.pages.samples import Sample, say_sample


@dataclass(frozen=True)
class BuildResult:
    out: str
    """The dataset folder."""
    example: Sample | None
    """One query, with its tools, negatives and suspects."""
    convert: ConvertResult
    """What `convert` returned."""
    instruct: InstructResult | None = None
    """What `instruct` returned, if the recipe has that step."""
    mine_negatives: MineResult | None = None
    """What `mine_negatives` returned, if the recipe has that step."""
    export: ExportResult | None = None
    """What `export` returned, if the recipe has that step."""
    push: PushResult | None = None
    """What `push` returned, if the recipe has that step."""


def report(result: BuildResult) -> None:
    for name in ("convert", "instruct", "mine_negatives", "export", "push"):
        if step := getattr(result, name):
            report_of(name)(step)
    if result.example:
        say_sample(result.example, most=10)
