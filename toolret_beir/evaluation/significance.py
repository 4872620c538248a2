"""Whether one system really scores higher than another."""

import numpy as np

_SHUFFLES, _SHUFFLES_AT_ONCE = 10_000, 100


def paired_p_value(one: list[float], other: list[float], weights: list[float]) -> float:
    """A two-sided randomisation test: how often swapping each query's two scores at random gives so large a gap."""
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
