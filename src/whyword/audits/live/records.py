"""The live texts of an audit and their labels, as plain data."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from whyword.text.units import Text, segments

# Two answers that are no class: the text cannot be judged, or it belongs to none of the model's classes.
SKIP = "skip"
NONE_OF_THESE = "none of these"
BATCH_SIZE = 100
HELD_OUT_ONE_IN = 5


class LiveText(Struct, omit_defaults=True):
    """A live text. `row` is its place in the file that it came from, from 0.

    `label` is a class as the audit words it. A text that was answered with SKIP or NONE_OF_THESE has that as `no_class`
    instead. `probabilities` are in the order of the model's classes.
    """

    row: int
    text: str | tuple[str, str]
    label: str | None = None
    predicted: str = ""
    probabilities: list[float] = []
    no_class: str | None = None
    # The answer came with the live "file", was "drawn" from the present sample, or is from an "earlier" one.
    origin: Literal["file", "drawn", "earlier"] | None = None
    # What its cell in to-label.csv held when it was last read. Only a change there overrides the explorer.
    cell: str | None = None
    # A repair "added" it to the training data, or the audited model may have "learned" it.
    training: Literal["added", "learned"] | None = None

    @property
    def answer(self) -> str | None:
        return self.label or self.no_class

    @property
    def is_held_out(self) -> bool:
        """Whether it is kept from repairs, to judge them. This follows from the text alone, so it never changes."""
        words = " ".join(segments(self.text)).casefold().split()
        digest = hashlib.sha256(" ".join(words).encode(errors="replace")).digest()
        return int.from_bytes(digest) % HELD_OUT_ONE_IN == 0


class LiveHeader(Struct):
    """How labels are read, and how many texts the live file has: in all, with a label, and in the random sample."""

    classes: list[str]
    is_multilabel: bool = False
    # A regression's labels count as high above this.
    middle: float | None = None
    label_map: dict[str, str] = {}
    total: int = 0
    labelled_total: int = 0
    sample_size: int = 0


@dataclass(frozen=True, eq=False)
class LiveSet:
    """`given` is the random sample, in the order of its draw, and then further texts that the file has labels for.

    `typed` has the answers that were ever given in the audit's folder, also for other live files.
    """

    header: LiveHeader
    given: list[LiveText]
    typed: dict[Text, LiveText] = field(default_factory=dict)

    @cached_property
    def current(self) -> list[LiveText]:
        """The given texts, with the answers that were typed for them."""
        return [_with_typed_answer(record, self.typed.get(record.text)) for record in self.given]

    @property
    def sample(self) -> list[LiveText]:
        return self.current[: self.header.sample_size]

    @property
    def texts(self) -> list[LiveText]:
        """The current texts, and then those of earlier live files that have an answer."""
        given = {record.text for record in self.given}
        return [*self.current, *(one for one in self.typed.values() if one.answer and one.text not in given)]

    @property
    def to_label(self) -> list[LiveText]:
        return distinct(record for record in self.sample if not record.answer)[:BATCH_SIZE]


def distinct(records: Iterable[LiveText]) -> list[LiveText]:
    """One record of each text. Those with an answer come first, since a log may label only one copy of a text."""
    firsts: dict[Text, LiveText] = {}
    for record in sorted(records, key=lambda record: not record.answer):
        firsts.setdefault(record.text, record)
    return list(firsts.values())


def _with_typed_answer(record: LiveText, typed: LiveText | None) -> LiveText:
    if typed is None or not typed.answer:
        return record
    if typed.origin == "file":
        return replace(record, training=typed.training)
    return replace(typed, row=record.row, origin=record.origin or typed.origin)
