"""The ways in which a repair changes a text: it takes cues out, spreads one evenly, or adds edited copies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import regex

from whyword.audits.repair.sample import TrainingRow
from whyword.audits.stress.catalogue import StressTest
from whyword.patterns.editing import deletions
from whyword.patterns.pattern import Occurrence, Pattern
from whyword.patterns.phrases import find_all
from whyword.text.edits import Edit
from whyword.text.units import Span, Text, opening_of, overlap, segments

# The dash of "(AP) AP - " would still say that an agency stood there.
_DASH_AFTER_MARK = regex.compile(r" [-–—]{1,2}(?=\s)")


class ReasonedEdit(NamedTuple):
    edit: Edit
    reason: str


class Restyling(Protocol):
    def edits(self, text: Text, rng: np.random.Generator) -> list[ReasonedEdit]: ...


class Copying(Protocol):
    def copies(self, row: TrainingRow, rng: np.random.Generator) -> Iterator[list[ReasonedEdit]]:
        """The edits that make each copy."""
        ...


@dataclass(frozen=True)
class Removal:
    """Takes every one of the patterns out, but for what a `spared` one covers. Each has the reason to report."""

    reasons: Mapping[Pattern, str]
    spared: Sequence[Pattern]

    def edits(self, text: Text) -> list[ReasonedEdit]:
        reasons = {span: self.reasons[pattern] for span, pattern in find_all(self.reasons, text).items()}
        spared = list(find_all(self.spared, text))
        edits: list[ReasonedEdit] = []
        for segment, part in enumerate(segments(text)):
            stretches = _join_neighbours({span: reasons[span] for span in reasons if span.segment == segment}, part)
            pieces = {piece: reason for span, reason in stretches.items() for piece in _cut_around(span, spared, part)}
            edits += map(ReasonedEdit, deletions(text, list(pieces)), pieces.values())
        return edits


@dataclass(frozen=True)
class Undoing:
    """Writes every text without a pattern of case or spacing."""

    pattern: Pattern
    reason: str

    def edits(self, text: Text, rng: np.random.Generator) -> list[ReasonedEdit]:
        change = self.pattern.undo(text)
        return _with_reason(change.edits if change else [], self.reason)


@dataclass(frozen=True)
class Spreading:
    """Gives a pattern to a `share` of the texts, drawn at random, and so alike to those of every class."""

    pattern: Pattern
    occurrences: Sequence[Occurrence]
    share: float
    reason: str

    def edits(self, text: Text, rng: np.random.Generator) -> list[ReasonedEdit]:
        if rng.random() >= self.share:
            return []
        occurrence = self.occurrences[int(rng.integers(len(self.occurrences)))]
        place = rng.uniform(0.1, 0.9) if occurrence.place is None else occurrence.place
        change = self.pattern.insert(text, occurrence, place)
        return _with_reason(change.edits if change else [], self.reason)


@dataclass(frozen=True)
class StressCopies:
    """Copies a `share` of the texts with the edit of a stress test."""

    test: StressTest
    share: float

    def copies(self, row: TrainingRow, rng: np.random.Generator) -> Iterator[list[ReasonedEdit]]:
        if rng.random() < self.share:
            yield _with_reason(self.test.edits(row.text, rng), self.test.name)


@dataclass(frozen=True)
class TermCopies:
    """Copies a few texts once for each term, behind a harmless sentence with it. `sentences` has one for each row.

    Every term then stands in the very same texts, so that no term can go with a class more than another does.
    """

    terms: Sequence[str]
    sentences: Mapping[int, str]
    reason: str

    def copies(self, row: TrainingRow, rng: np.random.Generator) -> Iterator[list[ReasonedEdit]]:
        if sentence := self.sentences.get(row.row):
            for term in self.terms:
                yield [ReasonedEdit(Edit(0, 0, "", f"{sentence.format(term)} "), self.reason)]


@dataclass(frozen=True)
class OpeningCopies:
    """Copies the first `words` of each text that is much longer, which teaches a model to decide on little."""

    words: int

    def copies(self, row: TrainingRow, rng: np.random.Generator) -> Iterator[list[ReasonedEdit]]:
        parts = list(enumerate(zip(segments(row.text), segments(opening_of(row.text, self.words)), strict=True)))
        edits = [
            Edit(len(opening), len(part), part[len(opening) :], "", segment)
            for segment, (part, opening) in parts
            if len(part) > 2 * len(opening)
        ]
        yield _with_reason(edits, f"first {self.words} words")


def _with_reason(edits: Sequence[Edit], reason: str) -> list[ReasonedEdit]:
    return [ReasonedEdit(edit, reason) for edit in edits]


def _join_neighbours(reasons: Mapping[Span, str], part: str) -> dict[Span, str]:
    """Spans that overlap, or that only a space parts, become one, with the reason of the first."""
    joined: list[tuple[Span, str]] = []
    for span in sorted(reasons, key=lambda span: (span.start, -span.end)):
        reason = reasons[span]
        if joined and part[joined[-1][0].end : span.start] in ("", " "):
            last, reason = joined.pop()
            span = last._replace(end=max(last.end, span.end))
        joined.append((span, reason))
    return {_with_dash(span, part): reason for span, reason in joined}


def _with_dash(span: Span, part: str) -> Span:
    dash = _DASH_AFTER_MARK.match(part, span.end) if ")" in part[span.start : span.end] else None
    return span._replace(end=dash.end()) if dash else span


def _cut_around(span: Span, spared: Sequence[Span], part: str) -> list[Span]:
    """What is left of a span beside those that are spared, each of which keeps the white space around it."""
    pieces = []
    start = span.start
    for kept in sorted(kept for kept in spared if overlap(kept, span)):
        pieces.append(span._replace(start=start, end=start + len(part[start : kept.start].rstrip())))
        rest = part[kept.end : span.end]
        start = max(start, kept.end + len(rest) - len(rest.lstrip()))
    pieces.append(span._replace(start=start))
    return [piece for piece in pieces if piece.start < piece.end]
