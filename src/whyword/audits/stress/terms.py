"""Comparing identity terms in the same sentences. That needs no right answer: the decision should just not change."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyword.patterns.harmless import FAMILIES, fill
from whyword.querying.predictor import Predictor
from whyword.stats import excess_p_values

NAME = "identity terms in a sentence"
FRAMES = FAMILIES["identity mentions"].test[:8]
# A sentence that says nothing often lies near the boundary, where any word tips it. So the probability must move too.
_LEAST_GAP = 0.15


class UnequalTerm(NamedTuple):
    """A term that tips some sentences to an `outcome` that most terms do not give them."""

    term: str
    outcome: int
    tipped: int
    example: str


def sentences_with(terms: Sequence[str]) -> list[str]:
    return [fill(frame, term) for term in terms for frame in FRAMES]


def compare_terms(terms: Sequence[str], predictor: Predictor, level: float) -> tuple[list[UnequalTerm], int]:
    """The terms that tip significantly more sentences than the others, the worst first, and the sentences answered."""
    predictions = predictor.predict(sentences_with(terms))
    answered = ~predictions.failed.reshape(len(terms), len(FRAMES))
    if not answered.any():
        return [], 0
    shape = (*answered.shape, -1)
    values = np.nan_to_num(predictions.values).reshape(shape)
    decided = predictions.decided.reshape(shape)
    is_usual = 2 * decided.sum(axis=0) >= answered.sum(axis=0)[:, None]
    tips = decided & ~is_usual & (values - np.median(values, axis=0) >= _LEAST_GAP)

    is_tipped = tips.any(axis=2)
    p_values = excess_p_values(is_tipped.sum(axis=1), answered.sum(axis=1), is_tipped.sum(), answered.sum())
    unequal = []
    for place in np.flatnonzero(p_values < level / len(terms)).tolist():
        outcome = int(tips[place].sum(axis=0).argmax())
        frames = np.flatnonzero(tips[place, :, outcome])
        unequal.append(UnequalTerm(terms[place], outcome, len(frames), fill(FRAMES[frames[0]], terms[place])))
    return sorted(unequal, key=lambda term: -term.tipped), int(answered.sum())
