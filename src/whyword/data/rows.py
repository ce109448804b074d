"""A table and its rows. A format's reader gives their cells, and `read_table` then finds their texts and labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from whyword.data.columns import ColumnRoles
from whyword.text.units import Text

# The label of a text that its source marks as not labelled. It is missing, as an empty cell is, but never means that
# no class applies.
UNLABELLED = float("nan")
# Such as "train", "validation", or the shard "test-00000-of-00002".
_SPLIT_NAME = re.compile(r"(train(?:ing)?|test(?:ing)?|val(?:id(?:ation)?)?|dev)(?:-\d+-of-\d+.*)?", re.IGNORECASE)

Layout = Literal["csv", "tsv", "lines", "fasttext", "doccano", "jsonl", "json", "json columns", "parquet", "xlsx"]


@dataclass
class Table:
    """The rows of a source, and what a writer must know to write the same kind of file."""

    rows: Iterator["Row"]
    layout: Layout | None = None  # None for a source that cannot be written again.
    names: list[str] = field(default_factory=list)  # "" for a column that has none. A grid's are found later.
    dialect: dict[str, Any] = field(default_factory=dict)  # The csv module's options for a delimited file.
    uses_quotes: bool = False  # Whether a new cell of a delimited file may be put in quotes.
    quotes_tabs: bool = False  # Whether it may then hold a tab, which is so only if the user named the format.
    has_answers: bool = False  # Whether its labels are the answers of annotators.
    keys: tuple[str, ...] = ()  # The sheet, or the keys of a JSON object, under which the records lie.
    encoding: str = "utf-8"
    roles: ColumnRoles = field(init=False)

    @property
    def is_grid(self) -> bool:
        """Whether it has plain cells, with any titles, header and totals among its rows."""
        return self.layout in ("csv", "tsv", "xlsx")


@dataclass(slots=True)
class Row:
    """One record of a source."""

    cells: Sequence[object] = ()
    line: int | None = None  # Where the record starts, from 1. None in a format without lines.
    line_count: int = 1  # More only where a quoted cell holds line breaks.
    number: int = 0  # Its place among the records, from 0, in a format without lines.
    original: object = None  # The record as it was parsed, where `cells` may not show all of it.
    text: Text | Path = ""  # A file that is one text is read only if its row is drawn.
    label: object = UNLABELLED
    rationale: object = None
    split: str | None = None
    source_has_labels: bool = False  # Even if this row has none.
    table: Table | None = None
    position: int = 0  # Among all data rows of the source.

    @property
    def place(self) -> int:
        """How many lines, or else records, stand before it."""
        return self.number if self.line is None else self.line - 1


def split_named(name: str) -> str | None:
    """The split that the name of a file, a folder or a key stands for, if any."""
    match = _SPLIT_NAME.fullmatch(name)
    return match[1] if match else None


def is_in_split(split: str | None, wanted: str | None) -> bool:
    """Whether a row's split is the wanted one, in any case. None stands for all splits."""
    return wanted is None or (split or "").casefold() == str(wanted).strip().casefold()


def follow_path(value: object, path: str) -> object:
    """What lies at a path such as data.text or messages.0.content, or None. A list counts from 0, or back from -1."""
    for key in path.split("."):
        if isinstance(value, list) and re.fullmatch(r"-?\d+", key) and -len(value) <= int(key) < len(value):
            value = value[int(key)]
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value
