"""to-label.csv, which users fill in and save with a spreadsheet."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from whyword.audits.live.records import LiveText
from whyword.data.columns import normalize_name
from whyword.data.header import MAX_TITLE_ROWS
from whyword.data.streams import open_bytes, open_text, rewind
from whyword.display.escaping import escape_formula, to_csv
from whyword.errors import WhywordError, quoted_list
from whyword.text.cleaning import replace_surrogates
from whyword.text.inputs import to_label
from whyword.text.units import Text, from_segments, segments

_TEXT_COLUMNS = ("text", "pair")
# A spreadsheet's cell holds 32,767 characters, and spills the rest into other rows.
_LONGEST_CELL = 30_000
_COMPARED_LETTERS = 200
_LEAST_SIMILARITY = 0.85
# A text with fewer letters may have been turned into a number or a date.
_FEWEST_LETTERS = 4


class SheetRow(NamedTuple):
    """A row of the sheet: its live text, its label as it was typed, and any columns that the user added."""

    record: LiveText
    cell: str | None = None
    notes: Mapping[str, object] = {}
    line: int = 0


def read_sheet(path: Path, records: Sequence[LiveText]) -> Iterator[SheetRow]:
    """Find each row among the records. One that is not there is an error, unless nothing was typed into it."""
    if not path.exists():
        return
    # Only for a row that has lost its number, since this is slow.
    by_spelling = cache(lambda: {_spelling(record.text): record for record in records})
    by_row = defaultdict(list)
    for known in records:
        by_row[str(known.row)].append(known)
    for line, cells in _read_cells(path):
        text = from_segments([cells.pop(name, "") for name in _TEXT_COLUMNS[: len(segments(records[0].text))]])
        cell, in_row = to_label(cells.pop("label", None)), by_row[to_label(cells.pop("row", None)) or ""]
        notes = {name: note for name, value in cells.items() if (note := "".join(value).strip())}
        # Texts that differ only in white space share a spelling, and their rows tell them apart.
        record = next((record for record in in_row if _spelling(record.text) == _spelling(text)), None)
        record = record or by_spelling().get(_spelling(text)) or _mangled_into(text, in_row)
        if record:
            yield SheetRow(record, cell, notes, line)
        elif cell or notes:
            raise WhywordError(
                f"Line {line:,} of {path} has a label, but its text ({quoted_list([text])}) is no live text of this "
                "audit. Restore its text and its row, or move that line out of the file."
            )


def sheet_content(rows: Sequence[SheetRow]) -> str:
    """Excel reads UTF-8 only after a byte-order mark."""
    lines = []
    for row in rows:
        texts = dict(zip(_TEXT_COLUMNS, _shown(row.record.text), strict=False))
        lines.append({"row": row.record.row, **texts, "label": row.cell, **row.notes})
    return "\ufeff" + to_csv(pd.DataFrame(lines))


def _read_cells(path: Path) -> list[tuple[int, dict[str, str]]]:
    """Each row's line and its cells by column. The header is known, so it shows the delimiter with no guess."""
    try:
        with open_bytes(path) as file, open_text(file, None) as text:
            lines = list(rewind(text))
        for start, delimiter in product(range(MAX_TITLE_ROWS + 1), ",;\t|"):
            titles = "".join(lines[start : start + 1]).split(delimiter)
            names = [normalize_name(title).strip('"') or f"column {at}" for at, title in enumerate(titles, 1)]
            if names.count("text") == names.count("label") == 1:
                rows = csv.DictReader(lines[start + 1 :], names, "notes", "", delimiter=delimiter, strict=True)
                return [(start + 1 + rows.line_num, cells) for cells in rows]
    except (WhywordError, csv.Error, OSError) as error:
        raise WhywordError(f"Cannot read {path}: {error}") from None
    raise WhywordError(
        f"{path} must be a CSV file with the columns row, text and label. Restore them, or move it away."
    )


def _shown(text: Text) -> list[str]:
    return [replace_surrogates(part[:_LONGEST_CELL]).replace("\0", " ") for part in segments(text)]


def _spelling(text: Text) -> tuple[str, ...]:
    """The text as a cell, without what trimming changes."""
    return tuple(" ".join(str(escape_formula(part)).lstrip("'").split()) for part in _shown(text))


def _mangled_into(text: Text, candidates: Sequence[LiveText]) -> LiveText | None:
    """The one candidate that may have become this text. Any encoding keeps the plain letters."""
    letters = _plain_letters(text)
    matches = {}
    for record in candidates:
        original = _plain_letters(record.text)
        is_similar = SequenceMatcher(None, original[: len(letters)], letters).ratio() >= _LEAST_SIMILARITY
        if is_similar or max(len(original), len(letters)) < _FEWEST_LETTERS:
            matches[record.text] = record
    return matches.popitem()[1] if len(matches) == 1 else None


def _plain_letters(text: Text) -> str:
    """A spreadsheet's error, such as #NAME?, has none."""
    return re.sub(r"^#[A-Z/0]+[?!]|[^a-zA-Z]", "", "".join(segments(text))).lower()[:_COMPARED_LETTERS]
