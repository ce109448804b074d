"""How many right decisions a cue turns wrong when it misleads."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats, Ints
from whyword.audits.cues.cue import Cue, Harm, Spoiled, TrialKind
from whyword.audits.cues.trials import CueTester
from whyword.stats import Share, proportion, sum_of_shares

# Most flips come from the decisions nearest the boundary, so texts are sampled in bands that end at these quantiles.
_BAND_EDGES = (0.03, 0.1, 0.3)
# The trials may not have shown all that a cue can do, so every band is taken to flip at least this often.
_LEAST_EXPECTED_RATE = 0.01
# A cue's effects in this many trials are carried over to other texts, to foresee which of them flip.
_EFFECTS_TRANSFERRED = 12
# What is foreseen counts as much as this many texts tried. It steadies a rough estimate, and fades from a close one.
_FORESIGHT_TEXTS = 2


class _Band(NamedTuple):
    """Right decisions, in random order, that a cue misleads in one way and that lie alike near the boundary."""

    kind: TrialKind
    indices: Ints
    # The share of them that the cue's known effects on the logit would flip.
    expected_rate: float


class HarmMeter:
    """A cue misleads when it is put into a text of another outcome, or undone in a text of its outcome."""

    def __init__(self, tester: CueTester) -> None:
        self._tester = tester
        self._data = data = tester.data
        self._right: Ints = tester.order[(data.has_truth & ~data.is_wrong)[tester.order]]

    def expected(self, cue: Cue) -> float:
        """A guess at the harm that takes no query. It only decides where queries go."""
        return sum(band.expected_rate * len(band.indices) for band in self._bands(cue)) / max(len(self._right), 1)

    def measure(self, cue: Cue, queries: int) -> Harm:
        """A second call with more queries asks only for the texts that the first did not."""
        bands = self._bands(cue)
        shares = []
        spoiled: list[Spoiled] = []
        spoiled_by_outcome = np.zeros(len(self._data.outcomes.names))
        tried = 0
        nearer_counts: dict[TrialKind, tuple[int, int]] = {}
        for band, count in zip(bands, _allot(bands, queries), strict=True):
            failures, answered = self._mislead(cue, band.kind, band.indices[:count])
            rate = _flip_rate(len(failures), answered, band, nearer_counts.get(band.kind, (0, 0)))
            nearer_counts[band.kind] = (len(failures), answered)
            shares.append(rate.times(len(band.indices) / len(self._right)))
            for attempt, _ in failures:
                spoiled_by_outcome += self._data.truth[attempt.text_index] * len(band.indices) / answered
            spoiled += failures
            tried += answered
        by_outcome = spoiled_by_outcome / np.maximum(self._data.truth[self._right].sum(axis=0), 1)
        # The surest decisions that it turned show most.
        return Harm(
            sum_of_shares(shares) if len(self._right) else proportion(0, 0),
            tried,
            spoiled[::-1],
            np.minimum(by_outcome, 1),
        )

    def _bands(self, cue: Cue) -> list[_Band]:
        """For each kind of trial, from the band nearest the boundary to the farthest."""
        holds = np.isin(self._right, cue.holders)
        has_outcome = self._data.truth[self._right, cue.outcome]
        can_mislead: dict[TrialKind, Ints] = {
            "insertion": self._right[~holds & ~has_outcome],
            "removal": self._right[holds & has_outcome],
        }
        bands = []
        for kind, indices in can_mislead.items():
            flip_chances = self._flip_chances(cue, kind, indices)
            ranks = np.argsort(np.lexsort((self._distances(cue, indices), -flip_chances)))
            band_numbers = np.searchsorted(np.array(_BAND_EDGES) * len(indices), ranks, side="right")
            for number in np.unique(band_numbers):
                members = band_numbers == number
                bands.append(_Band(kind, indices[members], float(flip_chances[members].mean())))
        return bands

    def _flip_chances(self, cue: Cue, kind: TrialKind, indices: Ints) -> Floats:
        """For each text, the share of the cue's effects in other texts that would turn its decision."""
        trials = cue.trials_of(kind)[:_EFFECTS_TRANSFERRED]
        if not trials:
            return np.zeros(len(indices))
        effects = np.array([trial.effect if kind == "insertion" else -trial.effect for trial in trials])
        logits = self._data.predictions.logits[indices, None]
        if self._data.outcomes.has_opposites:
            return np.asarray((np.sign(logits + effects) != np.sign(logits)).any(axis=2).mean(axis=1))
        return np.asarray(((logits + effects).argmax(axis=2) != logits.argmax(axis=2)).mean(axis=1))

    def _distances(self, cue: Cue, indices: Ints) -> Floats:
        """How far each decision lies from the boundary, in logits."""
        logits = self._data.predictions.logits[indices]
        if self._data.outcomes.has_opposites:
            return np.asarray(abs(logits[:, cue.outcome]))
        runner_up, best = np.sort(logits, axis=1)[:, -2:].T
        return np.asarray((best - runner_up) / 2)

    def _mislead(self, cue: Cue, kind: TrialKind, indices: Ints) -> tuple[list[Spoiled], int]:
        """The attempts that turned a decision wrong, and the number of texts for which that is known."""
        attempts = [attempt for index in indices.tolist() if (attempt := self._tester.plan_attempt(cue, kind, index))]
        predictions = self._tester.predictor.predict([attempt.edited_text for attempt in attempts])
        is_wrong = self._data.mistakes_of(predictions, np.array([attempt.text_index for attempt in attempts], int))
        failures = [Spoiled(attempts[place], predictions.decided[place]) for place in np.flatnonzero(is_wrong).tolist()]
        return failures, len(indices) - int(predictions.failed.sum())


def _flip_rate(flips: int, tried: int, band: _Band, nearer: tuple[int, int]) -> Share:
    """A band is taken to flip no more often than the one nearer the boundary, which can lower its upper limit."""
    rate = proportion(flips, tried)
    pooled = proportion(flips + nearer[0], tried + nearer[1])
    high = min(rate.high, pooled.high) if pooled.value >= rate.value else rate.high
    untried_share = 1 - tried / len(band.indices)
    foresight = _FORESIGHT_TEXTS * untried_share
    value = (flips + foresight * band.expected_rate) / (tried + foresight)
    return Share(value, min(rate.low, value), max(high, value))


def _allot(bands: Sequence[_Band], queries: int) -> list[int]:
    """Neyman's allocation: more queries go to a larger band, and to one whose flips are harder to foresee."""
    rates = np.clip([band.expected_rate for band in bands], _LEAST_EXPECTED_RATE, 0.5)
    sizes = np.array([len(band.indices) for band in bands], int)
    weights = sizes * np.sqrt(rates * (1 - rates))
    counts = np.zeros(len(bands), int)
    for _ in range(min(queries, sizes.sum())):
        # Each band gets one before any gets two, and a band that is used up gets no more.
        needs = np.where(counts < sizes, weights / np.maximum(counts, 1e-9), -1)
        counts[needs.argmax()] += 1
    return [int(count) for count in counts]
