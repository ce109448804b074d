"""What the page's script needs to draw the tables and to open texts. templates/viewer.js reads it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from whyword.audits.findings import Findings
from whyword.audits.records import AuditedText, Cell, Column, Example, ResultTable, TextSet
from whyword.audits.wording import percent
from whyword.display.highlighting import split_by_edits
from whyword.display.wording import format_cell, replace_undrawable
from whyword.text.units import segments

# A browser opens a page of this size in a few seconds. Past it, the longest texts that are right are shortened.
_MOST_CHARACTERS = 15_000_000


class ViewerData:
    """Collects the page's tables, and the sets of texts that its buttons open."""

    def __init__(self, findings: Findings, texts: Sequence[AuditedText]) -> None:
        self._findings = findings
        self._texts = texts
        self._tables: list[dict[str, Any]] = []
        self._sets: list[dict[str, Any]] = []
        self._numbers: dict[str, int] = {}

    def number_of(self, text_set: TextSet) -> int:
        """The number by which a button names this set."""
        key = repr(text_set)
        if key not in self._numbers:
            self._numbers[key] = len(self._sets)
            self._sets.append(
                {
                    "title": replace_undrawable(text_set.title),
                    "indices": text_set.indices,
                    "marks": [replace_undrawable(mark) for mark in text_set.marks],
                    "examples": [self._example(example) for example in text_set.examples],
                }
            )
        return self._numbers[key]

    def add_table(self, table: ResultTable) -> int:
        """Return the number by which the page names the table. Each row is its cells and then its set of texts."""
        filled = {place for row in table.rows for place, cell in enumerate(row) if cell not in (None, "")}
        shown = [(place, column) for place, column in enumerate(table.columns) if column.title and place in filled]
        rows = [
            [*(_cell_text(row[place], column) for place, column in shown), texts and self.number_of(texts)]
            for row, texts in zip(table.rows, table.text_sets, strict=True)
        ]
        columns = [{"name": column.name, "title": column.title, "isNumeric": column.is_numeric} for _, column in shown]
        self._tables.append({"name": table.name, "columns": columns, "rows": rows})
        return len(self._tables) - 1

    def to_dict(self) -> dict[str, Any]:
        """Call it last, when every table and button has its number."""
        longest = self._longest_shown()
        notes: dict[int, list[str]] = defaultdict(list)
        marks: dict[int, list[str]] = defaultdict(list)
        for check in self._findings.checks:
            for index, note in check.text_notes.items():
                notes[index].append(note)
            for index, words in check.text_marks.items():
                marks[index] += map(replace_undrawable, words)
        texts = [_text(record, notes[index], marks[index], longest) for index, record in enumerate(self._texts)]
        return {"texts": texts, "sets": self._sets, "tables": self._tables}

    def _example(self, example: Example) -> dict[str, Any]:
        parts = split_by_edits(self._texts[example.index].text, example.edits, whole=False)
        pieces = [[[replace_undrawable(text), kind] for text, kind in part] for part in parts]
        return {"index": example.index, "caption": replace_undrawable(example.caption), "parts": pieces}

    def _longest_shown(self) -> int:
        """The most characters of a text that keep the page within its size."""
        lengths = sorted(sum(map(len, segments(record.text))) for record in self._texts)
        room = _MOST_CHARACTERS
        for place, length in enumerate(lengths):
            share = room // (len(lengths) - place)
            if length > share:
                return share
            room -= length
        return _MOST_CHARACTERS


def describe_text(record: AuditedText) -> str:
    """Where the text is in the user's file, its label and its prediction."""
    facts = [
        f"Row {record.row:,}" if record.line is None else f"Line {record.line:,}",
        record.label is not None and f"labelled {record.label}",
        record.earlier is not None and f"predicted {record.earlier} before",
        f"predicted {record.predicted} ({record.probability:.2f})",
    ]
    return " · ".join(fact for fact in facts if fact)


def _text(record: AuditedText, notes: list[str], marks: list[str], longest: int) -> dict[str, Any]:
    parts = segments(record.text)
    shown = parts if record.is_wrong else [part[:longest] for part in parts]
    if cut := sum(map(len, parts)) - sum(map(len, shown)):
        notes = [f"{cut:,} more characters are in audit-texts.jsonl.", *notes]
    fields = {
        "parts": [replace_undrawable(part) for part in shown],
        "heading": describe_text(record),
        "wrong": record.is_wrong,
        "note": " ".join(notes),
        "marks": marks,
    }
    return {name: value for name, value in fields.items() if value}


def _cell_text(cell: Cell, column: Column) -> str:
    """A share is rounded as in the sentences, so that a figure is the same everywhere."""
    if isinstance(cell, float):
        return percent(cell) if column.type == "share" else f"{cell:z,.3f}"
    return format_cell(cell)
