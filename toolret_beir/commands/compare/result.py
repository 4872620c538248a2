"""What `compare` returns, and how that reads in a terminal."""

from dataclasses import dataclass

from toolret_beir.commands.evaluate.result import AVERAGES
from toolret_beir.core.errors import check_choice
from toolret_beir.core.escaping import markdown_text, spreadsheet_text
from toolret_beir.core.terminal import say, table
from toolret_beir.core.wording import percent
from toolret_beir.retrieval.significance import caution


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
    fused: bool = False


@dataclass(frozen=True)
class CompareResult:
    dataset: str
    """The dataset that the results share."""
    split: str
    """The split that they share."""
    metric: str
    """The metric that ranks the rows."""
    average: str
    """What that metric's mean is taken over: `queries`, `tasks` or `categories`."""
    rows: list[SystemScore]
    """Each has its `name`, its means over `queries`, `tasks` and `categories`, and a `p_value` against the first."""
    queries: int = 0
    """How many each result was scored on."""

    def text(self, format: str = "markdown") -> str:
        """The ranking as a `markdown` or `csv` table."""
        import pandas as pd

        check_choice("--format", format, ("markdown", "csv"))
        escape = spreadsheet_text if format == "csv" else markdown_text
        header, *rows = self.cells()
        body = [list(map(escape, row)) for row in rows]
        if format == "csv":
            return str(pd.DataFrame(body, columns=header).to_csv(index=False, lineterminator="\n"))
        return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * 5 + ["--:"] * 4, *body])

    def cells(self) -> list[list[str]]:
        header = ["result", "retriever", "reranker", "view", "instruction"]
        lines = [[*header, *(f"{self.metric} over {average}" for average in AVERAGES), "p vs first"]]
        for row in self.rows:
            instruction = {True: "yes", False: "no", None: ""}[row.instruction]
            scores = [percent(getattr(row, average)) for average in AVERAGES]
            p_value = "" if row.p_value is None else f"{row.p_value:.4f}"
            reranker = f"{row.reranker} (fused)" if row.fused else row.reranker or ""
            lines.append([row.name, row.retriever, reranker, row.view or "", instruction, *scores, p_value])
        return lines


def report(result: CompareResult) -> None:
    header, *rows = result.cells()
    say(f"{result.dataset} ({result.split}), ranked by {result.metric} over {result.average}")
    table(header, rows)
    if note := caution(f"the best {result.metric}", result.rows[0].queries, result.queries):
        say(note)
