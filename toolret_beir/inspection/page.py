"""One HTML page that needs nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from toolret_beir.core.private_text import redact
from toolret_beir.core.records import NegativeRow
from toolret_beir.core.wording import counted
from toolret_beir.dataset.contents import Dataset
from toolret_beir.dataset.views import render_tool
from toolret_beir.inspection.result import InspectResult
from toolret_beir.inspection.samples import sample_queries
from toolret_beir.support.files import portable_name, replacing

_SAMPLES, _BINS = 300, 30
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Chart:
    title: str
    low: str
    high: str
    series: dict[str, list[tuple[float, str]]]
    """Each bar's height from 0 to 1, and its tooltip."""


def write_page(path: Path, result: InspectResult, dataset: Dataset, mined: dict[str, NegativeRow]) -> None:
    from jinja2 import Environment, StrictUndefined

    tools, rows = dataset.tools.values(), mined.values()
    tool_words = {view: [len(render_tool(tool, view).split()) for tool in tools] for view in ("compact", "raw")}
    scores = {
        "positives": [hit.score for row in rows for hit in row.positives if hit.score is not None],
        "negatives": [hit.score for row in rows for hit in row.negatives if hit.score is not None],
    }
    charts = [
        _histogram("Query length, in words", {"queries": [len(q.text.split()) for q in dataset.queries.values()]}, 0),
        _histogram("Tool length, in words", dict(tool_words), 0),
        _histogram("Scores of the miner", dict(scores), 2),
    ]
    script = (_HERE / "search.js").read_text("utf-8")
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    page = environment.from_string((_HERE / "page.html.jinja").read_text("utf-8")).render(
        name=portable_name(result.directory),
        result=result,
        counted=counted,
        charts=list(filter(None, charts)),
        samples=sample_queries(dataset, mined, _SAMPLES),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with replacing(path) as partial:
        # The page is made to be passed around.
        partial.write_text(redact(page), encoding="utf-8", newline="\n")


def _histogram(title: str, series: dict[str, Sequence[float]], decimals: int) -> Chart | None:
    everything = np.concatenate([np.asarray(values, dtype=float) for values in series.values()])
    if not len(everything):
        return None
    # The last bar takes the top hundredth, so that one huge value cannot flatten the rest.
    low, high = everything.min(), np.percentile(everything, 99)
    step = max((high - low) / _BINS, 1e-3) if decimals else max(1, np.ceil((high - low + 1) / _BINS))
    edges = low + step * np.arange(min(_BINS, int((high - low) / step) + 1) + 1)
    counts = {
        name: np.histogram(np.clip(values, low, edges[-1]), edges)[0] for name, values in series.items() if values
    }
    tallest = max(found.max() / found.sum() for found in counts.values())
    bars = {}
    for name, found in counts.items():
        tooltips = (f"{count:,} from {edge:.{decimals}f}" for count, edge in zip(found, edges, strict=False))
        bars[name] = list(zip(found / found.sum() / tallest, tooltips, strict=True))
    return Chart(title, f"{low:.{decimals}f}", f"{edges[-1]:.{decimals}f}+", bars)
