"""What becomes of each training row. One pass over the rows makes the plan, and a second one applies it."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from whyword.audits.stress import catalogue
from whyword.audits.wording import quoted, series
from whyword.display.wording import plural
from whyword.errors import WhywordError
from whyword.patterns.phrases import PhrasePattern
from whyword.patterns.styles import LongText
from whyword.patterns.tokens import words_in
from whyword.repairs.changes import Change
from whyword.repairs.faults import Faults
from whyword.repairs.removal import Removal
from whyword.text.copies import CopyFinder
from whyword.text.edits import apply_edits
from whyword.text.units import Text, check_length, is_blank, segments

# Each failed robustness test gets copies of this share of the texts, and all together never more than double the data.
_COPIED_SHARE = 0.5
# A class that would lose more of its texts than this share loses none.
_MOST_DROPPED = 0.5


class TrainingRow(NamedTuple):
    """`row` counts from 0, in the user's list or file."""

    row: int
    text: Text
    label: str | None


class Repaired(NamedTuple):
    """The row's text and then its copies, or nothing if it is dropped."""

    texts: list[Text]
    changes: list[Change]


class Plan:
    """`names` are the features to take out, instead of those that the user rejected."""

    def __init__(self, faults: Faults, rows: Iterable[TrainingRow], names: Iterable[str] | None, seed: int) -> None:
        self._faults = faults
        self._rng = np.random.default_rng(seed)
        features = faults.rejected if names is None else faults.named_cues(names)
        # The widest first, so that "sent from my phone" is still there to find when "phone" goes too.
        self._features = sorted(features, key=lambda feature: (isinstance(feature, PhrasePattern), -len(feature.name)))
        self._removal = Removal(faults.accepted)
        self._test_set = CopyFinder(record.text for record in faults.test_texts if record.label is not None)
        self._notes: list[str] = []
        self._dropped: dict[int, str] = {}
        self._vocabulary: set[str] = set()
        self.row_count = 0
        self._survey(rows, must_find=names is not None)
        self._removal.left.clear()

        failed = {problem.subject for problem in faults.findings.problems_of("stress")}
        tests = [*catalogue.tests_for_any_language(self._vocabulary), catalogue.SIGNATURE]
        self._augmentations = [test for test in tests if test.name in failed]

    @property
    def notes(self) -> list[str]:
        """What was left as it is, and why."""
        notes = []
        if unjudged := [quoted(cue.name) for cue in self._faults.reported if cue not in self._features]:
            notes.append(f"Left in the texts: {series(unjudged)}. To take a feature out, name it with --cue.")
        notes += [
            f"{quoted(name)} stays in {plural(count, 'place')}, as part of a tag, a link, an address or an accepted "
            "feature. [markup], [URL] and [e-mail address] take those out whole."
            for name, count in self._removal.left.items()
            if count
        ]
        if any(isinstance(feature, LongText) for feature in self._features):
            notes.append("A text's length cannot be taken out. Cut all texts to one length if you can.")
        return [*notes, *self._notes]

    def repair(self, row: TrainingRow, can_hold: Callable[[Text], bool] = lambda text: True) -> Repaired:
        """`can_hold` says whether the row can take a changed text."""
        if row.row in self._dropped:
            return Repaired([], [Change(row.row, "dropped", self._dropped[row.row], row.text, [])])
        text, changes = self._without_features(row)
        if changes and (_is_emptied(row.text, text) or not can_hold(text)):
            text, changes = row.text, []

        texts = [text]
        for test in self._augmentations:
            if is_blank(text) or self._rng.random() >= min(_COPIED_SHARE, 1 / len(self._augmentations)):
                continue
            edits = test.edits(text, self._rng)
            copy = apply_edits(text, edits)
            if copy != text and self._keeps_accepted(text, copy) and can_hold(copy):
                texts.append(copy)
                changes.append(Change(row.row, "added", test.name, text, edits))
        return Repaired(texts, changes)

    def _survey(self, rows: Iterable[TrainingRow], must_find: bool) -> None:
        """Check the rows, and choose those to drop."""
        is_regression = self._faults.findings.model.outputs == "regression"
        class_sizes: Counter[str | None] = Counter()
        reasons_by_class: dict[str | None, dict[int, str]] = defaultdict(dict)
        unseen = self._features
        for row in rows:
            self.row_count += 1
            if not is_blank(row.text):
                self._check_fits(row.text)
                self._vocabulary.update(*map(words_in, segments(row.text)))
                unseen = [feature for feature in unseen if not feature.is_in(row.text)]
            class_name = None if is_regression else row.label
            class_sizes[class_name] += 1
            if reason := self._reason_to_drop(row):
                reasons_by_class[class_name][row.row] = reason
        if not self._vocabulary:
            raise WhywordError("There is no training text to repair.")
        if unseen:
            absence = f"No training text holds {series([quoted(feature.name) for feature in unseen])}."
            if must_find:
                raise WhywordError(f"{absence} A feature is a word, a phrase, or a name from the audit.")
            self._notes.append(absence)

        spared = [
            name for name, reasons in reasons_by_class.items() if len(reasons) > _MOST_DROPPED * class_sizes[name]
        ]
        for class_name, reasons in reasons_by_class.items():
            if class_name not in spared:
                self._dropped |= reasons
        if spared:
            why = Counter(reason for name in spared for reason in reasons_by_class[name].values())
            self._notes.append(
                f"Most texts labelled {series([quoted(name or 'nothing') for name in spared])} would have been dropped "
                f"({series(list(why))}), so none of them was."
            )

    def _check_fits(self, text: Text) -> None:
        check_length(text)
        kinds = ["single texts" if isinstance(one, str) else "pairs" for one in (self._faults.test_texts[0].text, text)]
        if kinds[0] != kinds[1]:
            raise WhywordError(f"The audit was made on {kinds[0]}, but the training data has {kinds[1]}.")

    def _reason_to_drop(self, row: TrainingRow) -> str | None:
        if is_blank(row.text):
            return "blank text" if self._faults.has_blank_leak else None
        if self._test_set.is_copy(row.text):
            return "in the test set, exactly or nearly"
        if self._features and _is_emptied(row.text, self._without_features(row)[0]):
            return "nothing left without its cues"
        return None

    def _without_features(self, row: TrainingRow) -> tuple[Text, list[Change]]:
        text = row.text
        changes = []
        for feature in self._features:
            if edits := self._removal.edits(text, feature):
                changes.append(Change(row.row, "edited", feature.name, text, edits))
                text = apply_edits(text, edits)
        return text, changes

    def _keeps_accepted(self, text: Text, copy: Text) -> bool:
        return all(len(feature.find(copy)) == len(feature.find(text)) for feature in self._faults.accepted)


def _is_emptied(before: Text, after: Text) -> bool:
    return any(
        _says_something(old) and not _says_something(new)
        for old, new in zip(segments(before), segments(after), strict=True)
    )


def _says_something(part: str) -> bool:
    """Punctuation alone says as little as nothing. An emoji is no punctuation."""
    return any(not character.isspace() and not unicodedata.category(character).startswith("P") for character in part)
