"""The options of `compare`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from toolret_beir.commands.evaluate.result import AVERAGES, EvaluateResult
from toolret_beir.core.files import StrPath
from toolret_beir.core.options import Flag, Options


@dataclass(frozen=True)
class CompareOptions(Options):
    results: Annotated[
        Sequence[StrPath | EvaluateResult],
        Flag("Saved results of evaluate.", "RESULT...", argument=True, repeatable=True, in_python="Or the objects."),
    ]
    _: KW_ONLY
    metric: Annotated[str, Flag("The metric to rank by.", "NAME")] = "ndcg@10"
    average: Annotated[
        str | None, Flag("The mean to rank and test by. Default: the protocol's, or queries.", choices=AVERAGES)
    ] = None
