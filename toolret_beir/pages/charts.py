"""Bar charts of shares, ready to draw."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

Ticks = list[tuple[float, str]]
"""Each mark's place along the x axis, from 0 to 1, and its text."""

_BINS, _TICKS = 30, 5


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    ticks: Ticks
    top: int
    """The percentage at the top of the y axis."""
    series: dict[str, list[tuple[float, str]]]
    """Each bar's height from 0 to 1, and its tooltip."""


def bar_chart(title: str, x_label: str, counted: str, counts: Mapping[str, int]) -> Chart:
    """A bar for each name in `counts`."""
    ticks = [((place + 0.5) / len(counts), name) for place, name in enumerate(counts)]
    return _chart(title, x_label, counted, ticks, {counted: list(counts.values())}, [f"at {name}" for name in counts])


def histogram(
    title: str, x_label: str, counted: str, series: Mapping[str, Sequence[float]], decimals: int = 0
) -> Chart | None:
    everything = np.concatenate([np.asarray(values, dtype=float) for values in series.values()])
    if not len(everything):
        return None
    # The last bar takes the top hundredth, so that one huge value cannot flatten the rest.
    low, high = everything.min(), np.percentile(everything, 99)
    step = max((high - low) / _BINS, 1e-3) if decimals else max(1, np.ceil((high - low + 1) / _BINS))
    bins = min(_BINS, int((high - low) / step) + 1)
    edges = low + step * np.arange(bins + 1)
    counts = {
        name: np.histogram(np.clip(values, low, edges[-1]), edges)[0].tolist()
        for name, values in series.items()
        if values
    }
    names = [f"{edge:.{decimals}f}" for edge in edges]
    names[-1] += "+" if everything.max() > edges[-1] else ""
    ticks = [(at / bins, names[at]) for at in sorted({round(bins * n / (_TICKS - 1)) for n in range(_TICKS)})]
    return _chart(title, x_label, counted, ticks, counts, [f"from {name}" for name in names[:-1]])


def _chart(
    title: str, x_label: str, counted: str, ticks: Ticks, counts: dict[str, list[int]], bars: list[str]
) -> Chart:
    top = 10 * math.ceil(max(10 * max(found) / sum(found) for found in counts.values()))
    series = {
        name: [(100 * count / sum(found) / top, f"{count:,} {bar}") for count, bar in zip(found, bars, strict=True)]
        for name, found in counts.items()
    }
    return Chart(title, x_label, f"Share of {counted}", ticks, top, series)
