import numpy as np
import pytest
from sklearn.linear_model import Ridge

from whyword.explainers.fitting import fit_ridge


@pytest.mark.parametrize("shape", [(50, 8), (8, 50)])
def test_it_gives_scikit_learn_s_fit(shape):
    rng = np.random.default_rng(0)
    features, targets, weights = rng.integers(2, size=shape).astype(float), rng.random(shape[0]), rng.random(shape[0])
    expected = Ridge(alpha=2).fit(features, targets, sample_weight=weights)
    coefficients, r2 = fit_ridge(features, targets, 2, weights)
    assert coefficients == pytest.approx(expected.coef_, abs=1e-10)
    assert r2 == pytest.approx(expected.score(features, targets, sample_weight=weights))


def test_features_that_always_go_together_tie_exactly():
    rng = np.random.default_rng(0)
    features = np.tile(rng.integers(2, size=(40, 5)), 3).astype(float)
    coefficients, _ = fit_ridge(features, rng.random(40), 1, rng.random(40))
    assert len(set(coefficients)) == 5
