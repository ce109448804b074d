"""Where in the training set the shortcuts stand, and which training texts are like the mistakes."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from whyword.audits.context import AuditContext, Check, has_training_set
from whyword.audits.features.feature import Feature
from whyword.audits.records import CheckResult, Column, ResultTable
from whyword.audits.request import TrainingSet
from whyword.audits.wording import as_one_line, quoted
from whyword.display.wording import one_line, series
from whyword.patterns.phrases import PhrasePattern
from whyword.patterns.tokens import part_of, words_in
from whyword.text.similar import WordIndex
from whyword.text.units import Text, segments

# A random sample of a larger training set gives the same shares, in seconds.
_MOST_TEXTS = 20_000
_CHARACTERS_AROUND = 50
_SHOWN_CHARACTERS = 160
_FEATURES_TRACED = 15
_SIMILAR_TEXTS = 3
_NO_LABEL = "(no label)"
_ORIGIN_COLUMNS = [
    Column("pattern", "text", "Feature"),
    Column("label", "text", "Label"),
    Column("training_texts", "count", "Texts with it"),
    Column("share", "share", "Of that label's texts"),
    Column("training_row", "text", "Example's row"),
    Column("example", "text", "Example", is_private=True),
]
_SIMILAR_COLUMNS = [
    Column("row", "row"),
    Column("words", "text"),
    Column("training_row", "count"),
    Column("training_label", "text"),
    Column("training_text", "text", is_private=True),
]


def trace_origins(context: AuditContext) -> CheckResult:
    """Show how the reported features are spread in the training set, and training texts like the mistakes."""
    training = context.training
    sample = np.sort(context.rng("origins").permutation(len(training.texts))[:_MOST_TEXTS]).tolist()
    features = [*context.search.shortcuts, *context.search.suspects][:_FEATURES_TRACED]
    deciding_words = {
        index: [effect.word.label for effect in effects]
        for index, effects in context.search.explanations.deciding_words.items()
    }
    phrases = [feature.pattern for feature in features if isinstance(feature.pattern, PhrasePattern)]
    places_with = _places_by_word({word for phrase in phrases for word in phrase.words}, training, sample)

    origins = ResultTable("origins", "Where each shortcut and suspect stands in the training set", _ORIGIN_COLUMNS)
    if len(sample) < len(training.texts):
        origins.notes = [f"Counted in a random {len(sample):,} of the {len(training.texts):,} training texts."]
    for feature in features:
        possible = sample
        if isinstance(feature.pattern, PhrasePattern):
            possible = sorted(set.intersection(*(places_with[word] for word in feature.pattern.words)))
        _add_origin(
            origins,
            feature,
            [place for place in possible if feature.pattern.is_in(training.texts[place])],
            training,
            sample,
        )

    similar = ResultTable("similar", "Training texts that share a mistake's deciding words", _SIMILAR_COLUMNS)
    result = CheckResult(title="Where it was learnt", tables=[origins, similar], has_private_notes=True)
    word_index = WordIndex([training.texts[place] for place in sample] if deciding_words else [])
    for index, words in deciding_words.items():
        nearest = word_index.nearest(context.data.texts[index], _SIMILAR_TEXTS, sharing=words)
        shared_by_place = {sample[neighbour.place]: neighbour.shared for neighbour in nearest}
        if note := _add_similar(similar, int(context.data.file_rows[index]), shared_by_place, training):
            result.text_notes[index] = note
    if result.text_notes:
        result.paragraphs = [
            "Each mistake whose words were searched names training texts that share its deciding words. They are "
            "similar, and need not be its cause."
        ]
    return result


def _places_by_word(words: set[str], training: TrainingSet, sample: Sequence[int]) -> dict[str, set[int]]:
    places_with: dict[str, set[int]] = defaultdict(set)
    for place in sample:
        for word in words.intersection(words_in(" ".join(segments(training.texts[place])))):
            places_with[word].add(place)
    return places_with


def _label_at(training: TrainingSet, place: int) -> str:
    return (training.labels[place] if training.labels else None) or _NO_LABEL


def _add_origin(
    table: ResultTable, feature: Feature, places_with: list[int], training: TrainingSet, sample: Sequence[int]
) -> None:
    """A row for each label with which the feature stands, the most frequent first."""
    by_label: dict[str, list[int]] = defaultdict(list)
    for place in places_with:
        by_label[_label_at(training, place)].append(place)
    label_counts = Counter(_label_at(training, place) for place in sample)
    if not by_label:
        table.add_row([feature.name, None, 0, 0.0, None, "It is in no training text."])
    for label, places in sorted(by_label.items(), key=lambda item: -len(item[1])):
        example = _around(feature, training.texts[places[0]])
        table.add_row(
            [
                feature.name,
                label,
                len(places),
                len(places) / label_counts[label],
                str(training.rows[places[0]]),
                example,
            ]
        )


def _around(feature: Feature, text: Text) -> str:
    span = feature.pattern.find(text)[0]
    start = max(span.start - _CHARACTERS_AROUND, 0)
    return one_line(part_of(text, span.segment)[start : span.end + _CHARACTERS_AROUND], _SHOWN_CHARACTERS)


def _add_similar(
    table: ResultTable, row: int, shared_by_place: dict[int, list[str]], training: TrainingSet
) -> str | None:
    """Add the training texts that share words with a mistake, and return a note on them."""
    descriptions = []
    for place, shared in shared_by_place.items():
        text = as_one_line(training.texts[place])
        label = _label_at(training, place)
        table.add_row([row, " ".join(shared), training.rows[place], label, text])
        descriptions.append(f"row {training.rows[place]:,} ({label}), {quoted(one_line(text))}")
    return f"Similar training texts, which need not be the cause: {series(descriptions)}." if descriptions else None


CHECK: Check = Check(trace_origins, tables=("origins", "similar"), applies=has_training_set)
