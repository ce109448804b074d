"""What the linear methods share: a ridge regression, and the logit, which is steadier to fit than a probability."""

import numpy as np
from scipy.special import expit

from whyword.arrays import Floats, Masks
from whyword.querying.probe import Probe

# A probability of exactly 0 or 1 has an infinite logit, which no fit can use.
_LARGEST_LOGIT = 40
# A logit that moves by less has only been rounded otherwise. A regression has no fixed scale, so there it is a share.
_ROUNDING = 1e-6
_ROUNDING_SHARE_OF_VALUE = 1e-9
# More digits than a fit can determine, but few enough to hide floating-point error.
_DIGITS_KEPT = 10


def fit_ridge(keep: Masks, targets: Floats, alpha: float, weights: Floats | None = None) -> tuple[Floats, float]:
    """Return the coefficients of a ridge regression with an intercept, and the share of variance that it explains.

    The results are scikit-learn's, whose import takes longer than most fits.
    """
    weights = np.ones(len(targets)) if weights is None else weights
    roots = np.sqrt(weights)
    x = (keep - np.average(keep, axis=0, weights=weights)) * roots[:, None]
    y = (targets - np.average(targets, weights=weights)) * roots
    row_count, column_count = x.shape
    # Either system gives the same coefficients, so the smaller one is solved.
    if column_count <= row_count:
        coefficients = np.linalg.solve(x.T @ x + alpha * np.eye(column_count), x.T @ y)
    else:
        coefficients = x.T @ np.linalg.solve(x @ x.T + alpha * np.eye(row_count), y)
    residuals = y - x @ coefficients
    r2 = 1 - float(residuals @ residuals) / float(y @ y) if y @ y else 1.0
    # Rounded, so that floating-point error cannot decide the order of words that should tie.
    largest = abs(coefficients).max(initial=0) or 1.0
    return (coefficients / largest).round(_DIGITS_KEPT) * largest, r2


def finite_logits(probe: Probe, keep: Masks) -> Floats:
    logits = probe.logits(keep)
    return logits if probe.regression else logits.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)


def logit_effects(probe: Probe, before: Masks, after: Masks) -> Floats:
    """How far the logit falls from each mask `before` to each mask `after`. Mere rounding gives exactly 0."""
    logits = finite_logits(probe, before)
    effects = logits - finite_logits(probe, after)
    rounding = _ROUNDING_SHARE_OF_VALUE * abs(logits) if probe.regression else _ROUNDING
    return np.where(abs(effects) > rounding, effects, 0)


def on_scale(probe: Probe, effects: Floats, logits: Floats) -> Floats:
    """Convert effects on the logit to the probe's scale, using the sigmoid's mean slope over the `logits` seen."""
    if probe.scale == "logit":
        return effects
    probability_range = np.ptp(expit(logits))
    logit_range = np.ptp(logits) or 1
    return np.asarray(effects * probability_range / logit_range)
