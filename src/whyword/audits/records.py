"""What a check finds, as plain data. findings.py gathers these records, from which the page and the folder are made."""

import math
from collections.abc import Container, Iterable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import replace

from whyword.stats import Estimate
from whyword.text.edits import Edit
from whyword.text.units import replace_surrogates

ProblemKind = Literal[
    "shortcut", "suspect", "drift", "leak", "stress", "slice", "column", "overlap", "labels", "change"
]
ColumnType = Literal["text", "row", "count", "number", "share", "flag"]
Columns = Mapping[str, ColumnType]
Cell = str | int | float | bool | None

# The subject of the leak in which being blank gives the label away.
BLANK_TEXT = "[blank text]"
_DTYPES = {"row": "int64", "count": "int64", "number": "float64", "share": "float64", "flag": "bool"}
# On the page, any other column's title is its name.
_TITLES = {"real": "Significant", "low": "From", "high": "To", "pattern": "Feature", "evidence": "Used"}


class Example(Struct):
    """One audited text, by its index, with any edits that were tried on it."""

    index: int
    caption: str
    edits: list[Edit] = []


class TextSet(Struct):
    """The texts behind a figure: their indices, the strings to mark in them, and some `examples` with more to tell."""

    title: str
    indices: list[int]
    marks: list[str] = []
    examples: list[Example] = []


class Problem(Struct):
    """Something that is wrong. `harm` is the share of decisions at stake, and `low` to `high` its 95% interval.

    A problem about a feature has its name as the `subject`, and those of its variants as `members`. A suspect is only
    a question, so its harm weighs by the `doubt` in it. `command` is for the user to copy. `quotes` are lines
    with words of live texts, which stay out of the files to commit.
    """

    kind: ProblemKind
    subject: str
    harm: float
    low: float
    high: float
    sentence: str
    advice: str
    class_name: str | None = None
    evidence: list[str] = []
    texts: TextSet | None = None
    members: list[str] = []
    doubt: float = 1.0
    command: str = ""
    quotes: list[str] = []

    @property
    def id(self) -> str:
        """An identifier that is the same in every audit that finds this problem."""
        return f"{self.kind}:{self.subject}"


class KeyFigure(Struct):
    """A share that opens the audit, such as the accuracy, and a few words on what it is of."""

    title: str
    value: float
    detail: str


class Column(Struct):
    """A column without a `title` is left off the page, and the cells of a private one out of the files to commit.

    The type "row" is for the row of an audited text. The audit adds its `line`, where the user's file has lines.
    """

    name: str
    type: ColumnType
    title: str = ""
    is_private: bool = False

    @property
    def is_numeric(self) -> bool:
        return self.type in ("row", "count", "number", "share")


def columns_of(*groups: Columns, hidden: Container[str] = (), private: Container[str] = ()) -> list[Column]:
    """Make a table's columns from their types by name. The `hidden` ones are in its files, but not on the page."""
    types = {name: kind for group in groups for name, kind in group.items()}
    titles = {name: _TITLES.get(name, name.replace("_", " ").capitalize()) for name in types if name not in hidden}
    return [Column(name, kind, titles.get(name, ""), name in private) for name, kind in types.items()]


class ResultTable(Struct):
    """It is written to the folder under its `name`, and is on the page if it has a `title`.

    Each row may open the texts in `text_sets`. The rows of a private table stay out of the files to commit, and are
    read back from its own file.
    """

    name: str
    title: str
    columns: list[Column]
    rows: list[list[Cell]] = []
    text_sets: list[TextSet | None] = []
    notes: list[str] = []
    is_private: bool = False

    def add_row(self, cells: Iterable[object], texts: TextSet | None = None) -> None:
        self.rows.append([_as_cell(cell) for cell in cells])
        self.text_sets.append(texts)

    @property
    def is_on_page(self) -> bool:
        return bool(self.title and self.rows) and any(column.title for column in self.columns)

    def without_private_values(self) -> "ResultTable":
        if self.is_private:
            return replace(self, rows=[], text_sets=[])
        private = [column.is_private for column in self.columns]
        rows = [[None if hidden else cell for cell, hidden in zip(row, private, strict=True)] for row in self.rows]
        return replace(self, rows=rows)

    def add_lines(self, line_of_row: Mapping[Cell, int]) -> None:
        """Put each audited text's line beside its row. The page then shows only the line, as it does everywhere."""
        place = next((place for place, column in enumerate(self.columns) if column.type == "row"), None)
        if place is not None:
            row = self.columns[place]
            self.columns = self.columns.copy()
            self.columns[place : place + 1] = [replace(row, title=""), Column("line", "count", row.title and "Line")]
            for cells in self.rows:
                cells.insert(place + 1, line_of_row[cells[place]])

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame(self.rows, columns=[column.name for column in self.columns])
        return frame.astype({column.name: _DTYPES[column.type] for column in self.columns if column.type != "text"})


class Point(Struct):
    """A point of a chart, with an interval for `y`. Only an `emphasised` one shows its interval."""

    x: float
    y: float
    low: float
    high: float
    label: str = ""
    emphasised: bool = False


class Scatter(Struct):
    """A chart with `x` from 0 to 1 and a share as `y`. Its guide line is upright at `x_limit`, or else diagonal."""

    caption: str
    x_title: str
    y_title: str
    points: list[Point]
    x_limit: float | None = None


class HarmlessFailures(Struct):
    """What failed in the tests that `harmless` allows. Families and groups go by their names in patterns/harmless.toml.

    `flagged_groups` have too many false positives and `missed_groups` too many misses, in the test sentences or in the
    user's texts. `trigger_words` are flagged where they are only mentioned. `tested` has the families that have a
    right answer for these classes, each with the groups or words that were put into it.
    """

    families: list[str] = []
    flagged_groups: list[str] = []
    missed_groups: list[str] = []
    trigger_words: list[str] = []
    tested: dict[str, list[str]] = {}


class CheckResult(Struct, kw_only=True):
    """What one check gives. It becomes a section of the page.

    `summary` sentences open the audit, and `closing` ones follow its problems. `scope` says what was and was not
    tested, and `warnings` are raised to the user. `text_notes` go with single texts, by index, wherever those are
    shown, and are private if they quote training texts. A result that `leads` comes before the others.
    """

    title: str
    problems: list[Problem] = []
    figures: list[KeyFigure] = []
    summary: list[str] = []
    closing: list[str] = []
    paragraphs: list[str] = []
    text_sets: list[TextSet] = []
    examples: list[Example] = []
    text_notes: dict[int, str] = {}
    # By index, the words that decided a mistake.
    text_marks: dict[int, list[str]] = {}
    has_private_notes: bool = False
    leads: bool = False
    tables: list[ResultTable] = []
    charts: list[Scatter] = []
    harmless: HarmlessFailures | None = None
    # What to do before any problem.
    first_step: str | None = None
    scope: list[str] = []
    warnings: list[str] = []

    def add_problem(
        self, kind: ProblemKind, subject: str, harm: Estimate, sentence: str, advice: str, **others: Any
    ) -> None:
        self.problems.append(Problem(kind, subject, *harm, sentence, advice, **others))

    def add_table(self, name: str, title: str, columns: list[Column], **others: Any) -> ResultTable:
        """Return a new, empty table of this result, for the check to fill."""
        self.tables.append(ResultTable(name, title, columns, **others))
        return self.tables[-1]


class AuditedText(Struct, omit_defaults=True):
    """An audited text. `row` is its place among those given, from 0, and `line` its line in the user's file."""

    row: int
    text: str | tuple[str, str]
    predicted: str
    probability: float
    label: str | None = None
    is_wrong: bool = False
    line: int | None = None
    # What the model that this one is held against predicts.
    earlier: str | None = None


class ModelRecord(Struct):
    """`weights` is a digest of the weights where they can be read, and `answers` one of the outputs on the texts."""

    name: str
    classes: list[str]
    outputs: str
    weights: str | None
    answers: str
    threshold: dict[str, float] | None = None


def _as_cell(value: object) -> Cell:
    """Convert a value to what JSON holds, so that an audit is the same before and after it is stored."""
    plain = value.item() if isinstance(value, np.generic) else value
    if isinstance(plain, float) and not math.isfinite(plain):
        return None
    if plain is None or isinstance(plain, int | float):
        return plain
    return replace_surrogates(str(plain))
