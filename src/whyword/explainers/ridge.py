"""A ridge regression with an intercept. It gives scikit-learn's results, whose import takes longer than most fits."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve

from whyword.arrays import Floats


class RidgeFit(NamedTuple):
    """`r2` is the share of the weighted variance that the fit explains, and 1 where there is none."""

    coefficients: Floats
    r2: float


def fit_ridge(features: Floats, targets: Floats, alpha: float, weights: Floats | None = None) -> RidgeFit:
    weights = np.ones(len(targets)) if weights is None else weights
    roots = np.sqrt(weights)
    x = (features - np.average(features, axis=0, weights=weights)) * roots[:, None]
    y = (targets - np.average(targets, weights=weights)) * roots
    row_count, column_count = x.shape
    # Either system gives the same coefficients, so the smaller one is solved.
    if column_count <= row_count:
        coefficients = _solve(x.T @ x, x.T @ y, alpha)
    else:
        row_coefficients = _solve(x @ x.T, y, alpha)
        coefficients = x.T @ row_coefficients
    residuals = y - x @ coefficients
    variance = float(y @ y)
    return RidgeFit(coefficients, 1 - float(residuals @ residuals) / variance if variance else 1.0)


def _solve(gram: Floats, right_side: Floats, alpha: float) -> Floats:
    """By Cholesky, as scikit-learn does. Rounding orders the words that tie, and stored runs hold that order."""
    return np.asarray(solve(gram + alpha * np.eye(len(gram)), right_side, assume_a="pos"), np.float64)
