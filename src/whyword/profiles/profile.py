"""Class balance, lengths, blank and repeated texts, and the part-of-speech mix of a data set."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import regex

from whyword.display.blocks import Block, Bullets, Chart, Paragraph, Table
from whyword.display.wording import plural
from whyword.text import parts_of_speech
from whyword.text.units import Text, is_blank, segments, split_words, without_breaks

ALL_TEXTS = "(all)"
UNLABELLED = "(no label)"
# Charts and tagging cover the largest classes only: there are no more colours to tell apart.
_MAX_CLASSES = 12
# Tagging is slow, so it covers a sample of about this many words, shared evenly among the classes.
_TAGGED_WORDS = 60_000
_LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")
_CLASS_COLUMNS = ["class", "texts", "share", "shortest", "median", "95th percentile", "longest", "mean"]


@dataclass(frozen=True, eq=False)
class Profile:
    """The description of a data set."""

    # A row per class, largest first.
    class_table: pd.DataFrame
    # By class, each text's length in words.
    lengths: dict[str, list[int]]
    # Each part of speech's share of each class's words. None without spaCy.
    speech_shares: pd.DataFrame | None
    # The flaws of the data, and last how parts of speech were tagged.
    sentences: list[str]

    def tables(self) -> Iterator[Table]:
        yield Table(self.class_table, "Classes, and their texts' lengths in words", percent=["share"])
        if self.speech_shares is not None:
            yield Table(self.speech_shares, "Parts of speech", percent=list(self.speech_shares.columns[1:]))

    def blocks(self) -> Iterator[Block]:
        """The contents of the page."""
        # The terminal's profile does not wait for matplotlib.
        from whyword.display import charts

        yield Paragraph(
            "This page describes the data before any model sees it: how many texts each class has, and how long they "
            "are. Half of the texts are no longer than the median, and 95 in 100 no longer than the 95th percentile."
        )
        yield Bullets(self.sentences)
        yield from self.tables()
        caption = f"The {_MAX_CLASSES} largest classes are drawn." if len(self.lengths) > _MAX_CLASSES else ""
        yield Chart(charts.length_histogram(dict(list(self.lengths.items())[:_MAX_CLASSES])), caption)
        if self.speech_shares is not None and len(self.speech_shares):
            yield Chart(charts.speech_mix(self.speech_shares), caption)


def profile(texts: Sequence[Text], labels: Sequence[object] | None = None) -> Profile:
    """Describe a data set, class by class. A pair counts as one text."""
    class_names = [UNLABELLED if label is None else str(label) for label in labels or [ALL_TEXTS] * len(texts)]
    texts_by_class: dict[str, list[Text]] = {name: [] for name, _ in Counter(class_names).most_common()}
    for text, name in zip(texts, class_names, strict=True):
        texts_by_class[name].append(text)
    lengths = {name: [_count_words(text) for text in group] for name, group in texts_by_class.items()}
    speech_shares, tagging_note = None, parts_of_speech.INSTALL_HINT
    if parts_of_speech.is_available():
        speech_shares, tagging_note = _tag_sample(texts_by_class, lengths)
    sentences = [*_describe_flaws(texts, class_names), tagging_note]
    return Profile(_summarise_classes(lengths), lengths, speech_shares, sentences)


def _count_words(text: Text) -> int:
    """Numbers count as words, and punctuation does not."""
    starts = ((segment, start) for segment in segments(text) for start, _ in split_words(without_breaks(segment)))
    return sum(bool(_LETTER_OR_DIGIT.match(segment, start)) for segment, start in starts)


def _summarise_classes(lengths_by_class: dict[str, list[int]]) -> pd.DataFrame:
    """A row of sizes and lengths per class, and one for all texts if there are several classes."""
    all_lengths = [length for lengths in lengths_by_class.values() for length in lengths]
    groups = list(lengths_by_class.items())
    if len(groups) > 1:
        groups.append((ALL_TEXTS, all_lengths))
    rows = []
    for name, lengths in groups:
        share = len(lengths) / len(all_lengths)
        median = float(np.median(lengths))
        # This method gives a length that occurs, and never a value between two.
        long = int(np.percentile(lengths, 95, method="inverted_cdf"))
        figures = (min(lengths), int(median) if median.is_integer() else median, long, max(lengths))
        rows.append((name, len(lengths), share, *figures, float(np.mean(lengths))))
    return pd.DataFrame(rows, columns=_CLASS_COLUMNS, dtype=object)


def _describe_flaws(texts: Sequence[Text], class_names: Sequence[str]) -> Iterator[str]:
    """Sentences that count the blank texts, the repeats, and the repeats whose labels conflict."""
    non_blank = [(text, name) for text, name in zip(texts, class_names, strict=True) if not is_blank(text)]
    yield f"Blank: {plural(len(texts) - len(non_blank), 'text')}."
    repeats = len(non_blank) - len({text for text, _ in non_blank})
    yield f"Exact repeats of an earlier one: {plural(repeats, 'text')}."
    labels_per_text = Counter(text for text, name in set(non_blank) if name != UNLABELLED)
    if conflicts := sum(count > 1 for count in labels_per_text.values()):
        yield f"Repeated with different labels: {plural(conflicts, 'distinct text')}."


def _tag_sample(texts_by_class: dict[str, list[Text]], lengths: dict[str, list[int]]) -> tuple[pd.DataFrame, str]:
    """The shares of the parts of speech in the largest classes, and a sentence on which texts were tagged."""
    largest_classes = list(texts_by_class)[:_MAX_CLASSES]
    counts = {}
    tagged_count = 0
    for name in largest_classes:
        texts = texts_by_class[name]
        mean_length = max(float(np.mean(lengths[name])), 1)
        sample_size = int(_TAGGED_WORDS / len(largest_classes) / mean_length) + 1
        sample = random.Random(0).sample(texts, min(sample_size, len(texts)))
        counts[name] = Counter(parts_of_speech.tag(segment for text in sample for segment in segments(text)))
        tagged_count += len(sample)
    total = sum(map(len, texts_by_class.values()))
    note = f"Parts of speech are tagged as English, in {tagged_count:,} of {total:,} texts drawn within each class."
    return parts_of_speech.share_table(counts, "class"), note
