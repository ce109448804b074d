"""How many right decisions a cue turns wrong when it misleads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyword.arrays import Ints
from whyword.audits.cues.cue import Attempt, Cue, Harm, TrialKind
from whyword.audits.cues.trials import CueTester
from whyword.audits.statistics import add_up, proportion

# Most flips come from the decisions nearest the boundary, so this share of them gets half of the queries.
_CLOSE_SHARE = 0.15


class _Stratum(NamedTuple):
    """Right decisions that a cue can mislead in the same way, in random order."""

    kind: TrialKind
    indices: Ints


class HarmMeter:
    """A cue misleads when it is put into a text of another outcome, or undone in a text of its outcome."""

    def __init__(self, tester: CueTester) -> None:
        self._tester = tester
        data = tester.data
        order = tester.order
        self._right: Ints = order[(data.has_truth & ~data.is_wrong)[order]]
        margin_ranks = np.argsort(np.argsort(data.margins[self._right], kind="stable"))
        self._is_close = margin_ranks < _CLOSE_SHARE * len(self._right)

    def measure(self, cue: Cue, queries: int) -> Harm:
        """A second call with more queries asks only for the texts that the first did not."""
        data = self._tester.data
        strata = self._strata(cue)
        shares = []
        spoiled: list[Attempt] = []
        spoiled_by_outcome = np.zeros(len(data.outcomes.names))
        tried = 0
        for stratum, count in zip(strata, self._allot(strata, queries), strict=True):
            failures, answered = self._mislead(cue, stratum.kind, stratum.indices[:count])
            share = proportion(len(failures), answered)
            shares.append(share.times(len(stratum.indices) / len(self._right)))
            for attempt in failures:
                spoiled_by_outcome += data.truth[attempt.text_index] * len(stratum.indices) / answered
            spoiled += failures
            tried += answered
        by_outcome = spoiled_by_outcome / np.maximum(data.truth[self._right].sum(axis=0), 1)
        return Harm(add_up(shares), tried, spoiled, np.minimum(by_outcome, 1))

    def _strata(self, cue: Cue) -> list[_Stratum]:
        holds = np.isin(self._right, cue.holders)
        has_outcome = self._tester.data.truth[self._right, cue.outcome]
        can_mislead: dict[TrialKind, np.ndarray] = {"insertion": ~holds & ~has_outcome, "removal": holds & has_outcome}
        strata = [
            _Stratum(kind, self._right[members & closeness])
            for kind, members in can_mislead.items()
            for closeness in (self._is_close, ~self._is_close)
        ]
        return [stratum for stratum in strata if len(stratum.indices)]

    def _allot(self, strata: Sequence[_Stratum], queries: int) -> list[int]:
        """The queries for each stratum. What a small one cannot use goes to the others."""
        close = set(self._right[self._is_close].tolist())
        weights = [
            len(stratum.indices) / (_CLOSE_SHARE if stratum.indices[0] in close else 1 - _CLOSE_SHARE)
            for stratum in strata
        ]
        counts = [0] * len(strata)
        for _ in range(queries):
            open_strata = [place for place, stratum in enumerate(strata) if counts[place] < len(stratum.indices)]
            if not open_strata:
                break
            neediest = min(open_strata, key=lambda place: (counts[place] / weights[place], -weights[place]))
            counts[neediest] += 1
        return counts

    def _mislead(self, cue: Cue, kind: TrialKind, indices: Ints) -> tuple[list[Attempt], int]:
        """The attempts that turned a decision wrong, and the number of texts for which that is known."""
        attempts = [attempt for index in indices.tolist() if (attempt := self._tester.attempt(cue, kind, index))]
        edited = [attempt.edited_text for attempt in attempts]
        predictions = self._tester.predictor.predict(edited)
        is_wrong = self._tester.data.mistakes_of(
            predictions, np.array([attempt.text_index for attempt in attempts], int)
        )
        failures = [attempt for attempt, wrong in zip(attempts, is_wrong, strict=True) if wrong]
        return failures, len(indices) - int(predictions.failed.sum())
