"""What every pattern can do: be found in a text, be undone there, and be put into another."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from whyword.patterns.editing import END, START, insertion, nonsense, respellings
from whyword.patterns.tokens import part_of
from whyword.text.deletion import deletions
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Span, Text, slice_of

SECOND_TEXT = " (second text)"
# A pattern within this share of its text's start or end belongs there, as a dateline or a signature does.
_EDGE_SHARE = 0.05


class Change(NamedTuple):
    """Edits that change a pattern, and a `control`: edits that differ from them in the pattern alone.

    Taking a word out also shortens the text, and putting one in also parts its neighbours. The control has
    nonsense in the pattern's place, so it shows what those side effects do. A change without any has no control.
    """

    edits: list[Edit]
    control: list[Edit] | None = None


class Occurrence(NamedTuple):
    """A pattern as one text spells it, and its place if that is the START or the END."""

    spelling: str
    place: float | None


@dataclass(frozen=True)
class Pattern(ABC):
    """Something that a text may hold. In a pair, `segment` says in which of the two texts."""

    label: str
    segment: int = field(default=0, kw_only=True)
    from_user: bool = field(default=False, kw_only=True)

    # Whether it is made of words or signs, which can mean something, rather than of case, spacing or length.
    is_written: ClassVar[bool] = True
    # Whether the control is a second way to put the pattern in, rather than a text without it.
    control_holds_pattern: ClassVar[bool] = False
    _control_keeps_digits: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return self.label + SECOND_TEXT if self.segment else self.label

    @abstractmethod
    def find(self, text: Text) -> list[Span]:
        """Every place where it stands, in order and without overlap."""

    def is_in(self, text: Text) -> bool:
        return bool(self.find(text))

    def removal(self, text: Text, spans: Sequence[Span]) -> list[Edit]:
        """The edits that undo it in these of its places, and leave the text otherwise as it is."""
        return deletions(text, spans)

    def undo(self, text: Text) -> Change | None:
        """Return the edits that take the pattern out of a text, and any control edits. None if it is not there."""
        spans = self.find(text)
        edits = self.removal(text, spans)
        if not edits:
            return None
        if not self.is_written or all(slice_of(text, span).isspace() for span in spans):
            return Change(edits)
        return Change(edits, respellings(text, spans, self._control_keeps_digits))

    def insert(self, text: Text, occurrence: Occurrence, place: float) -> Change | None:
        """The change that gives this text the pattern, at `place` if it can stand there."""
        # An expression may match only in some places, as a dateline does.
        for tried_place in (place, START, END):
            edit = insertion(text, self.segment, occurrence.spelling, tried_place)
            if not self._matches_after(text, edit):
                continue
            if occurrence.spelling.isspace():
                return Change([edit])
            return Change([edit], [edit._replace(new=nonsense(edit.new, self._control_keeps_digits))])
        return None

    def occurrence_in(self, text: Text) -> Occurrence:
        """The first one in a text that holds the pattern."""
        span = self.find(text)[0]
        length = len(part_of(text, self.segment))
        place = None
        if span.start <= _EDGE_SHARE * length:
            place = START
        elif span.end >= (1 - _EDGE_SHARE) * length:
            place = END
        return Occurrence(slice_of(text, span), place)

    def _matches_after(self, text: Text, edit: Edit) -> bool:
        return self.is_in(apply_edits(text, [edit]))
