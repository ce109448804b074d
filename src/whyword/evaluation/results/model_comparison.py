"""The predictions of several runs on the texts that they share, and whether one run is right more often."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from whyword.evaluation.results.figures import Results
from whyword.stats import SIGNIFICANCE_LEVEL, sign_test_p_values

# The names of some classes, in the first run's spelling and order.
Classes = tuple[str, ...]


class SharedText(NamedTuple):
    """A distinct text that every run has finished."""

    key: str
    # Its place in the first run.
    row: int
    # None if no run gives it a label, or if it was given different ones.
    label: Classes | None
    # By the run's name.
    predicted: dict[str, Classes]

    @property
    def is_disputed(self) -> bool:
        return len(set(self.predicted.values())) > 1

    @property
    def right_runs(self) -> tuple[str, ...]:
        return tuple(name for name, classes in self.predicted.items() if classes == self.label)


class Contest(NamedTuple):
    """Two runs on the same labelled texts. The first is right at least as often as the second."""

    first: str
    second: str
    only_first_right: int
    only_second_right: int
    is_significant: bool


class ModelComparison:
    """Pairs the runs' predictions by text. A repeated text counts once, since it is one observation."""

    def __init__(self, runs: Mapping[str, Results]) -> None:
        self.names = list(runs)
        rows_by_run = {name: _finished_rows(results) for name, results in runs.items()}
        first_rows = rows_by_run[self.names[0]]
        self.shared_keys = [key for key in first_rows if all(key in rows for rows in rows_by_run.values())]
        self.has_regression = any(results.manifest.model.regression for results in runs.values())

        classes = runs[self.names[0]].manifest.model.classes
        spellings = {name: _respell(results.manifest.model.classes, classes) for name, results in runs.items()}
        self.has_same_classes = not self.has_regression and all(spellings.values())
        # Empty unless the predictions can be compared.
        self.texts: list[SharedText] = []
        self.conflicting_labels = 0
        if not self.has_same_classes:
            return

        def name_classes(run: str, columns: Sequence[int]) -> Classes:
            return tuple(sorted((spellings[run][column] for column in columns), key=classes.index))

        labels_by_key: dict[str, set[Classes]] = defaultdict(set)
        for name, results in runs.items():
            for item in results.items:
                if item.label is not None:
                    labels_by_key[item.key].add(name_classes(name, item.label))
        for key in self.shared_keys:
            labels = labels_by_key[key]
            self.conflicting_labels += len(labels) > 1
            label = next(iter(labels)) if len(labels) == 1 else None
            predicted = {name: name_classes(name, runs[name].predictions[rows_by_run[name][key]]) for name in runs}
            self.texts.append(SharedText(key, first_rows[key], label, predicted))

    @property
    def labelled(self) -> list[SharedText]:
        return [text for text in self.texts if text.label is not None]

    @property
    def disputed(self) -> list[SharedText]:
        return [text for text in self.texts if text.is_disputed]

    def by_true_class(self) -> dict[str, list[SharedText]]:
        """The labelled texts of each class that has any."""
        groups = defaultdict(list)
        for text in self.texts:
            for name in text.label or ():
                groups[name].append(text)
        return dict(groups)

    def contests(self, texts: Sequence[SharedText], group_count: int = 1) -> list[Contest]:
        """Every pair of runs on these labelled texts, which are one of `group_count` groups that are looked at.

        The test is McNemar's exact one: if neither run is better, a text that only one gets right is a toss of a coin.
        Bonferroni's correction covers the pairs and the groups.
        """
        alpha = SIGNIFICANCE_LEVEL / (math.comb(len(self.names), 2) * group_count)
        best_first = sorted(self.names, key=lambda name: -count_right(texts, name))
        winners_by_text = [text.right_runs for text in texts]
        contests = []
        for first, second in combinations(best_first, 2):
            wins = sum(first in winners and second not in winners for winners in winners_by_text)
            losses = sum(second in winners and first not in winners for winners in winners_by_text)
            contests.append(Contest(first, second, wins, losses, bool(sign_test_p_values(wins, losses) < alpha)))
        return contests


def count_right(texts: Sequence[SharedText], run: str) -> int:
    """How many of the texts this run's model classifies correctly."""
    return sum(text.predicted[run] == text.label for text in texts)


def _finished_rows(results: Results) -> dict[str, int]:
    """The first row of each finished text by its key, in the run's order."""
    rows: dict[str, int] = {}
    for row, (item, state) in enumerate(zip(results.items, results.states, strict=True)):
        if state == "done":
            rows.setdefault(item.key, row)
    return rows


def _respell(classes: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """The classes as `wanted` spells them, since models differ in case and order. Empty if they are other classes."""
    by_folded_name = {name.casefold(): name for name in wanted}
    respelled = [name if name in wanted else by_folded_name.get(name.casefold(), name) for name in classes]
    return respelled if sorted(respelled) == sorted(wanted) else []
