"""Taking the features that the user chose out of a text, and nothing else."""

from collections import Counter
from collections.abc import Sequence

from whyword.patterns.pattern import Pattern
from whyword.patterns.phrases import PhrasePattern
from whyword.patterns.shapes import indivisible_spans
from whyword.patterns.styles import AllLowerCase
from whyword.text.edits import Edit
from whyword.text.units import Span, Text, segments


class Removal:
    """`left` counts, by feature, the places where it stays, since it is part of something that must stay whole."""

    def __init__(self, accepted: Sequence[Pattern]) -> None:
        self._accepted = [feature for feature in accepted if feature.is_written]
        self.left: Counter[str] = Counter()

    def edits(self, text: Text, feature: Pattern) -> list[Edit]:
        if isinstance(feature, AllLowerCase):
            # Lost capitals cannot be restored, so all texts lose theirs.
            return feature.lower_casing(text)
        spans = feature.find(text)
        if spans and feature.is_written:
            free = self._free_spans(text, feature, spans)
            self.left[feature.name] += len(spans) - len(free)
            spans = free
        return feature.removal(text, spans)

    def _free_spans(self, text: Text, feature: Pattern, spans: list[Span]) -> list[Span]:
        """Those that touch no accepted feature, and that cut no tag, link or address in two."""
        length = len(segments(text)[feature.segment])
        is_accepted = bytearray(length)
        for accepted in self._accepted:
            for start, end, _ in accepted.find(text) if accepted.segment == feature.segment else ():
                is_accepted[start:end] = b"\1" * (end - start)
        # A shape is whole by itself, as a link inside a tag is. A word may be a mere piece of either.
        is_inside = bytearray(length + 1)
        for start, end, _ in indivisible_spans(text, feature.segment) if isinstance(feature, PhrasePattern) else ():
            is_inside[start + 1 : end] = b"\1" * (end - start - 1)
        return [
            span
            for span in spans
            if not (is_inside[span.start] or is_inside[span.end] or any(is_accepted[span.start : span.end]))
        ]
