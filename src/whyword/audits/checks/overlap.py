"""Train-test leakage: test texts that the training set holds, and texts that it labels in two ways."""

from collections import defaultdict

import numpy as np

from whyword.audits.context import AuditContext, Check, has_training_set
from whyword.audits.records import CheckResult, Column, Problem, TextSet
from whyword.audits.request import TrainingSet
from whyword.audits.wording import as_one_line, percent
from whyword.display.wording import one_line, plural, series
from whyword.stats import proportion
from whyword.text.copies import find_copies, normal_form
from whyword.text.units import is_blank

_SHOWN_CHARACTERS = 160
_OVERLAP_COLUMNS = [
    Column("row", "row"),
    Column("training_row", "count"),
    Column("exact", "flag"),
    Column("similarity", "number"),
    Column("label", "text"),
    Column("training_label", "text"),
    Column("text", "text"),
]
_CONFLICT_COLUMNS = [
    Column("text", "text", "Text", is_private=True),
    Column("labels", "text", "Labels"),
    Column("training_rows", "text", "Training rows"),
]


def compare_with_training(context: AuditContext) -> CheckResult:
    training = context.training
    result = CheckResult(title="Training set")
    _report_copies(context, result)
    if training.labels is not None:
        _report_conflicts(training, result)
    result.scope = [
        f"The texts were looked for among {plural(len(training.texts), 'training text')}: exact copies, and those that "
        "differ in about one word of twenty. Paraphrases and excerpts were not looked for."
    ]
    return result


def _report_copies(context: AuditContext, result: CheckResult) -> None:
    data, training = context.data, context.training
    copies = dict(sorted(find_copies(data.whole_texts, training.texts).items()))
    table = result.add_table("overlap", "Test texts that the training set holds", _OVERLAP_COLUMNS)
    if not copies:
        result.paragraphs.append("No test text was found in the training set.")
        return
    relabelled = 0
    for index, copy in copies.items():
        label = data.outcomes.describe(data.truth[index]) if data.labels is not None and data.has_truth[index] else None
        training_label = training.labels[copy.place] if training.labels else None
        relabelled += bool(label and training_label and label != training_label)
        row, text = training.rows[copy.place], as_one_line(data.whole_texts[index])
        table.add_row([data.file_rows[index], row, copy.is_exact, copy.similarity, label, training_label, text])
        result.text_notes[index] = f"Training row {row:,} is {'a' if copy.is_exact else 'nearly a'} copy."

    exact = sum(copy.is_exact for copy in copies.values())
    sentence = (
        f"The training set holds {len(copies):,} of the {len(data):,} test texts: {exact:,} exactly, and "
        f"{len(copies) - exact:,} nearly."
    )
    is_new = data.has_truth & ~np.isin(np.arange(len(data)), list(copies))
    if data.labels is not None and is_new.any():
        with_all, without = (1 - data.is_wrong[among].mean() for among in (data.has_truth, is_new))
        sentence += f" The accuracy is {with_all:.1%} with them, and {without:.1%} without."
    if relabelled:
        sentence += f" It labels {relabelled:,} of them otherwise."
    advice = "Drop them from the training set, or this leakage flatters the model. The table overlap.csv lists them."
    texts = TextSet(table.title, list(copies))
    harm = proportion(len(copies), len(data))
    result.paragraphs.append(sentence)
    result.text_sets.append(texts)
    result.problems.append(Problem.of("overlap", "training set", harm, sentence, advice, texts=texts))


def _report_conflicts(training: TrainingSet, result: CheckResult) -> None:
    labels = training.labels or ()
    places_by_text: dict[int, list[int]] = defaultdict(list)
    for place, (text, label) in enumerate(zip(training.texts, labels, strict=True)):
        if label is not None and not is_blank(text):
            places_by_text[hash(normal_form(text))].append(place)
    conflicts = [places for places in places_by_text.values() if len({labels[place] for place in places}) > 1]
    table = result.add_table("conflicts", "Training texts with conflicting labels", _CONFLICT_COLUMNS)
    for places in conflicts:
        text = one_line(as_one_line(training.texts[places[0]]), _SHOWN_CHARACTERS)
        rows = " ".join(str(training.rows[place]) for place in places)
        table.add_row([text, series(sorted({str(labels[place]) for place in places})), rows])
    if conflicts:
        share = proportion(sum(map(len, conflicts)), len(training.texts))
        counted = plural(len(conflicts), "text")
        sentence = f"The training set gives {counted} more than one label, in {percent(share.value)} of its rows."
        advice = "Settle each on one label, or drop it. The table conflicts.csv lists them."
        result.problems.append(Problem.of("labels", "training set", share, sentence, advice))


CHECK: Check = Check(compare_with_training, tables=("overlap", "conflicts"), applies=has_training_set)
