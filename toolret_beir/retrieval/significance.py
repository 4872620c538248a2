"""How sure a score is, and whether one system really scores higher than another."""

import math

from toolret_beir.core.wording import counted

_SHUFFLES, _SHUFFLES_AT_ONCE = 10_000, 100
_Z = 1.96
_ENOUGH_QUERIES = 100


def paired_p_value(one: list[float], other: list[float], weights: list[float]) -> float:
    """A two-sided randomisation test: how often swapping each query's two scores at random gives so large a gap."""
    import numpy as np

    gaps = (np.array(one) - np.array(other)) * weights
    random = np.random.default_rng(0)
    as_large = 0
    for _ in range(_SHUFFLES // _SHUFFLES_AT_ONCE):
        signs = random.integers(0, 2, (_SHUFFLES_AT_ONCE, len(gaps))) * 2.0 - 1
        as_large += int((np.abs(signs @ gaps) >= abs(gaps.sum()) - 1e-12).sum())
    return (as_large + 1) / (_SHUFFLES + 1)


def holm_corrected(p_values: list[float]) -> list[float]:
    """The smallest of n values is multiplied by n, the next by n - 1, and so on. None falls below an earlier one."""
    corrected, floor = [0.0] * len(p_values), 0.0
    smallest_first = sorted(range(len(p_values)), key=p_values.__getitem__)
    for rank, position in enumerate(smallest_first):
        floor = max(floor, p_values[position] * (len(p_values) - rank))
        corrected[position] = min(1.0, floor)
    return corrected


def interval(mean: float, queries: int) -> tuple[float, float]:
    """Wilson's 95% interval. It suits any score from 0 to 1, and unlike a bootstrap is not a point when all agree."""
    spread = _Z**2 / queries
    half = math.sqrt(max(0, spread * mean * (1 - mean) + spread**2 / 4))
    centre = mean + spread / 2
    return round(max(0, (centre - half) / (1 + spread)), 6), round(min(1, (centre + half) / (1 + spread)), 6)


def caution(metric: str, mean: float, queries: int) -> str:
    """What to say beside a score on few queries, or nothing if there are enough."""
    if queries >= _ENOUGH_QUERIES:
        return ""
    low, high = interval(mean, queries)
    return (
        f"Only {counted(queries, 'query was|queries were')} scored: {metric} could be anywhere from {100 * low:.0f} "
        f"to {100 * high:.0f} (95% interval)."
    )
