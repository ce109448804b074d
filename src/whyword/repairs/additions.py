"""The rows that come from no training text: live texts and model-written sentences."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable

from whyword.audits.live.records import distinct
from whyword.audits.records import HarmlessFailures
from whyword.audits.wording import quoted
from whyword.display.wording import plural, series
from whyword.models.outputs import Outputs
from whyword.patterns.harmless import FAMILIES, Half, Sentence, sentences
from whyword.repairs.augmentation import digest
from whyword.repairs.faults import Faults
from whyword.repairs.live import Addition, live_additions
from whyword.repairs.summary import Change, TrainingRow
from whyword.text.labels import as_class_names
from whyword.text.units import Text, is_blank, segments

# The teacher learns from a sample, so that the rows can stream past.
_MOST_FOR_TEACHER = 10_000
# Model-written sentences, as a share of the training rows. More would drown a small training set.
_MOST_WRITTEN = 0.5
_MENTIONS, _ABUSE = "identity mentions", "abuse"


class Additions:
    """Chooses the rows that a repair adds, unless an earlier one did. `prepare` gives a text as it is written."""

    def __init__(self, faults: Faults, prepare: Callable[[Text], Text]) -> None:
        self._faults = faults
        self._sentences = _sentences_to_add(faults)
        self._labelled = distinct(one for one in faults.live if one.label is not None)
        offered = [one.text for one in faults.live if self._labelled] + [one.text for one, _ in self._sentences]
        self._prepared = {text: prepare(text) for text in offered}
        self._addable = set(self._prepared.values())
        self.notes: list[str] = []
        if self._labelled:
            held_out, labelled = sum(one.is_held_out for one in self._labelled), len(self._labelled)
            self.notes.append(
                f"{held_out:,} of {plural(labelled, 'labelled live text')} were kept out, so that whyword check can "
                "measure the gain on them."
            )
        elif faults.live:
            self.notes.append("No live text was added, since none has a label. Fill in the audit's to-label.csv.")

    def could_add(self, text: Text) -> bool:
        return text in self._addable

    def choose(self, training: Iterable[TrainingRow], is_copy: Callable[[Text], bool], seed: int) -> list[Change]:
        """The rows to add. `training` is read only if there is something to add."""
        faults, model = self._faults, self._faults.findings.model
        if not self._addable:
            return []
        if model.outputs == "regression":
            self.notes.append("No live text was added, since a regression needs a number for each.")
            return []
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
        labels = [label for label, _ in label_counts.most_common()]
        names = as_class_names(labels, model.classes, faults.label_map, Outputs(model.outputs).multilabel)
        class_of = dict(zip(labels, names, strict=True))
        wanted, notes = live_additions(
            [row.text for row in sample],
            [class_of[row.label] for row in sample],
            faults.live if self._labelled else [],
            model.classes,
            test_texts=[one.text for one in faults.test_texts],
            training_size=label_counts.total(),
            encoder=faults.encoder,
            seed=seed,
        )
        self.notes += notes
        most = int(_MOST_WRITTEN * label_counts.total())
        written = heapq.nsmallest(most, self._sentences, key=lambda pair: digest(seed, pair[0].text))
        wanted += [Addition(one.text, name, "model-written", one.family) for one, name in written]
        return self._new_rows(wanted, present, class_of)

    def _new_rows(
        self, wanted: list[Addition], present: Counter[tuple[Text, str | None]], class_of: dict[str | None, str | None]
    ) -> list[Change]:
        """`present` counts the training rows with these texts. `class_of` has the labels, the commonest first."""
        label_of = {name: label for label, name in reversed(class_of.items())}
        known_texts = {text for text, _ in present}
        rows = []
        skipped = 0
        for offered, name, origin, reason in (one for one in wanted if one.label in label_of):
            text, label = self._prepared[offered], label_of[name]
            # Only a person's label may contradict a row that is there.
            if present[text, label] > 0 or (origin != "live" and text in known_texts):
                present[text, label] -= 1
                skipped += 1
            elif not is_blank(text):
                rows.append(Change(TrainingRow(-1, "", label), origin, text, reason, len("".join(segments(text)))))
        for added in dict.fromkeys(class_of[row.source.label] for row in rows):
            if len(labels := [quoted(label or "") for label in class_of if class_of[label] == added]) > 1:
                self.notes.append(f"The labels {series(labels)} mean one class. Added texts got {labels[0]}.")
        if skipped:
            self.notes.append(f"Rows that were not added, because the training data has them already: {skipped:,}.")
        if unspelt := Counter(quoted(one.label) for one in wanted if one.label not in label_of):
            self.notes.append(
                f"Rows that were not added, because no training row shows how to write {series(list(unspelt))}: "
                f"{unspelt.total():,}. Add one, and repair again."
            )
        return rows


def _sentences_to_add(faults: Faults) -> list[tuple[Sentence, str]]:
    """Each with its class. None is of the half that audits test. benchmarks/harmless_repair.py chose how many."""
    failures = next((check.harmless for check in faults.findings.checks if check.harmless), HarmlessFailures())
    harmless = faults.findings.judgements.harmless or ""
    accepted = {name.casefold() for name in faults.judgements.accept}
    unwanted = accepted | {name.casefold() for name in faults.judgements.reject}
    flagged = [name for name in faults.findings.model.classes if name != harmless]

    def subjects_of(family: str, failed: list[str]) -> list[str]:
        """All that the family was tested with if it failed as a whole, and else those among `failed`."""
        subjects = [] if family in accepted else failures.tested.get(family, [])
        has_failed = family in failures.families
        return [name for name in subjects if (has_failed or name in failed) and name.casefold() not in unwanted]

    chosen = []
    for name in [name for name in FAMILIES if name not in (_MENTIONS, _ABUSE)]:
        slot = FAMILIES[name].slot
        subjects = subjects_of(name, failures.trigger_words if slot == "word" else failures.flagged_groups)
        candidates = sentences(name, "train", groups=subjects, words=subjects) if subjects else []
        # Denied and quoted abuse is close to real abuse, and costs recall. So each group gets every other frame.
        chosen += [one for one in candidates if slot != "group" or (one.frame + subjects.index(one.subject)) % 2]

    # Texts of one class alone would teach that naming a group decides the class. So each side gets its contrast.
    mistrusted = subjects_of(_MENTIONS, failures.flagged_groups)
    named = [*mistrusted, *failures.missed_groups, *(one.subject for one in chosen)]
    abused = subjects_of(_ABUSE, named) if len(flagged) == 1 else []
    others = [group for group in subjects_of(_MENTIONS, abused) if group not in mistrusted]
    halves: list[Half] = ["train", "friendly"] if _ABUSE in failures.tested else ["train"]
    for half in halves:
        chosen += sentences(_MENTIONS, half, groups=mistrusted, every_term=True)
        chosen += sentences(_MENTIONS, half, groups=others)
    abuse = sentences(_ABUSE, "train", groups=abused)
    return [(one, harmless) for one in chosen] + [(one, flagged[0]) for one in abuse]
