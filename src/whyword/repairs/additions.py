"""The rows that come from no training text: live texts and model-written sentences."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable

from whyword.audits.wording import quoted
from whyword.display.wording import plural, series
from whyword.repairs.augmentation import digest
from whyword.repairs.changes import Addition, TrainingRow
from whyword.repairs.faults import Faults
from whyword.repairs.live import live_additions
from whyword.repairs.sentences import sentences_to_add
from whyword.repairs.spelling import Spelling
from whyword.text.units import Text, is_blank

# The teacher learns from a sample, so that the rows can stream past.
_MOST_FOR_TEACHER = 10_000
# Model-written sentences, as a share of the training rows. More would drown a small training set.
_MOST_WRITTEN = 0.5


class Additions:
    """`prepare` gives a text as it would be written. What an earlier repair added is not added again."""

    def __init__(self, faults: Faults, prepare: Callable[[Text], Text]) -> None:
        self._faults = faults
        self._sentences = sentences_to_add(faults)
        self._labelled = [one for one in faults.live if one.label is not None]
        offered = [one.text for one in faults.live if self._labelled] + [one.text for one, _ in self._sentences]
        self._prepared = {text: prepare(text) for text in offered}
        self._addable = set(self._prepared.values())
        self.rows: list[Addition] = []
        self.notes: list[str] = []

    def could_add(self, text: Text) -> bool:
        return text in self._addable

    def choose(self, training: Iterable[TrainingRow], is_copy: Callable[[Text], bool], seed: int) -> None:
        """Fill `rows` and `notes`. `training` is read only if there is something to add."""
        self._note_held_out()
        if not self._labelled and not self._sentences:
            return
        label_counts: Counter[str | None] = Counter()
        present: Counter[tuple[Text, str | None]] = Counter()

        def own_rows() -> Iterable[TrainingRow]:
            for row in training:
                if self.could_add(row.text):
                    present[row.text, row.label] += 1
                    label_counts.setdefault(row.label, 0)
                elif not is_copy(row.text) and not is_blank(row.text):
                    label_counts[row.label] += 1
                    yield row

        sample = heapq.nsmallest(_MOST_FOR_TEACHER, own_rows(), key=lambda row: digest(seed, row.text))
        if self._faults.findings.model.outputs == "regression":
            self.notes.append("No live text was added, since a regression needs a number for each.")
            return
        spelling = Spelling(label_counts, self._faults.findings.model, self._faults.label_map)
        wanted = self._live_rows(sample, label_counts.total(), spelling, seed)
        most = int(_MOST_WRITTEN * label_counts.total())
        written = heapq.nsmallest(most, self._sentences, key=lambda pair: digest(seed, pair[0].text))
        wanted += [Addition(one.text, name, "model-written", one.family) for one, name in written]
        self._keep_new(wanted, present, spelling)

    def _note_held_out(self) -> None:
        held_out = sum(one.is_held_out for one in self._labelled)
        if self._labelled:
            self.notes.append(
                f"{held_out:,} of {plural(len(self._labelled), 'labelled live text')} were kept out, so that whyword "
                "check can measure the gain on them."
            )
        elif self._faults.live:
            self.notes.append("No live text was added, since none has a label. Fill in the audit's to-label.csv.")

    def _live_rows(self, sample: list[TrainingRow], size: int, spelling: Spelling, seed: int) -> list[Addition]:
        if not self._labelled:
            return []
        chosen = live_additions(
            [row.text for row in sample],
            [spelling.class_of.get(row.label) for row in sample],
            self._faults.live,
            self._faults.findings.model.classes,
            test_texts=[one.text for one in self._faults.test_texts],
            training_size=size,
            encoder=self._faults.encoder,
            seed=seed,
        )
        self.notes += chosen.notes
        return chosen.rows

    def _keep_new(self, wanted: list[Addition], present: Counter[tuple[Text, str | None]], spelling: Spelling) -> None:
        """`wanted` have classes as their labels. `present` counts the training rows that have their texts."""
        known_texts = {text for text, _ in present}
        unspelt: Counter[str] = Counter()
        classes: dict[str, None] = {}
        skipped = 0
        for row in wanted:
            text, name = self._prepared[row.text], str(row.label)
            if name not in spelling.label_of:
                unspelt[name] += 1
                continue
            label = spelling.label_of[name]
            # Only a person's label may contradict a row that is there.
            if present[text, label] > 0 or (row.origin != "live" and text in known_texts):
                present[text, label] -= 1
                skipped += 1
            elif not is_blank(text):
                self.rows.append(row._replace(text=text, label=label))
                classes[name] = None
        self.notes += filter(None, map(spelling.note_on, classes))
        if skipped:
            self.notes.append(f"Rows that were not added, because the training data has them already: {skipped:,}.")
        if unspelt:
            self.notes.append(
                f"Rows that were not added, because no training row shows how to write "
                f"{series([quoted(name) for name in unspelt])}: {unspelt.total():,}. Add one, and repair again."
            )
