"""What the training set shows: test texts in it, texts with two labels, and where features and mistakes were learnt."""

from collections import Counter, defaultdict

import numpy as np

from whyword.audits.context import AuditContext
from whyword.audits.records import CheckResult, Columns, TextSet, columns_of
from whyword.audits.request import TrainingSet
from whyword.audits.wording import as_one_line, in_context, percent, quoted
from whyword.display.wording import one_line, plural, series
from whyword.patterns.pattern import Pattern
from whyword.stats import proportion
from whyword.text.copies import find_copies, normal_form
from whyword.text.search import WordIndex
from whyword.text.units import is_blank

# A random sample of a larger training set gives the same shares, in seconds.
_MOST_TEXTS = 20_000
_CHARACTERS_AROUND = 50
_SHOWN_CHARACTERS = 160
_FEATURES_TRACED = 15
_SIMILAR_TEXTS = 3
_NO_LABEL = "(no label)"


def find_overlap(context: AuditContext) -> CheckResult:
    training = context.request.training
    assert training is not None
    result = CheckResult(title="Training set")
    _report_copies(context, training, result)
    if any(training.labels):
        _report_conflicts(training, result)
    result.scope = [
        f"The texts were looked for among {plural(len(training.texts), 'training text')}: exact copies, and those that "
        "differ in about one word of twenty. Paraphrases and excerpts were not looked for."
    ]
    return result


def trace_origins(context: AuditContext) -> CheckResult:
    training = context.request.training
    assert training is not None
    sample = np.sort(context.rng("origins").permutation(len(training.texts))[:_MOST_TEXTS]).tolist()
    result = CheckResult(title="Where it was learnt", has_private_notes=True)
    if len(sample) < len(training.texts):
        result.paragraphs = [f"This is from a random {len(sample):,} of the {len(training.texts):,} training texts."]
    _report_features(context, training, sample, result)
    _report_similar(context, training, sample, result)
    return result


def _report_copies(context: AuditContext, training: TrainingSet, result: CheckResult) -> None:
    data = context.data
    copies = dict(sorted(find_copies(data.whole_texts, training.texts).items()))
    columns = columns_of(
        {"row": "row", "training_row": "count", "exact": "flag", "similarity": "number"},
        {"label": "text", "training_label": "text", "text": "text"},
    )
    table = result.add_table("overlap", "", columns)
    result.text_sets = [TextSet("Test texts that the training set holds", list(copies))]
    for index, copy in copies.items():
        row, labels = training.rows[copy.place], (data.label_of(index), training.labels[copy.place])
        text = as_one_line(data.whole_texts[index])
        table.add_row([data.file_rows[index], row, copy.is_exact, copy.similarity, *labels, text])
        result.text_notes[index] = f"Training row {row:,} is {'a' if copy.is_exact else 'nearly a'} copy."
    if not copies:
        return
    exact = sum(copy.is_exact for copy in copies.values())
    sentence = (
        f"The training set holds {len(copies):,} of the {len(data):,} test texts: {exact:,} exactly, and "
        f"{len(copies) - exact:,} nearly."
    )
    is_new = data.has_truth & ~data.mask_of(list(copies))
    if data.labels is not None and is_new.any():
        without = 1 - data.is_wrong[is_new].mean()
        sentence += f" The accuracy is {data.accuracy.value:.1%} with them, and {without:.1%} without."
    advice = "Drop them from the training set, or this leakage flatters the model. The table overlap.csv lists them."
    harm = proportion(len(copies), len(data))
    result.add_problem("overlap", "training set", harm, sentence, advice, texts=result.text_sets[0])


def _report_conflicts(training: TrainingSet, result: CheckResult) -> None:
    labels = training.labels
    places_by_text: dict[int, list[int]] = defaultdict(list)
    for place, text in enumerate(training.texts):
        if labels[place] is not None and not is_blank(text):
            places_by_text[hash(normal_form(text))].append(place)
    conflicts = [places for places in places_by_text.values() if len({labels[place] for place in places}) > 1]
    columns = columns_of({"text": "text", "labels": "text", "training_rows": "text"}, private=["text"])
    table = result.add_table("conflicts", "Training texts with conflicting labels", columns)
    for places in conflicts:
        text = one_line(as_one_line(training.texts[places[0]]), _SHOWN_CHARACTERS)
        rows = " ".join(str(training.rows[place]) for place in places)
        table.add_row([text, series(sorted({str(labels[place]) for place in places})), rows])
    if conflicts:
        share = proportion(sum(map(len, conflicts)), len(training.texts))
        counted = plural(len(conflicts), "text")
        sentence = f"The training set gives {counted} more than one label, in {percent(share.value)} of its rows."
        advice = "Settle each on one label, or drop it. The table conflicts.csv lists them."
        result.add_problem("labels", "training set", share, sentence, advice)


def _report_features(context: AuditContext, training: TrainingSet, sample: list[int], result: CheckResult) -> None:
    """For each shortcut and suspect, a row for each label with which it stands, the most frequent first."""
    types: Columns = {"pattern": "text", "label": "text", "training_texts": "count", "share": "share"}
    columns = columns_of({**types, "training_row": "text", "example": "text"}, private=["example"])
    table = result.add_table("origins", "Where each shortcut and suspect stands in the training set", columns)
    table.notes = ["Share is of all training texts with that label. The row is that of the example."]
    features = [*context.search.shortcuts, *context.search.suspects][:_FEATURES_TRACED]
    places_with: dict[Pattern, dict[str, list[int]]] = {feature.pattern: defaultdict(list) for feature in features}
    # Text by text, so that each is put into lower case only once.
    for place in sample:
        for pattern, by_label in places_with.items():
            if pattern.is_in(training.texts[place]):
                by_label[training.labels[place] or _NO_LABEL].append(place)
    label_counts = Counter(training.labels[place] or _NO_LABEL for place in sample)
    for pattern, by_label in places_with.items():
        if not by_label:
            table.add_row([pattern.name, None, 0, 0.0, None, "It is in no training text."])
        for label, places in sorted(by_label.items(), key=lambda item: -len(item[1])):
            around = in_context(pattern, training.texts[places[0]], _CHARACTERS_AROUND)
            row, example = training.rows[places[0]], one_line(around, _SHOWN_CHARACTERS)
            table.add_row([pattern.name, label, len(places), len(places) / label_counts[label], str(row), example])


def _report_similar(context: AuditContext, training: TrainingSet, sample: list[int], result: CheckResult) -> None:
    """Give each mistake a note on the training texts that share its deciding words."""
    types: Columns = {"row": "row", "words": "text", "training_row": "count", "training_label": "text"}
    table = result.add_table("similar", "", columns_of({**types, "training_text": "text"}, private=["training_text"]))
    deciding_words = context.search.explanations.deciding_words
    word_index = WordIndex([training.texts[place] for place in sample] if deciding_words else [])
    for index, effects in deciding_words.items():
        words = [effect.word.label for effect in effects]
        descriptions = []
        for neighbour in word_index.nearest(context.data.texts[index], _SIMILAR_TEXTS, sharing=words):
            place = sample[neighbour.place]
            row, label = training.rows[place], training.labels[place] or _NO_LABEL
            text = as_one_line(training.texts[place])
            table.add_row([context.data.file_rows[index], " ".join(neighbour.shared), row, label, text])
            descriptions.append(f"row {row:,} ({label}), {quoted(one_line(text))}")
        if descriptions:
            result.text_notes[index] = f"Similar training texts, which need not be the cause: {series(descriptions)}."
