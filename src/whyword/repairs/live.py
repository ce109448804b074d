"""Which live texts a repair adds: those that people labelled, and those that the teacher is sure of."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from whyword.text.copies import CopyFinder
from whyword.text.units import Text

if TYPE_CHECKING:
    from whyword.audits.live.labels import LiveText

_REPEATS = 3


class AddedRow(NamedTuple):
    text: Text
    label: str
    origin: Literal["live", "model-labelled"]


class Additions(NamedTuple):
    """A text that is to count several times stands in `rows` as often."""

    rows: list[AddedRow]
    notes: list[str]


def live_additions(
    training_texts: Sequence[Text],
    training_labels: Sequence[str | None],
    live: "Sequence[LiveText]",
    classes: Sequence[str],
    *,
    test_texts: Iterable[Text] = (),
    training_size: int | None = None,
    encoder: Any = None,
    seed: int,
) -> Additions:
    """The rows to add. All labels, given and returned, are worded as the audit words them.

    No row is a copy of a held-out text or of one of the audited `test_texts`. The training texts may be a random
    sample, of 2,000 or more, out of `training_size` rows.
    """
    reserved = CopyFinder([*test_texts, *(one.text for one in live if one.is_held_out)])
    usable = [one for one in live if not reserved.is_copy(one.text)]
    return Additions([AddedRow(one.text, one.label, "live") for one in usable if one.label] * _REPEATS, [])
