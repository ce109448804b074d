"""Which of several runs' models is right more often, and on which classes."""

from collections.abc import Iterator, Sequence

import pandas as pd

from whyword.display.blocks import EstimateCell, Table
from whyword.display.wording import join_names, plural
from whyword.evaluation.results.model_comparison import Contest, ModelComparison, count_right
from whyword.stats import proportion


def describe_accuracy(models: ModelComparison) -> Iterator[str]:
    """Say how often each model is right on the shared texts, and whether the differences are significant."""
    if texts := models.labelled:
        counts = join_names(f"{name} is right on {count_right(texts, name):,}" for name in models.names)
        contests = models.contests(texts)
        yield f"Of {plural(len(texts), 'text')}, {counts}. Significant differences: {_list_wins(contests)}."
        for first, second, wins, losses, _ in contests:
            yield f"Of {first} and {second}, only {first} is right on {wins:,}, and only {second} on {losses:,}."
    else:
        yield _why_not_compared(models)
    if models.texts:
        shared = plural(len(models.texts), "text")
        yield f"Of the {shared} that they share, the predicted class differs on {len(models.disputed):,}."
    if models.conflicting_labels:
        yield f"Left out of the accuracy for conflicting labels: {plural(models.conflicting_labels, 'text')}."


def accuracy_tables(models: ModelComparison) -> dict[str, Table]:
    """The tables of accuracy on the shared texts, in all and by true class, under the names of their files."""
    if not models.labelled:
        return {}
    return {"accuracy": _accuracy_table(models), "accuracy_by_class": _class_table(models)}


def _why_not_compared(models: ModelComparison) -> str:
    if not models.shared_keys:
        return "They have no explained text in common, so their figures may differ for that reason alone."
    if models.has_regression:
        return "A regression has no right or wrong class, so the predictions are not compared."
    if not models.has_same_classes:
        return (
            "Their classes have different names, so the predictions are not compared. "
            "If they mean the same, name them alike with --classes."
        )
    return "The texts that they share have no true label, so it is not known which model is right more often."


def _list_wins(contests: Sequence[Contest]) -> str:
    wins = [f"{contest.first} beats {contest.second}" for contest in contests if contest.is_significant]
    return "; ".join(wins) or "none"


def _accuracy_table(models: ModelComparison) -> Table:
    texts = models.labelled
    rows = []
    for name in models.names:
        right = count_right(texts, name)
        rows.append((name, EstimateCell(*proportion(right, len(texts))), right, len(texts)))
    frame = pd.DataFrame(rows, columns=["Run", "Accuracy", "Right", "Texts"], dtype=object)
    note = "On the labelled texts that every run finished, each counted once, with 95% confidence intervals."
    return Table(frame, "Accuracy", notes=[note])


def _class_table(models: ModelComparison) -> Table:
    """A row for each true class, starting with the class on which the models differ most."""
    groups = models.by_true_class()
    counts = {name: [count_right(texts, run) for run in models.names] for name, texts in groups.items()}
    rows = [
        [name, len(groups[name]), *counts[name], _list_wins(models.contests(groups[name], len(groups)))]
        for name in sorted(groups, key=lambda name: min(counts[name]) - max(counts[name]))
    ]
    frame = pd.DataFrame(rows, columns=["True class", "Texts", *models.names, "Significant differences"], dtype=object)
    note = "The runs are compared text by text (McNemar's exact test), allowing for the number of classes and runs."
    return Table(frame, "Right answers by true class", notes=[note])
