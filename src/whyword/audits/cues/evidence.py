"""Deciding from its trials whether the model uses a cue."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.audits.cues.cue import Cue, Trial
from whyword.audits.cues.trials import CueTester
from whyword.stats import SIGNIFICANCE_LEVEL, excess_p_values, sign_test_p_values

# A move stands out if nonsense makes one as large in at most this share of texts.
_NOISE_QUANTILE = 0.95
# A cue is looked at again as its trials grow, and each look is another chance of a false alarm.
_LOOKS = 4
# With many classes, a cue moves each a little. A class is listed if its probability moves this much.
_NOTABLE_GAIN = 0.01
# The cue is known to be used by then, so this many trials that agree are enough to say which way.
_FEWEST_UNANIMOUS = 4


@dataclass(frozen=True)
class EvidenceRule:
    """Holds the false alarms of a whole audit to `SIGNIFICANCE_LEVEL`, given how many cues it may test."""

    tester: CueTester
    cue_count: int

    def moved(self, trials: Sequence[Trial]) -> Masks:
        """Which trials show more than a negligible effect."""
        return np.array([abs(trial.effect).max() > self.tester.negligible for trial in trials], bool)

    def moving_trials(self, trials: Sequence[Trial]) -> list[Trial]:
        return list(compress(trials, self.moved(trials)))

    def assess(self, cue: Cue) -> None:
        """Say "yes" if the cue pushes one way beyond chance, or moves the model beyond what nonsense does."""
        if not self.moved(cue.trials).any():
            return
        direction_p_values = self._direction_p_values(cue.trials)
        # Two outcomes mirror each other, so they are one test.
        direction_tests = len(direction_p_values) if len(direction_p_values) > 2 else 1
        p_value = 2 * min(direction_p_values.min() * direction_tests, self._size_p_value(cue.trials))
        if p_value * self.cue_count * _LOOKS < SIGNIFICANCE_LEVEL:
            cue.evidence = "yes"
        if cue.is_used:
            cue.outcome = int(_effects(cue.trials).sum(axis=0).argmax())

    def outcomes_moved(self, cue: Cue) -> list[int]:
        """The outcome that the cue pushes toward, and then the others that it moves either way."""
        if not cue.is_used:
            return [cue.outcome]
        outcomes = self.tester.data.outcomes
        gains = np.mean([trial.gain for trial in cue.trials], axis=0)
        effects = _effects(cue.trials)
        ups = (effects > self.tester.negligible).sum(axis=0)
        downs = (effects < -self.tester.negligible).sum(axis=0)
        is_unanimous = (np.minimum(ups, downs) == 0) & (ups + downs >= _FEWEST_UNANIMOUS)
        is_moved = (is_unanimous | (sign_test_p_values(ups, downs) < SIGNIFICANCE_LEVEL)) & (
            abs(gains) >= _NOTABLE_GAIN
        )
        if outcomes.rivals.sum(axis=1).max() == 1:
            # What pushes toward one of two outcomes pushes against the other, which is no news.
            is_moved &= (gains > 0) & ~outcomes.rivals[cue.outcome]
        others = [int(outcome) for outcome in np.argsort(-abs(gains)) if is_moved[outcome] and outcome != cue.outcome]
        return [cue.outcome, *others]

    def _direction_p_values(self, trials: Sequence[Trial]) -> Floats:
        """Trials that push the commoner way, against all in which the control went further that way than the cue.

        Where any added word pushes up, noise seldom gives an effect downward, so those alone would be too few.
        """
        negligible = self.tester.negligible
        effects = _effects(trials)
        directions = np.where((effects > negligible).sum(axis=0) >= (effects < -negligible).sum(axis=0), 1, -1)
        supporting = (effects * directions > negligible).sum(axis=0)
        versus_controls = np.array([trial.versus_control for trial in trials])
        opposing = (versus_controls * directions < -negligible).sum(axis=0)
        return sign_test_p_values(supporting, np.minimum(opposing, supporting))

    def _size_p_value(self, trials: Sequence[Trial]) -> float:
        """This finds a cue that matters in few texts, and one such as "not", which pushes both ways."""
        noise = np.array(list(self.tester.control_moves.values()))
        if not len(noise):
            return 1.0
        threshold = max(self.tester.negligible, float(np.quantile(noise, _NOISE_QUANTILE)))
        hits = int((abs(_effects(trials)).max(axis=1) > threshold).sum())
        noise_hits = int((noise > threshold).sum())
        return float(excess_p_values(hits, len(trials), hits + noise_hits, len(trials) + len(noise))[0])


def _effects(trials: Sequence[Trial]) -> Floats:
    return np.array([trial.effect for trial in trials])
