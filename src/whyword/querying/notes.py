"""Warnings about an explanation that follow from the answers already received, so they cost no query."""

import numpy as np

from whyword.arrays import Floats, Ints, Masks
from whyword.models.contract import Capability, Model
from whyword.models.parsing import ParsedText
from whyword.querying.querier import Querier

# Scores are mostly rounding if this share of the rows moves the logit by less than a few times the model's noise.
_MOST_ROWS = 0.9
_TIMES_THE_NOISE = 3
# A logit that moves by less has not moved: another batch can do that much in float32.
_LEAST_MOVE = 1e-5
# A model shows a cut only if it tells this many versions of the text apart, which a few keywords do not,
_LEAST_DISTINCT_OUTPUTS = 32
# and if it reads at least so many units, and ignores at least so many at the end.
_LEAST_READ_UNITS = 32
_LEAST_IGNORED_UNITS = 10


class NoteTaker:
    """Records the answers that a probe receives, and turns suspicious patterns in them into warnings."""

    def __init__(self, querier: Querier, parsed: ParsedText) -> None:
        self._querier = querier
        self._model = querier.model
        self._words = parsed.words
        is_long = len(parsed.units) >= _LEAST_READ_UNITS + _LEAST_IGNORED_UNITS
        self._looks_for_cut = is_long and not parsed.unseen and _may_hide_limit(self._model)
        self._first_removed: list[Ints] = []
        self._raw: list[Floats] = []

    def record(self, keep: Masks, raw: Floats) -> None:
        if self._looks_for_cut:
            removes_some = ~keep.all(axis=1)
            self._first_removed.append(keep[removes_some].argmin(axis=1))
            self._raw.append(raw[removes_some])

    def notes(self, whole_raw: Floats, whole_decided: Masks, target: int) -> list[str]:
        """Return the warnings, given the outputs and classes of the whole text and the column that is explained."""
        model = self._model
        notes = self._querier.caveats(originals=1)
        if (whole_decided != model.outputs.decided(whole_raw)[0]).any():
            predicted = ", ".join(model.classes[column] for column in np.flatnonzero(whole_decided)) or "no label"
            notes.append(
                f"The model predicts {predicted} by a rule of its own, such as a threshold, not by its scores."
            )
        # A prompted model's caveats say so themselves.
        if self._querier.gives_only_labels() and not model.prompted:
            notes.append(
                "The model gave only 0 and 1, so a word scores nothing unless it flips the class. If those are "
                "labels, return probabilities instead. The method for labels is flips, which auto picks."
            )
        if self._is_mostly_rounding(target):
            notes.append(
                f"Few words move the logit by much more than its noise of {model.rounding:.2g}, so the order of "
                f"the others is arbitrary. The cause: {model.noise}."
            )
        if (unit := self._start_of_ignored_end(whole_raw, target)) is not None:
            notes.append(
                f"Removing words from number {unit + 1:,} ({self._words[unit][:30]!r}) on did not move the model, so "
                "it may cut long texts, and scores near the end may mean nothing. A function hides its length "
                "limit: pass the model itself, such as (sentence_encoder, head), or shorten the text."
            )
        return notes

    def _is_mostly_rounding(self, target: int) -> bool:
        if not self._model.rounding:
            return False
        logits = self._model.outputs.logit(self._querier.all_outputs(), target)
        # The whole text was sent first.
        moves = abs(logits[1:] - logits[0])
        return len(moves) > 1 and bool(np.quantile(moves, _MOST_ROWS) < _TIMES_THE_NOISE * self._model.rounding)

    def _start_of_ignored_end(self, whole_raw: Floats, target: int) -> int | None:
        """Detect hidden truncation: return the first unit of an ending that has no effect on the model, if any."""
        if not self._raw:
            return None
        first_removed = np.concatenate(self._first_removed)
        logits = self._model.outputs.logit(np.vstack(self._raw), target)
        moved = ~np.isclose(logits, self._model.outputs.logit(whole_raw, target), rtol=0, atol=_LEAST_MOVE)
        if len(np.unique(np.round(logits[moved] / _LEAST_MOVE))) < _LEAST_DISTINCT_OUTPUTS:
            return None
        is_in_end = first_removed > first_removed[moved].max()
        if not is_in_end.any() or moved[~is_in_end].mean() < _MOST_ROWS:
            return None
        start = int(first_removed[is_in_end].min())
        return start if _LEAST_READ_UNITS <= start <= len(self._words) - _LEAST_IGNORED_UNITS else None


def _may_hide_limit(model: Model) -> bool:
    """Whether the model may truncate texts unseen. A tokenizer shows its limit, and a vectorizer has none."""
    return not (model.has(Capability.TOKENS) or model.prompted or model.path != "function" or model.vocabulary())
