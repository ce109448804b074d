"""Taking the features that the user chose out of a text, and nothing else."""

from collections import Counter
from collections.abc import Sequence

from whyword.patterns.pattern import Pattern
from whyword.patterns.shapes import indivisible_spans
from whyword.patterns.styles import AllLowerCase
from whyword.text.edits import Edit
from whyword.text.units import Span, Text, segments

# These are whole by themselves, as a link inside a tag is. A word or a number may be a mere piece of either.
_WHOLE_SHAPES = ("[URL]", "[e-mail address]", "[markup]")


class Removal:
    """`left` counts, by feature, the places where it stays, since it is part of something that must stay whole."""

    def __init__(self, accepted: Sequence[Pattern]) -> None:
        self._accepted = [feature for feature in accepted if feature.is_written]
        self.left: Counter[str] = Counter()

    def edits(self, text: Text, feature: Pattern) -> list[Edit]:
        if isinstance(feature, AllLowerCase):
            # Lost capitals cannot be restored, so all texts lose theirs.
            capitals = self._free_spans(text, feature, feature.capitals_in(text))
            return feature.lower_casing(text, capitals)
        spans = feature.find(text)
        if spans:
            free = self._free_spans(text, feature, spans)
            self.left[feature.name] += len(spans) - len(free)
            spans = free
        return feature.removal(text, spans)

    def _free_spans(self, text: Text, feature: Pattern, spans: list[Span]) -> list[Span]:
        """Those that touch no accepted feature, and that cut no tag, entity, link or address in two."""
        length = len(segments(text)[feature.segment])
        is_accepted = bytearray(length)
        for accepted in self._accepted if feature.is_written else ():
            for start, end, _ in accepted.find(text) if accepted.segment == feature.segment else ():
                is_accepted[start:end] = b"\1" * (end - start)
        # A user's expression says exactly what is to go.
        is_whole = feature.from_user or feature.label in _WHOLE_SHAPES
        is_inside = bytearray(length + 1)
        for start, end, _ in () if is_whole else indivisible_spans(text, feature.segment):
            is_inside[start + 1 : end] = b"\1" * (end - start - 1)
        return [
            span
            for span in spans
            if not (is_inside[span.start] or is_inside[span.end] or any(is_accepted[span.start : span.end]))
        ]
