from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose

from trafficast.numerics.correlation import Correlations, correlation, lagged_correlations

REFERENCE = {"pearson": 0.827057, "spearman": 0.808824, "kendall": 0.642857, "gamma": 9 / 13}


@pytest.mark.parametrize("method", REFERENCE)
def test_each_method_gives_its_reference_value_over_complete_pairs(method):
    x, y = [1, 2, 2, np.nan, 3, 4, 5, 9], [2, 1, 3, 8, 3, 6, 5, np.nan]
    assert correlation(x, y, method) == pytest.approx(REFERENCE[method], abs=1e-6)
    assert np.isnan(correlation(x, [0.1] * 8, method))


@pytest.mark.parametrize("seed", range(5))
def test_gamma_equals_counting_the_pairs(seed):
    x, y = np.random.default_rng(seed).integers(0, 4, (2, 30))
    signs = [np.sign((x[i] - x[j]) * (y[i] - y[j])) for i, j in combinations(range(30), 2)]
    assert correlation(x, y, "gamma") == pytest.approx(np.sum(signs) / np.count_nonzero(signs))


def test_the_published_correlations_select_the_published_inputs():
    week = 672
    selection = Correlations(
        np.array([1, 2, 3, 4, week + 2, week + 1, week, week - 1, week - 2]),
        np.array([0.9757, 0.9300, 0.8647, 0.7891, 0.9279, 0.9679, 0.9773, 0.9547, 0.9097]),
        np.array([0.9, 0.9, 0.9, 0.88]),
        np.array(
            [
                [0.93302, 0.95767, 0.95440, 0.93024, 0.88804, 0.83217],
                [0.93526, 0.93956, 0.92435, 0.89071, 0.84672, 0.79608],
                [0.91532, 0.91438, 0.89719, 0.86577, 0.83306, 0.79934],
                [0.99] * 6,
            ]
        ),
    ).select()
    assert selection.own_lags == (1, 2, week - 1, week, week + 1)
    assert selection.others == ((0, 2), (1, 2), (2, 1))
    assert selection.own_passed and selection.others_passed


def test_a_planted_lead_is_found_and_a_constant_never_is():
    walk = np.random.default_rng(0).normal(size=303)
    target, others = walk[:-3], np.column_stack([np.ones(300), -walk[3:]])
    assert_allclose(lagged_correlations(target, others, [3, 400]), [[np.nan, np.nan], [-1, np.nan]])
    selection = Correlations.of(target, others, [1, 2, 3, 4]).select()
    assert selection.others == ((1, 3),)
    assert len(selection.own_lags) == 3
    assert not selection.own_passed and not selection.others_passed
