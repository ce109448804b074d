"""Class balance, lengths, blank and repeated texts, and the part-of-speech mix of a data set."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import regex

from whyword.display.blocks import Block, Bullets, Chart, Paragraph, Table
from whyword.display.wording import plural
from whyword.text import parts_of_speech
from whyword.text.units import Text, is_blank, segments, split_words, without_breaks

EVERY_TEXT = "(all)"
UNLABELLED = "(no label)"
# Charts and tagging cover the largest classes only: there are no more colours to tell apart.
_MOST_CLASSES = 12
_TAGGED_WORDS = 60_000
_WORDLIKE = regex.compile(r"[\p{L}\p{N}]")


@dataclass(frozen=True, eq=False)
class Profile:
    """`classes` has a row per class, largest first. `speech` is None without spaCy."""

    classes: pd.DataFrame
    lengths: dict[str, list[int]]
    speech: pd.DataFrame | None
    sentences: list[str]

    def tables(self) -> Iterator[Table]:
        yield Table(self.classes, "Classes, and their texts' lengths in words", percent=["share"])
        if self.speech is not None:
            yield Table(self.speech, "Parts of speech", percent=list(self.speech.columns[1:]))

    def blocks(self) -> Iterator[Block]:
        # The terminal's profile does not wait for matplotlib.
        from whyword.display import charts

        classes, *mix = self.tables()
        yield Paragraph(
            "This page describes the data before any model sees it: how many texts each class has, and how long they "
            "are. Half of the texts are no longer than the median, and 95 in 100 no longer than the 95th percentile."
        )
        yield Bullets(self.sentences)
        yield classes
        yield Chart(charts.length_histogram(dict(list(self.lengths.items())[:_MOST_CLASSES])))
        if len(self.lengths) > _MOST_CLASSES:
            yield Paragraph(f"The {_MOST_CLASSES} largest classes are drawn.", tone="quiet")
        if mix and len(mix[0].frame):
            yield Chart(charts.speech_mix(mix[0].frame))
            yield mix[0]


def profile(texts: Sequence[Text], labels: Sequence[object] | None = None) -> Profile:
    """A length counts a text's words and numbers, without punctuation. A pair counts as one text."""
    names = [EVERY_TEXT] * len(texts) if labels is None else [UNLABELLED if at is None else str(at) for at in labels]
    groups: dict[str, list[Text]] = defaultdict(list)
    for text, name in zip(texts, names, strict=True):
        groups[name].append(text)
    groups = dict(sorted(groups.items(), key=lambda group: -len(group[1])))
    lengths = {name: list(map(_length, group)) for name, group in groups.items()}
    rows = list(lengths.items())
    if len(rows) > 1:
        rows.append((EVERY_TEXT, [length for own in lengths.values() for length in own]))
    figures = [(name, len(own), len(own) / len(texts), *_spread(own)) for name, own in rows]
    columns = ["class", "texts", "share", "shortest", "median", "95th percentile", "longest", "mean"]
    classes = pd.DataFrame(figures, columns=columns, dtype=object)
    mix, source = _mix(groups, lengths) if parts_of_speech.available() else (None, parts_of_speech.TO_INSTALL)
    return Profile(classes, lengths, mix, [*_flaws(texts, names), source])


def _length(text: Text) -> int:
    return sum(
        bool(_WORDLIKE.match(part, start)) for part in segments(text) for start, _ in split_words(without_breaks(part))
    )


def _spread(lengths: list[int]) -> list[float]:
    return [*map(int, np.percentile(lengths, [0, 50, 95, 100], method="inverted_cdf")), float(np.mean(lengths))]


def _flaws(texts: Sequence[Text], names: Sequence[str]) -> Iterator[str]:
    filled = [(text, name) for text, name in zip(texts, names, strict=True) if not is_blank(text)]
    labels = Counter(text for text, name in set(filled) if name != UNLABELLED)
    yield f"Blank: {plural(len(texts) - len(filled), 'text')}."
    repeats = len(filled) - len({text for text, _ in filled})
    yield f"Exact repeats of an earlier one: {plural(repeats, 'text')}."
    if conflicts := sum(count > 1 for count in labels.values()):
        yield f"Repeated with different labels: {plural(conflicts, 'distinct text')}."


def _mix(groups: dict[str, list[Text]], lengths: dict[str, list[int]]) -> tuple[pd.DataFrame, str]:
    names = list(groups)[:_MOST_CLASSES]
    counts, tagged = {}, 0
    for name in names:
        affordable = int(_TAGGED_WORDS / len(names) / max(float(np.mean(lengths[name])), 1)) + 1
        sample = random.Random(0).sample(groups[name], min(affordable, len(groups[name])))
        found = parts_of_speech.tag(part for text in sample for part in segments(text))
        counts[name] = Counter(word.part for words in found for word in words)
        tagged += len(sample)
    drawn = ", drawn at random within each class" * (tagged < sum(map(len, groups.values())))
    source = f"Parts of speech are tagged as English, in {plural(tagged, 'text')}{drawn}."
    return parts_of_speech.shares(counts, "class"), source
