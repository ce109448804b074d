"""What becomes of each training row, and which rows are added. The rows stream past: first to plan, then to change."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from whyword.audits.wording import quoted
from whyword.display.wording import plural, series
from whyword.errors import WhywordError
from whyword.patterns.phrases import PhrasePattern
from whyword.patterns.styles import LongText
from whyword.repairs.additions import Additions
from whyword.repairs.augmentation import Augmentation
from whyword.repairs.changes import Change, Origin, TrainingRow
from whyword.repairs.faults import Faults
from whyword.repairs.removal import Removal
from whyword.text.copies import CopyFinder
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text, check_length, is_blank, segments

# A class that would lose more of its texts than this share loses none.
_MOST_DROPPED = 0.5


class Repaired(NamedTuple):
    """The row's text and then its copies, or nothing if it is dropped."""

    texts: list[Text]
    origins: list[Origin]
    changes: list[Change]


class Plan:
    """`names` are the features to take out, instead of those that the user rejected.

    Each call of `read_rows` starts anew. `fit` gives an added text as the data's format can hold it.
    """

    def __init__(
        self,
        faults: Faults,
        read_rows: Callable[[], Iterable[TrainingRow]],
        names: Iterable[str] | None,
        seed: int,
        fit: Callable[[Text], Text] = lambda text: text,
    ) -> None:
        self._faults = faults
        features = faults.rejected if names is None else faults.named_cues(names)
        # The widest first, so that "sent from my phone" is still there to find when "phone" goes too.
        self._features = sorted(features, key=lambda feature: (isinstance(feature, PhrasePattern), -len(feature.name)))
        self._removal = Removal(faults.accepted)
        self._test_set = CopyFinder(record.text for record in faults.test_texts if record.label is not None)
        self._augmentation = Augmentation(faults)
        self._notes: list[str] = []
        self._dropped: dict[int, str] = {}
        self.row_count = 0
        self._survey(read_rows(), must_find=names is not None)
        self._additions = Additions(faults, lambda text: fit(self._without_features(text)[0]))
        self._additions.choose(self._kept_rows(read_rows()), self._augmentation.is_copy, seed)
        self._removal.left.clear()

    @property
    def added(self) -> list[Change]:
        """The rows that come from no training text."""
        return [
            Change(TrainingRow(-1, "", label), origin, reason, text, len("".join(segments(text))))
            for text, label, origin, reason in self._additions.rows
        ]

    @property
    def notes(self) -> list[str]:
        """What was left as it is, and why, and what else would help."""
        notes = [*self._additions.notes, *self._augmentation.notes]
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
            return Repaired([], [], [Change(row, None, self._dropped[row.row], "", len("".join(segments(row.text))))])
        text, edits_by_name = self._without_features(row.text)
        if edits_by_name and not _is_emptied(row.text, text) and can_hold(text):
            size = sum(map(_size, edits_by_name.values()))
            repaired = Repaired([text], ["edited"], [Change(row, "edited", " + ".join(edits_by_name), text, size)])
        else:
            text, repaired = row.text, Repaired([row.text], ["kept"], [])
        if is_blank(text) or self._additions.could_add(text):
            return repaired

        for name, copy, edits in self._augmentation.new_copies(text):
            if self._keeps_features(text, copy) and can_hold(copy):
                repaired.texts.append(copy)
                repaired.origins.append("copy")
                repaired.changes.append(Change(row._replace(text=text), "copy", name, copy, _size(edits)))
        return repaired

    def _kept_rows(self, rows: Iterable[TrainingRow]) -> Iterator[TrainingRow]:
        for row in rows:
            if row.row not in self._dropped:
                yield row._replace(text=self._without_features(row.text)[0])

    def _survey(self, rows: Iterable[TrainingRow], must_find: bool) -> None:
        """Check the rows, and choose those to drop."""
        is_regression = self._faults.findings.model.outputs == "regression"
        class_sizes: Counter[str | None] = Counter()
        reasons_by_class: dict[str | None, dict[int, str]] = defaultdict(dict)
        unseen = self._features
        has_text = False
        for row in rows:
            self.row_count += 1
            if not is_blank(row.text):
                self._check_fits(row.text)
                has_text = True
                self._augmentation.notice(row.text)
                unseen = [feature for feature in unseen if not feature.is_in(row.text)]
            class_name = None if is_regression else row.label
            class_sizes[class_name] += 1
            if reason := self._reason_to_drop(row):
                reasons_by_class[class_name][row.row] = reason
        if not has_text:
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
        if self._features and _is_emptied(row.text, self._without_features(row.text)[0]):
            return "nothing left without its cues"
        return None

    def _without_features(self, text: Text) -> tuple[Text, dict[str, list[Edit]]]:
        """The text, and by feature the edits that made it."""
        edits_by_name = {}
        for feature in self._features:
            if edits := self._removal.edits(text, feature):
                edits_by_name[feature.name] = edits
                text = apply_edits(text, edits)
        return text, edits_by_name

    def _keeps_features(self, text: Text, copy: Text) -> bool:
        """Whether the copy loses no accepted feature, and brings back none that was taken out."""
        features = [*self._faults.accepted, *self._features]
        return all(len(feature.find(copy)) == len(feature.find(text)) for feature in features)


def _size(edits: list[Edit]) -> int:
    return sum(max(len(edit.old), len(edit.new)) for edit in edits)


def _is_emptied(before: Text, after: Text) -> bool:
    return any(
        _says_something(old) and not _says_something(new)
        for old, new in zip(segments(before), segments(after), strict=True)
    )


def _says_something(part: str) -> bool:
    """Punctuation alone says as little as nothing. An emoji is no punctuation."""
    return any(not character.isspace() and not unicodedata.category(character).startswith("P") for character in part)
