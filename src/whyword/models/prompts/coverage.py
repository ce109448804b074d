"""Coverage: how much of a language model's probability the classes' answers hold, and what to say when it is low."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from whyword.arrays import Floats

# Below this, the answers hold too little of the probability to be what the model means.
_LOW_COVERAGE = 0.5
# How many of the tokens that the model would rather say a message names.
TOKENS_TO_NAME = 3


class TypicalRow(NamedTuple):
    row: int
    coverage: float


def find_low_coverage(class_log_probs: Floats) -> TypicalRow | None:
    """The row with the median coverage, if the median is low."""
    coverages = np.exp(logsumexp(class_log_probs, axis=1))
    if np.median(coverages) >= _LOW_COVERAGE:
        return None
    median_row = int(np.argsort(coverages)[(len(coverages) - 1) // 2])
    return TypicalRow(median_row, coverages[median_row])


def describe_likeliest(tokens: Iterable[tuple[str, float]]) -> str:
    """The end of a message on answers that the model hardly gives, from tokens with their probabilities."""
    listing = ", ".join(f"{token!r} ({probability:.0%})" for token, probability in tokens)
    return f"The model most often begins with {listing}. Ask for one of the classes, or name its answers in classes."


def low_coverage_note(coverage: float, tokens: Iterable[tuple[str, float]]) -> str:
    return f"The classes' answers hold only {100 * coverage:.2g}% of the probability. {describe_likeliest(tokens)}"
