"""What the user asked the reader for, and the rows that every kind of source gives back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from whyword.text.units import Text


class Row(NamedTuple):
    """A row before sampling. Only the rows drawn have their file opened and their cells converted."""

    text: Text | Path
    label: object = None
    rationale: object = None
    split: str | None = None
    labelled: bool = False  # Its source has labels, even if this row has none.


@dataclass(frozen=True)
class Request:
    """The options of `read_data`, and the notes gathered while it reads."""

    text_column: str | None
    pair_column: str | None
    label_column: str | None
    rationale_column: str | None
    encoding: str | None
    delimiter: str | None
    format: str | None
    header: bool | None
    class_is_known: bool = False  # From the name of the file or of its folder.
    notes: list[str] = field(default_factory=list)
    # Each label that is a number, and its name if the source gives one.
    numbers: dict[str, str | None] = field(default_factory=dict)

    @property
    def ignores_labels(self) -> bool:
        return (self.label_column or "").strip().casefold() == "none"

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)
