"""What becomes of each training row, and which rows are added. The rows stream past: first to plan, then to change."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from whyword.audits.records import BLANK_TEXT
from whyword.audits.wording import quoted
from whyword.display.wording import series
from whyword.errors import WhywordError
from whyword.repairs.additions import Additions
from whyword.repairs.augmentation import Augmentation
from whyword.repairs.faults import Faults
from whyword.repairs.removal import Removal, is_emptied
from whyword.repairs.summary import Change, TrainingRow
from whyword.text.copies import CopyFinder
from whyword.text.edits import Edit
from whyword.text.units import Text, check_length, is_blank, segments

# A class that would lose more of its texts than this share loses none.
_MOST_DROPPED = 0.5


class Plan:
    """`names` are the features to take out, instead of those that the user rejected.

    Each call of `read_rows` starts anew. `fit` gives an added text as the data's format can hold it. `added` has the
    rows that come from no training text.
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
        self._removal = removal = Removal(faults, names)
        self._test_set = CopyFinder(record.text for record in faults.test_texts if record.label is not None)
        self._drops_blanks = any(problem.subject == BLANK_TEXT for problem in faults.findings.problems_of("leak"))
        self._augmentation = Augmentation(faults)
        self._notes: list[str] = []
        self._dropped: dict[int, str] = {}
        self.row_count = 0
        self._survey(read_rows(), must_find=names is not None)
        self._additions = Additions(faults, lambda text: fit(removal.apply(text)[0]))
        kept = (row._replace(text=removal.apply(row.text)[0]) for row in read_rows() if row.row not in self._dropped)
        self.added = self._additions.choose(kept, self._augmentation.is_copy, seed)
        removal.left.clear()

    @property
    def notes(self) -> list[str]:
        """What was left as it is, and why, and what else would help."""
        return [*self._additions.notes, *self._augmentation.notes, *self._removal.notes, *self._notes]

    def repair(self, row: TrainingRow, can_hold: Callable[[Text], bool] = lambda text: True) -> list[Change]:
        """What becomes of the row, and then its copies. `can_hold` says whether it can take a changed text."""
        if row.row in self._dropped:
            return [Change(row, "dropped", "", self._dropped[row.row], len("".join(segments(row.text))))]
        text, edits_by_name = self._removal.apply(row.text)
        versions = [Change(row, "edited", text, " + ".join(edits_by_name), sum(map(_size, edits_by_name.values())))]
        if not edits_by_name or is_emptied(row.text, text) or not can_hold(text):
            text, versions = row.text, [Change(row, "kept", row.text)]
        if not is_blank(text) and not self._additions.could_add(text):
            for name, copy, edits in self._augmentation.new_copies(text):
                if self._removal.keeps_features(text, copy) and can_hold(copy):
                    versions.append(Change(row._replace(text=text), "copy", copy, name, _size(edits)))
        return versions

    def _survey(self, rows: Iterable[TrainingRow], must_find: bool) -> None:
        """Check the rows, and choose those to drop."""
        is_regression = self._faults.findings.model.outputs == "regression"
        class_sizes: Counter[str | None] = Counter()
        reasons_by_class: dict[str | None, dict[int, str]] = defaultdict(dict)
        unseen = self._removal.features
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

        spared = []
        for class_name, reasons in reasons_by_class.items():
            if len(reasons) > _MOST_DROPPED * class_sizes[class_name]:
                spared.append(f"{quoted(class_name or 'nothing')} ({series(list(dict.fromkeys(reasons.values())))})")
            else:
                self._dropped |= reasons
        if spared:
            self._notes.append(f"Most texts labelled {series(spared)} would have been dropped, so none of them was.")

    def _check_fits(self, text: Text) -> None:
        check_length(text)
        kinds = ["single texts" if isinstance(one, str) else "pairs" for one in (self._faults.test_texts[0].text, text)]
        if kinds[0] != kinds[1]:
            raise WhywordError(f"The audit was made on {kinds[0]}, but the training data has {kinds[1]}.")

    def _reason_to_drop(self, row: TrainingRow) -> str | None:
        if is_blank(row.text):
            return "blank text" if self._drops_blanks else None
        if self._test_set.is_copy(row.text):
            return "in the test set, exactly or nearly"
        if self._removal.features and is_emptied(row.text, self._removal.apply(row.text)[0]):
            return "nothing left without its cues"
        return None


def _size(edits: list[Edit]) -> int:
    return sum(max(len(edit.old), len(edit.new)) for edit in edits)
