"""The `compare` function."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from toolret_beir.core.errors import ToolretError, UsageError, check_choice
from toolret_beir.evaluation.metrics import AVERAGES, weighted, weights
from toolret_beir.evaluation.result import EvaluateResult
from toolret_beir.support.files import StrPath, as_list_of
from toolret_beir.support.progress import log

TABLE_FORMATS = ("table", "markdown", "csv")

_SHUFFLES, _SHUFFLES_AT_ONCE = 10_000, 100


@dataclass(frozen=True)
class SystemScore:
    name: str
    retriever: str
    reranker: str | None
    view: str | None
    instruction: bool | None
    queries: float
    tasks: float
    categories: float
    p_value: float | None = None
    """Of the difference from the first row, corrected for the number of rows."""


@dataclass(frozen=True)
class CompareResult:
    dataset: str
    split: str
    metric: str
    average: str
    rows: list[SystemScore]

    def text(self, format: str = "markdown") -> str:
        """The ranking as a `markdown` or `csv` table."""
        import pandas as pd

        check_choice("--format", format, TABLE_FORMATS[1:])
        header, *body = self.cells()
        if format == "csv":
            return str(pd.DataFrame(body, columns=header).to_csv(index=False, lineterminator="\n"))
        lines = [header, ["---"] * 5 + ["--:"] * 4, *body]
        return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)

    def cells(self) -> list[list[str]]:
        header = ["result", "retriever", "reranker", "view", "instruction"]
        lines = [[*header, *(f"{self.metric} over {average}" for average in AVERAGES), "p vs first"]]
        for row in self.rows:
            instruction = {True: "yes", False: "no", None: ""}[row.instruction]
            scores = [f"{100 * getattr(row, average):.2f}" for average in AVERAGES]
            p_value = "" if row.p_value is None else f"{row.p_value:.4f}"
            lines.append([row.name, row.retriever, row.reranker or "", row.view or "", instruction, *scores, p_value])
        return lines


def compare(
    results: Sequence[StrPath | EvaluateResult], *, metric: str = "ndcg@10", average: str = "queries"
) -> CompareResult:
    """Rank results of `evaluate`, given as objects or saved files, and test each against the best."""
    check_choice("--average", average, AVERAGES)
    named = [_named(result, number) for number, result in enumerate(as_list_of(results), 1)]
    if not named:
        raise UsageError("Name at least one result. Save them with: toolret-beir evaluate DIR --out FILE")
    first_name, first = named[0]
    columns = []
    for name, result in named:
        _check_same_data(first_name, first, name, result)
        if metric not in result.per_query.scores:
            raise UsageError(f"{name} has no {metric}. Its metrics: {', '.join(result.per_query.scores)}.")
        by_id = dict(zip(result.per_query.ids, result.per_query.scores[metric], strict=True))
        columns.append([by_id[query_id] for query_id in first.per_query.ids])
    if len({result.instruction_fingerprint for _, result in named} - {None}) > 1:
        raise ToolretError("These results were scored with different instructions. Evaluate them on one dataset.")
    if {True, False} <= {result.instruction for _, result in named}:
        log.warning("Only some results used instructions, which hint at the answer. That gap is not the models'.")

    shares = {kind: weights(first.per_query.tasks, first.per_query.categories, kind) for kind in AVERAGES}
    rows = [
        SystemScore(
            name,
            r.retriever,
            r.reranker,
            r.view,
            r.instruction,
            *(weighted({metric: column}, shares[kind])[metric] for kind in AVERAGES),
        )
        for (name, r), column in zip(named, columns, strict=True)
    ]
    best, *others = sorted(range(len(rows)), key=lambda at: -getattr(rows[at], average))
    p_values = _holm([_paired_p_value(columns[best], columns[at], shares[average]) for at in others])
    ranked = [rows[best], *(replace(rows[at], p_value=p_value) for at, p_value in zip(others, p_values, strict=True))]
    return CompareResult(first.dataset, first.split, metric, average, ranked)


def _named(result: StrPath | EvaluateResult, number: int) -> tuple[str, EvaluateResult]:
    if isinstance(result, EvaluateResult):
        return str(number), result
    try:
        return str(result), msgspec.json.decode(Path(result).read_bytes(), type=EvaluateResult)
    except (OSError, msgspec.DecodeError) as error:
        raise ToolretError(f"{result} is not a saved result ({error}). Save one with evaluate --out FILE.") from None


def _check_same_data(first_name: str, first: EvaluateResult, name: str, result: EvaluateResult) -> None:
    differences = {
        "different datasets": first.fingerprint != result.fingerprint,
        f"the splits {first.split} and {result.split}": first.split != result.split,
        "different samples of the queries": set(first.per_query.ids) != set(result.per_query.ids),
    }
    for difference, found in differences.items():
        if found:
            raise ToolretError(f"{first_name} and {name} were scored on {difference}. Evaluate both on the same data.")


def _paired_p_value(one: list[float], other: list[float], shares: list[float]) -> float:
    """A two-sided randomisation test: how often swapping each query's two scores at random gives so large a gap."""
    gaps = (np.array(one) - np.array(other)) * shares
    random = np.random.default_rng(0)
    as_large = 0
    for _ in range(_SHUFFLES // _SHUFFLES_AT_ONCE):
        signs = random.integers(0, 2, (_SHUFFLES_AT_ONCE, len(gaps))) * 2.0 - 1
        as_large += int((np.abs(signs @ gaps) >= abs(gaps.sum()) - 1e-12).sum())
    return (as_large + 1) / (_SHUFFLES + 1)


def _holm(p_values: list[float]) -> list[float]:
    corrected, running = [0.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[at] = running = min(1.0, max(running, p_values[at] * (len(p_values) - rank)))
    return corrected
