"""Helpers for methods that fit the logit, which is steadier than a probability near 0 or 1."""

import numpy as np
from scipy.special import expit

from whyword.arrays import Floats, Masks
from whyword.querying.probe import Probe

# A probability of exactly 0 or 1 has an infinite logit, which no fit can use.
_LARGEST_LOGIT = 40
# A logit that moves by less has only been rounded otherwise. A regression has no fixed scale, so there it is a share.
_ROUNDING = 1e-6
_ROUNDING_SHARE_OF_VALUE = 1e-9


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
