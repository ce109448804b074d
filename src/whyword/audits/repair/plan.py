"""What becomes of each training row. The plan is made from a sample, and then meets the rows one at a time."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from whyword.audits.checks.accuracy import OPENING_WORDS
from whyword.audits.repair.changes import Action, Change
from whyword.audits.repair.cue_remedies import CueRemedies
from whyword.audits.repair.faults import Faults
from whyword.audits.repair.remedies import OpeningCopies, ReasonedEdit, Removal
from whyword.audits.repair.sample import Sample, TrainingRow
from whyword.audits.repair.stress_remedies import StressRemedies
from whyword.audits.wording import percent, quoted, series
from whyword.errors import WhywordError
from whyword.patterns.pattern import Pattern
from whyword.text.copies import CopyFinder
from whyword.text.edits import apply_edits
from whyword.text.units import Text, is_blank, segments

# If the test set holds more of the training texts than this, the audit was made on the training set itself.
_MOST_DROPPED_AS_COPIES = 0.5
_TEXTS_CHECKED_FOR_COPIES = 500


class Mended(NamedTuple):
    """The row's text and then its copies, or nothing if it is dropped."""

    texts: list[Text]
    changes: list[Change]


class Plan:
    """`cue_names` stand in for the audit's shortcuts. `storable` gives a text as the output can hold it."""

    def __init__(
        self,
        faults: Faults,
        rows: Iterable[TrainingRow],
        cue_names: Iterable[str] | None,
        seed: int,
        storable: Callable[[Text], Text | None] = lambda text: text,
    ) -> None:
        self._faults = faults
        self._rng = np.random.default_rng(seed)
        self._storable = storable
        named = None if cue_names is None else faults.named_cues(cue_names)
        sample = Sample(_checking_for(named or [], rows), self._rng)
        _check_fits(sample, faults)
        self.row_count = sample.total

        cues = CueRemedies(faults, sample, named)
        stress = StressRemedies(faults, sample)
        spared = [cue for cue in faults.accepted if cue.is_written]
        self._removal = Removal(cues.removed | stress.removed, spared)
        self._restyling = cues.restyling
        self._copying = stress.copying
        if cues.removed and faults.openings_suffer_more:
            self._copying.append(OpeningCopies(OPENING_WORDS))
        self.notes = [*cues.notes, *stress.notes]
        self._test_set = self._index_test_set(sample)

    def mend(self, row: TrainingRow) -> Mended:
        if is_blank(row.text):
            return _dropped(row, "blank text") if self._faults.has_blank_leak else Mended([row.text], [])
        if self._test_set and self._test_set.is_copy(row.text):
            return _dropped(row, "in the test set, exactly or nearly")

        removals = self._removal.edits(row.text)
        text = _apply(row.text, removals)
        if _blank_parts(text) > _blank_parts(row.text):
            return _dropped(row, "nothing left without its cues")
        text = (self._storable(text) or row.text) if removals else text
        changes = _as_changes(row.row, "edited", row.text, removals) if text != row.text else []

        for restyling in self._restyling:
            edits = restyling.edits(text, self._rng)
            if restyled := self._try_edits(text, edits):
                changes += _as_changes(row.row, "edited", text, edits)
                text = restyled

        texts = [text]
        for copying in self._copying:
            for edits in copying.copies(row._replace(text=text), self._rng):
                # An opening lacks the cues further on. Leaving those texts out would tie shortness to a class.
                if copy := self._try_edits(text, edits, may_lose_cues=isinstance(copying, OpeningCopies)):
                    changes += _as_changes(row.row, "added", text, edits)
                    texts.append(copy)
        return Mended(texts, changes)

    def _try_edits(self, text: Text, edits: Sequence[ReasonedEdit], may_lose_cues: bool = False) -> Text | None:
        """The edited text. None if it is the same, cannot be stored, or has gained or lost an accepted cue."""
        edited = self._storable(_apply(text, edits)) if edits else None
        if edited is None or edited == text:
            return None
        keeps_accepted = all(len(cue.find(edited)) == len(cue.find(text)) for cue in self._faults.accepted)
        return edited if keeps_accepted or may_lose_cues else None

    def _index_test_set(self, sample: Sample) -> CopyFinder | None:
        test_set = CopyFinder(record.text for record in self._faults.test_texts)
        share = float(np.mean([test_set.is_copy(row.text) for row in sample.rows[:_TEXTS_CHECKED_FOR_COPIES]]))
        if share <= _MOST_DROPPED_AS_COPIES:
            return test_set
        self.notes.append(
            f"The audit's texts hold about {percent(share)} of the training texts, so none was dropped for that. "
            "An audit and a check need texts that the model is not trained on."
        )
        return None


def _checking_for(cues: Sequence[Pattern], rows: Iterable[TrainingRow]) -> Iterator[TrainingRow]:
    """The rows, and then an error if none of them held one of the cues."""
    unseen = cues
    for row in rows:
        unseen = [cue for cue in unseen if not cue.is_in(row.text)]
        yield row
    if unseen:
        names = series([quoted(cue.name) for cue in unseen])
        raise WhywordError(f"No training text holds {names}. A cue is a word, a phrase, or a name from the audit.")


def _check_fits(sample: Sample, faults: Faults) -> None:
    if not sample.rows:
        raise WhywordError("There is no training text to repair.")
    are_pairs, audited_pairs = (not isinstance(rows[0].text, str) for rows in (sample.rows, faults.test_texts))
    if are_pairs != audited_pairs:
        kinds = ["single texts", "pairs"]
        raise WhywordError(
            f"The audit was made on {kinds[audited_pairs]}, but the training data has {kinds[are_pairs]}."
        )


def _apply(text: Text, edits: Sequence[ReasonedEdit]) -> Text:
    return apply_edits(text, [edit for edit, _ in edits])


def _blank_parts(text: Text) -> int:
    """Punctuation alone says as little as nothing. An emoji is no punctuation."""
    return sum(all(map(_is_space_or_punctuation, part)) for part in segments(text))


def _is_space_or_punctuation(character: str) -> bool:
    return is_blank(character) or unicodedata.category(character).startswith("P")


def _dropped(row: TrainingRow, reason: str) -> Mended:
    return Mended([], [Change(row.row, "dropped", reason, row.text, [])])


def _as_changes(row: int, action: Action, text: Text, edits: Sequence[ReasonedEdit]) -> list[Change]:
    reasons = dict.fromkeys(reason for _, reason in edits)
    return [Change(row, action, reason, text, [edit for edit, why in edits if why == reason]) for reason in reasons]
