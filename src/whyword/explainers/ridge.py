"""A ridge regression with an intercept. It gives scikit-learn's results, whose import takes longer than most fits."""

from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats

# More digits than a fit can determine, but few enough to hide floating-point error.
_DIGITS_KEPT = 10


class RidgeFit(NamedTuple):
    """`r2` is the share of the weighted variance that the fit explains, and 1 where there is none."""

    coefficients: Floats
    r2: float


def fit_ridge(features: Floats, targets: Floats, alpha: float, weights: Floats | None = None) -> RidgeFit:
    """Fit the targets by weighted least squares, with an L2 penalty of strength `alpha`."""
    weights = np.ones(len(targets)) if weights is None else weights
    roots = np.sqrt(weights)
    x = (features - np.average(features, axis=0, weights=weights)) * roots[:, None]
    y = (targets - np.average(targets, weights=weights)) * roots
    row_count, column_count = x.shape
    # Either system gives the same coefficients, so the smaller one is solved.
    if column_count <= row_count:
        coefficients = np.linalg.solve(x.T @ x + alpha * np.eye(column_count), x.T @ y)
    else:
        coefficients = x.T @ np.linalg.solve(x @ x.T + alpha * np.eye(row_count), y)
    residuals = y - x @ coefficients
    variance = float(y @ y)
    r2 = 1 - float(residuals @ residuals) / variance if variance else 1.0
    return RidgeFit(_with_exact_ties(np.asarray(coefficients, np.float64)), r2)


def _with_exact_ties(coefficients: Floats) -> Floats:
    """Round the coefficients, so that floating-point error cannot decide the order of words that should tie."""
    largest = abs(coefficients).max(initial=0) or 1.0
    return np.asarray((coefficients / largest).round(_DIGITS_KEPT) * largest)
