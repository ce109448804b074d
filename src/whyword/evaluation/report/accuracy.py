"""Which of several runs' models is right more often, and on which classes."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from whyword.display.blocks import Block, EstimateCell, Folded, Heading, Paragraph, Table
from whyword.display.wording import join_names, plural
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.model_comparison import Contest, ModelComparison, SharedText, count_right
from whyword.stats import estimate_share

# A longer table of classes is folded, so that it does not push the texts far down.
_MAX_UNFOLDED_CLASSES = 12
_AUDIT_HINT = (
    "To compare two models on all your data, and by the words that they rely on, run "
    "whyword audit MODEL DATA --against OTHER --out FOLDER."
)


def describe_accuracy(models: ModelComparison, runs: Mapping[str, Results]) -> list[str]:
    """The answer in one sentence, and then its grounds."""
    if not models.labelled:
        return [_why_not_compared(models), *_describe_each_alone(runs), *_describe_predictions(models)]
    contests = models.contests(models.labelled)
    return [
        _headline(models, contests),
        *(_describe_contest(contest) for contest in contests if contest.only_first_right),
        *_describe_classes(models),
        *_describe_predictions(models),
    ]


def accuracy_tables(models: ModelComparison) -> dict[str, Table]:
    """Accuracy on the shared texts, in all and by true class, under the names of their files."""
    if not models.labelled:
        return {}
    return {"accuracy": _accuracy_table(models), "accuracy_by_class": _class_table(models)}


def accuracy_section(models: ModelComparison, runs: Mapping[str, Results]) -> Iterator[Block]:
    headline, *grounds = describe_accuracy(models, runs)
    yield Heading("Which model is right")
    yield Paragraph(headline, tone="lead" if models.labelled else "plain")
    yield from map(Paragraph, grounds)
    for table in accuracy_tables(models).values():
        yield table if len(table.frame) <= _MAX_UNFOLDED_CLASSES else Folded(table.caption, [table])
    yield Paragraph(_AUDIT_HINT, tone="quiet")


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


def _describe_each_alone(runs: Mapping[str, Results]) -> Iterator[str]:
    for name, results in runs.items():
        outcomes = [outcome for outcome in results.subsets if outcome]
        if outcomes and not results.manifest.model.regression:
            yield f"By itself, {name} is right on {outcomes.count('right'):,} of its {plural(len(outcomes), 'text')}."


def _headline(models: ModelComparison, contests: Sequence[Contest]) -> str:
    best = contests[0].first
    texts = models.labelled
    counts = join_names(f"{name} on {count_right(texts, name):,}" for name in models.names if name != best)
    tally = f"Of {plural(len(texts), 'text')}, {best} is right on {count_right(texts, best):,}, {counts}."
    beaten = [contest.second for contest in contests if contest.first == best and contest.is_real]
    if beaten:
        return f"{best} is right more often than {join_names(beaten)}. {tally}"
    if contests[0].lead:
        return f"{tally} The lead of {best} is within chance."
    return f"{tally} No model is ahead."


def _describe_contest(contest: Contest) -> str:
    chance = "more than chance explains" if contest.is_real else "within chance"
    return (
        f"{contest.first} is right on {plural(contest.only_first_right, 'text')} that {contest.second} gets wrong, "
        f"and {contest.second} on {contest.only_second_right:,} the other way round. That difference is {chance}."
    )


def _contests_by_class(models: ModelComparison) -> dict[str, list[Contest]]:
    """The classes with the widest gap come first, and so does the widest gap of each."""
    groups = models.by_true_class()
    by_class = {
        name: sorted(models.contests(texts, len(groups)), key=lambda contest: -contest.lead)
        for name, texts in groups.items()
    }
    return dict(sorted(by_class.items(), key=lambda entry: -entry[1][0].lead))


def _describe_classes(models: ModelComparison) -> Iterator[str]:
    by_class = _contests_by_class(models)
    if len(by_class) < 2:
        return
    real = [(name, contest) for name, contests in by_class.items() for contest in contests if contest.is_real]
    for first, second in dict.fromkeys((contest.first, contest.second) for _, contest in real):
        names = [name for name, contest in real if (contest.first, contest.second) == (first, second)]
        yield f"{first} beats {second} beyond chance where the true class is {' or '.join(names)}."
    widest_class, (widest, *_) = next(iter(by_class.items()))
    if widest.lead and not real:
        yield (
            f"The gap is widest where the true class is {widest_class}, with {widest.first} ahead by "
            f"{plural(widest.lead, 'text')}. But no class by itself shows more than chance."
        )


def _describe_predictions(models: ModelComparison) -> Iterator[str]:
    if models.texts:
        shared = plural(len(models.texts), "text")
        yield f"Of the {shared} that they share, the predicted class differs on {len(models.disputed):,}."
    if models.conflicting_labels:
        yield f"Left out of the accuracy for conflicting labels: {plural(models.conflicting_labels, 'text')}."


def _accuracy_table(models: ModelComparison) -> Table:
    texts = models.labelled
    rows = [(name, _accuracy(texts, name), count_right(texts, name), len(texts)) for name in models.names]
    frame = pd.DataFrame(rows, columns=["Run", "Accuracy", "Right", "Texts"], dtype=object)
    note = "On the labelled texts that every run finished, each counted once, with 95% intervals."
    return Table(frame, "Accuracy", notes=[note])


def _accuracy(texts: Sequence[SharedText], run: str) -> EstimateCell:
    is_right = np.array([run in text.right_runs for text in texts], float)
    return EstimateCell(*estimate_share(is_right, np.ones(len(texts))))


def _class_table(models: ModelComparison) -> Table:
    groups = models.by_true_class()
    rows = []
    for name, contests in _contests_by_class(models).items():
        right_counts = [count_right(groups[name], run) for run in models.names]
        rows.append([name, len(groups[name]), *right_counts, _describe_gap(contests)])
    frame = pd.DataFrame(rows, columns=["True class", "Texts", *models.names, "Difference"], dtype=object)
    note = "The runs are compared text by text (McNemar's exact test), allowing for the number of classes and runs."
    return Table(frame, "Right answers by true class", notes=[note])


def _describe_gap(contests: Sequence[Contest]) -> str:
    wins = [f"{contest.first} beats {contest.second}" for contest in contests if contest.is_real]
    if wins:
        return "; ".join(wins)
    return "within chance" if any(contest.lead for contest in contests) else "none"
