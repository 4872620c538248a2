"""The page of `evaluate`."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from toolret_beir.commands.evaluate.mistakes import Confusion, RankedQuery, never_found
from toolret_beir.core.private_text import hidden
from toolret_beir.core.wording import clipped
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.views import name_of_tool
from toolret_beir.pages import write_page
from toolret_beir.pages.charts import Chart, bar_chart
from toolret_beir.pages.samples import ShownTool, shown_text

_QUERIES, _ROWS = 300, 20
_RANKS = {"1": 1, "2": 2, "3": 3, "4-5": 5, "6-10": 10, "11-20": 20, "21-50": 50, "51-100": 100}


def write_mistakes_page(
    path: Path, dataset: Dataset, outcomes: list[RankedQuery], pairs: list[Confusion], cutoff: int, **heading: Any
) -> None:
    def text_of(tool_id: str) -> str:
        return shown_text(dataset.tools[tool_id]) if tool_id in dataset.tools else f"{tool_id}, which the corpus lacks"

    def name_of(tool_id: str) -> str:
        return hidden(name_of_tool(dataset.tools[tool_id])) if tool_id in dataset.tools else ""

    misses = sorted((outcome for outcome in outcomes if outcome.displaced), key=lambda miss: miss.ndcg)
    write_page(
        path,
        Path(__file__).with_suffix(".html.jinja"),
        **heading,
        cutoff=cutoff,
        queries=len(outcomes),
        misses=misses,
        worst=[(miss, _listed(miss, cutoff, text_of)) for miss in misses[:_QUERIES]],
        pairs=pairs,
        unfound=never_found(outcomes, cutoff),
        most_rows=_ROWS,
        charts=[_rank_chart(outcomes), _score_chart(outcomes, cutoff)],
        text_of=text_of,
        name_of=name_of,
        # A value that has been cut short would no longer be recognised.
        clipped=lambda text, width: clipped(hidden(text), width),
    )


def _listed(miss: RankedQuery, cutoff: int, text_of: Callable[[str], str]) -> list[ShownTool]:
    """The query's tools, and what stands above them within the cutoff."""
    last = max(rank or len(miss.found) for rank in miss.wanted.values())
    reach = min(last, max(cutoff, len(miss.wanted)))
    ranks = {tool: rank for rank, tool in enumerate(miss.found, 1) if rank <= reach or tool in miss.wanted}
    return [ShownTool(tool, text_of(tool), miss.found.get(tool), ranks.get(tool)) for tool in ranks | miss.wanted]


def _rank_chart(outcomes: list[RankedQuery]) -> Chart:
    depth = max(len(outcome.found) for outcome in outcomes)
    ranks = (rank for outcome in outcomes for rank in outcome.wanted.values())
    counts = Counter(next((name for name, last in _RANKS.items() if rank and rank <= last), "lower") for rank in ranks)
    names = [name for name in _RANKS if int(name.partition("-")[0]) <= depth]
    bars = {name: counts[name] for name in [*names, "lower"]}
    return bar_chart("Where the wanted tools were ranked", "Rank", "wanted tools", bars)


def _score_chart(outcomes: list[RankedQuery], cutoff: int) -> Chart:
    counts = Counter(int(10 * outcome.ndcg) for outcome in outcomes)
    bars = {str(10 * tenth): counts[tenth] for tenth in range(11)}
    return bar_chart("Scores of the queries", f"nDCG@{cutoff}, rounded down", "queries", bars)
