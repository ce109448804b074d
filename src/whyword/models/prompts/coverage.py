"""Coverage: how much of a language model's probability the classes' answers hold, and what to say when it is low."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logsumexp

from whyword.arrays import Floats

# Below this, the answers hold too little of the probability to be what the model means.
_LOW_COVERAGE = 0.5
# How many of the tokens that the model would rather say a message names.
TOKENS_TO_NAME = 3


def describe_coverage(
    class_log_probs: Floats, likeliest_tokens: Callable[[int], Sequence[tuple[str, float]]]
) -> list[str]:
    """Give a warning if the median row's coverage is low. `likeliest_tokens` says how a row's answer would begin."""
    coverages = np.exp(logsumexp(class_log_probs, axis=1))
    if np.median(coverages) >= _LOW_COVERAGE:
        return []
    row = int(np.argsort(coverages)[(len(coverages) - 1) // 2])
    advice = describe_likeliest(likeliest_tokens(row))
    return [f"The classes' answers hold only {100 * coverages[row]:.2g}% of the probability. {advice}"]


def describe_likeliest(tokens: Sequence[tuple[str, float]]) -> str:
    """Say what the model would rather answer, given its first tokens and their log-probabilities, likeliest first."""
    listing = ", ".join(f"{token!r} ({np.exp(log_prob):.0%})" for token, log_prob in tokens[:TOKENS_TO_NAME])
    return f"The model most often begins with {listing}. Ask for one of the classes, or name its answers in classes."
