"""Which of several runs' models is right more often, on the texts that every run has finished."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from whyword.display.blocks import EstimateCell, Table
from whyword.display.wording import join_names, plural
from whyword.evaluation.results.figures import Results
from whyword.stats import SIGNIFICANCE_LEVEL, proportion, sign_test_p_values
from whyword.text.units import segments

_OTHER_CLASSES = (
    "Their classes have different names, so the predictions are not compared. "
    "If they mean the same, name them alike with --classes."
)
# The names of some classes, in the first run's spelling and order.
Classes = tuple[str, ...]


class SharedText(NamedTuple):
    # Its place in the first run.
    row: int
    text: str
    # None if no run gives it a label, or if it was given different ones.
    label: Classes | None
    # By the run's name.
    predicted: dict[str, Classes]

    def right_runs(self) -> list[str]:
        return [name for name, classes in self.predicted.items() if classes == self.label]


class ModelComparison:
    """Pairs the runs' predictions by text. A repeated text counts once, since it is one observation."""

    def __init__(self, runs: Mapping[str, Results]) -> None:
        self.names = list(runs)
        first_run = runs[self.names[0]]
        classes = first_run.manifest.model.classes
        spellings = {name: _respell(run.manifest.model.classes, classes) for name, run in runs.items()}
        # By run, the first row of each finished text's key.
        rows = {
            name: {run.items[row].key: run.first_rows[row] for row in run.rows["done"]} for name, run in runs.items()
        }
        shared_keys = [key for key in rows[self.names[0]] if all(key in rows[name] for name in runs)]
        # Why the predictions cannot be compared, or empty if they can.
        self.obstacle = ""
        if not shared_keys:
            self.obstacle = "They have no explained text in common, so their figures may differ for that reason alone."
        elif any(run.manifest.model.regression for run in runs.values()):
            self.obstacle = "A regression has no right or wrong class, so the predictions are not compared."
        elif any(sorted(spelling) != sorted(classes) for spelling in spellings.values()):
            self.obstacle = _OTHER_CLASSES

        def name_classes(run: str, columns: Sequence[int]) -> Classes:
            return tuple(sorted((spellings[run][column] for column in columns), key=classes.index))

        labels: dict[str, set[Classes]] = defaultdict(set)
        self.texts: list[SharedText] = []
        if not self.obstacle:
            for name, run in runs.items():
                for item in run.items:
                    if item.label is not None:
                        labels[item.key].add(name_classes(name, item.label))
            for key in shared_keys:
                row = int(rows[self.names[0]][key])
                label = next(iter(labels[key])) if len(labels[key]) == 1 else None
                predicted = {name: name_classes(name, run.predictions[rows[name][key]]) for name, run in runs.items()}
                self.texts.append(SharedText(row, " ‖ ".join(segments(first_run.items[row].text)), label, predicted))
        self.conflict_count = sum(len(labels[key]) > 1 for key in shared_keys)
        self.labelled = [text for text in self.texts if text.label is not None]
        self.disputed = [text for text in self.texts if len(set(text.predicted.values())) > 1]

    def describe(self) -> Iterator[str]:
        """Say how often each model is right, and whether the differences are significant."""
        if texts := self.labelled:
            counts = join_names(f"{name} is right on {right:,}" for name, right in self._count_right(texts).items())
            yield f"Of {plural(len(texts), 'text')}, {counts}. Significant differences: {self._list_wins(texts)}."
            for first, second, wins, losses in self._contests(texts):
                yield f"Of {first} and {second}, only {first} is right on {wins:,}, and only {second} on {losses:,}."
        else:
            yield self.obstacle or "The texts that they share have no true label, so it is not known which is right."
        if self.texts:
            shared = plural(len(self.texts), "text")
            yield f"Of the {shared} that they share, the predicted class differs on {len(self.disputed):,}."
        if self.conflict_count:
            yield f"Left out of the accuracy for conflicting labels: {plural(self.conflict_count, 'text')}."

    def accuracy_tables(self) -> dict[str, Table]:
        """The accuracy in all and by true class, under the names of their files."""
        if not self.labelled:
            return {}
        total = len(self.labelled)
        right = self._count_right(self.labelled)
        rows = [[name, EstimateCell(*proportion(right[name], total)), right[name], total] for name in self.names]
        frame = pd.DataFrame(rows, columns=["Run", "Accuracy", "Right", "Texts"], dtype=object)
        note = "On the labelled texts that every run finished, each counted once, with 95% confidence intervals."
        return {"accuracy": Table(frame, "Accuracy", notes=[note]), "accuracy_by_class": self._class_table()}

    def disagreements_table(self) -> Table:
        rows = [
            [text.row, text.text, *map(list_classes, [text.label, *text.predicted.values()])] for text in self.disputed
        ]
        columns = ["Row", "Text", "True", *(f"Predicted by {name}" for name in self.names)]
        return Table(pd.DataFrame(rows, columns=columns, dtype=object), "Texts on which the predictions differ")

    def _class_table(self) -> Table:
        """A row for each true class, starting with the class on which the models differ most."""
        groups = defaultdict(list)
        for text in self.labelled:
            for name in text.label or ():
                groups[name].append(text)
        counts = {name: self._count_right(texts).values() for name, texts in groups.items()}
        rows = [
            [name, len(groups[name]), *counts[name], self._list_wins(groups[name], len(groups))]
            for name in sorted(groups, key=lambda name: min(counts[name]) - max(counts[name]))
        ]
        frame = pd.DataFrame(
            rows, columns=["True class", "Texts", *self.names, "Significant differences"], dtype=object
        )
        note = "The runs are compared text by text (McNemar's exact test), allowing for the number of classes and runs."
        return Table(frame, "Right answers by true class", notes=[note])

    def _count_right(self, texts: Sequence[SharedText]) -> dict[str, int]:
        return {name: sum(text.predicted[name] == text.label for text in texts) for name in self.names}

    def _contests(self, texts: Sequence[SharedText]) -> Iterator[tuple[str, str, int, int]]:
        """Each pair of runs, the better one first, and on how many texts each of the two alone is right."""
        right = self._count_right(texts)
        for first, second in combinations(sorted(right, key=lambda name: -right[name]), 2):
            both = sum(text.predicted[first] == text.predicted[second] == text.label for text in texts)
            yield first, second, right[first] - both, right[second] - both

    def _list_wins(self, texts: Sequence[SharedText], group_count: int = 1) -> str:
        """The significant differences on these texts, which are one of `group_count` groups that are looked at.

        The test is McNemar's exact one: if neither run is better, a text that only one gets right is a toss of a coin.
        Bonferroni's correction covers the pairs and the groups.
        """
        alpha = SIGNIFICANCE_LEVEL / (math.comb(len(self.names), 2) * group_count)
        significant = [
            f"{first} beats {second}"
            for first, second, wins, losses in self._contests(texts)
            if sign_test_p_values(wins, losses) < alpha
        ]
        return "; ".join(significant) or "none"


def list_classes(classes: Classes | None) -> str | None:
    return None if classes is None else ", ".join(classes) or "none"


def _respell(classes: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """The classes as `wanted` spells them, since models differ in case."""
    by_folded_name = {name.casefold(): name for name in wanted}
    return [name if name in wanted else by_folded_name.get(name.casefold(), name) for name in classes]
