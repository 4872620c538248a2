from itertools import product

import numpy as np
import pytest

from toolret_beir.retrieval.significance import holm_corrected, paired_p_value


def test_holms_correction_matches_a_worked_example():
    # In order: 0.005 x 4 = 0.02, 0.01 x 3 = 0.03, 0.03 x 2 = 0.06, and 0.04 x 1 is raised to the 0.06 before it.
    assert holm_corrected([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm_corrected([0.7, 0.6]) == [1, 1]


def test_the_randomisation_test_agrees_with_trying_every_swap():
    gaps, weights = (
        np.array([0.5, 0.25, -0.125, 0.75, 0.25, -0.5, 0.375, 0.25]),
        np.array([3, 1, 1, 2, 1, 1, 1, 1]) / 11,
    )
    swapped = np.array(list(product([1, -1], repeat=len(gaps)))) @ (gaps * weights)
    exact = np.mean(np.abs(swapped) >= abs(gaps @ weights) - 1e-12)
    assert 0.05 < exact < 0.5
    assert paired_p_value(list(gaps), [0.0] * len(gaps), list(weights)) == pytest.approx(exact, abs=0.015)
