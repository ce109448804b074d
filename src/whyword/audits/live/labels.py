"""The labels that users give live texts, in to-label.csv or in the explorer. docs/formats.md describes the files."""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from msgspec.structs import replace

from whyword import storage
from whyword.audits.live.records import NONE_OF_THESE, SKIP, LiveHeader, LiveSet, LiveText
from whyword.audits.store import LIVE_LABELS, LIVE_TEXTS, SHEET, decode, decode_lines, editing, encode
from whyword.data.columns import normalize_name
from whyword.data.streams import open_bytes, open_text, rewind
from whyword.data.table import MAX_TITLE_ROWS
from whyword.display.escaping import escape_formula, to_csv
from whyword.errors import WhywordError, quoted_list, warn
from whyword.text.inputs import to_label
from whyword.text.labels import as_class_names
from whyword.text.units import Text, from_segments, replace_surrogates, segments

_TEXT_COLUMNS = ("text", "pair")
# A spreadsheet's cell holds 32,767 characters, and spills the rest into other rows.
_LONGEST_CELL = 30_000
_COMPARED_LETTERS = 200
_LEAST_SIMILARITY = 0.85
# A text with fewer letters may have been turned into a number or a date.
_FEWEST_LETTERS = 4


class _SheetRow(NamedTuple):
    """A row of the sheet: its live text, its label as it was typed, and any columns that the user added."""

    record: LiveText
    cell: str | None = None
    notes: Mapping[str, object] = {}
    line: int = 0


def read_live(audit: Any) -> list[LiveText]:
    """The live texts of an `Audit` or of its folder, in the order for labelling, with all labels given so far."""
    live = live_set_of(audit)
    return live.texts if live else []


def live_set_of(audit: Any) -> LiveSet | None:
    """An audit's live texts and labels. New ones in to-label.csv are copied to the file to commit, where possible."""
    folder = Path(audit) if isinstance(audit, str | os.PathLike) else audit._folder  # noqa: SLF001 (package-private)
    stored = _read_stored(folder) if folder else None
    if folder is None or stored is None:
        return getattr(audit, "_live", None)
    live = with_sheet(stored, folder)
    if live.typed != stored.typed:
        with suppress(WhywordError), editing(folder):
            _store(open_live(folder), folder)
    return live


def store_label(folder: Path, row: int, label: str | None, *, text: Text | None = None) -> LiveSet:
    """Give the live text in this row a class, SKIP or NONE_OF_THESE. None takes the answer back.

    With `text`, the row must still hold that text, which a new audit may have replaced.
    """
    with editing(folder):
        live = open_live(folder)
        record = next((record for record in live.given if record.row == row), None) if live else None
        if live is None or record is None or text not in (None, record.text):
            raise WhywordError(f"The audit in {folder} has no such live text in row {row}.")
        # The label is a class already, which a label map must not rename.
        unmapped = LiveSet(replace(live.header, label_map={}), live.given, live.typed)
        return _store(live, folder, [_with_answer(record, label, unmapped)])


def mark_added(folder: Path | None) -> None:
    """Note that a repair has added the labelled texts that are not held out. They cannot judge a later model."""
    if folder is None or not (folder / LIVE_LABELS).exists():
        return
    try:
        with editing(folder):
            live = open_live(folder)
            assert live is not None
            added = [one for one in live.texts if one.answer and not one.is_held_out and not one.training]
            _store(live, folder, [replace(live.typed.get(one.text, one), training="added") for one in added])
    except WhywordError as error:
        warn(f"A later audit in this folder may overrate the model on the live texts that were added. {error}")


def open_live(folder: Path) -> LiveSet | None:
    stored = _read_stored(folder)
    return stored and with_sheet(stored, folder)


def with_sheet(live: LiveSet, folder: Path) -> LiveSet:
    """Add what has changed in to-label.csv since it was last read."""
    for copy in (folder / SHEET).with_suffix(".xlsx"), (folder / SHEET).with_suffix(".ods"):
        if copy.exists():
            warn(f"Labels in {copy} are not read. Save it as {SHEET}.")
    typed = dict(live.typed)
    cells: dict[object, _SheetRow] = {}
    for row in _read_sheet(live, folder):
        other = cells.setdefault(row.record.text, row)
        if row.cell and other.cell and row.cell.casefold() != other.cell.casefold():
            raise WhywordError(f"Lines {other.line:,} and {row.line:,} of {folder / SHEET} give one text two labels.")
        cells[row.record.text] = row if row.cell else other
    for record, cell, _, line in cells.values():
        if cell != (typed[record.text].cell if record.text in typed else None):
            try:
                typed[record.text] = replace(_with_answer(record, cell, live), cell=cell)
            except WhywordError as error:
                raise WhywordError(f"Line {line:,} of {folder / SHEET}: {error}") from None
    return LiveSet(live.header, live.given, typed)


def live_files(live: LiveSet, folder: Path) -> dict[str, str]:
    """What a new audit writes. to-label.csv stays as it is while it has texts left to label in the right order."""
    contents = {LIVE_LABELS: _labels_content(live)}
    if live.sample:
        contents[LIVE_TEXTS] = "".join(map(encode, [live.header, *live.given]))
        rows = list(_read_sheet(live, folder))
        if not rows and not (folder / LIVE_LABELS).exists():
            # No audit wrote it.
            storage.make_way([folder / SHEET], "audit")
        answered = {record.text for record in live.texts if record.answer} - {one.text for one in live.to_label}
        waiting = {(row.record.row, row.record.text) for row in rows if row.record.text not in answered}
        upcoming = {(record.row, record.text) for record in live.to_label[: len(waiting)]}
        if live.to_label and (not waiting or waiting != upcoming):
            kept = {row.record.text: row for row in rows if row.cell or row.notes}
            new = [_SheetRow(record) for record in live.to_label if record.text not in kept]
            contents[SHEET] = _sheet_content([*kept.values(), *new])
    return contents


def class_names(labels: Sequence[str | None], header: LiveHeader) -> list[str | None]:
    """Each label as the audit words it."""
    if header.middle is not None:
        high, low = header.classes
        with suppress(ValueError):
            labels = [label and (high if float(label) > header.middle else low) for label in labels]
    names = as_class_names(labels, header.classes, header.label_map, header.is_multilabel)
    return [name if label else None for label, name in zip(labels, names, strict=True)]


def _with_answer(record: LiveText, answer: str | None, live: LiveSet) -> LiveText:
    record = live.typed.get(record.text, record)
    header = live.header
    label = no_class = None
    word = answer and " ".join(answer.casefold().split())
    is_class = word in {name.casefold() for name in (*header.classes, *header.label_map)}
    if header.is_multilabel and word in (NONE_OF_THESE, "no label") and not is_class:
        label = "no label"
    elif word in (SKIP, NONE_OF_THESE) and not is_class:
        no_class = word
    elif answer:
        try:
            label = class_names([answer], header)[0]
        except WhywordError:
            raise WhywordError(
                f"{quoted_list([answer])} is no class. Write one of {quoted_list(header.classes)}, "
                f"or {SKIP!r}, or {NONE_OF_THESE!r}."
            ) from None
        no_class = None if label else SKIP
    return replace(record, label=label, no_class=no_class, origin="earlier" if record.origin == "earlier" else "drawn")


def _read_stored(folder: Path) -> LiveSet | None:
    """Read the folder's live texts and labels, without to-label.csv. A checkout has only labels, and no sample."""
    storage.recover(folder)
    texts, labels = (_read_file(folder / name) for name in (LIVE_TEXTS, LIVE_LABELS))
    if labels is None:
        return texts and LiveSet(*texts)
    header, labelled = labels
    from_file = [record for record in labelled if record.origin == "file" and not record.training]
    typed = {record.text: record for record in labelled if record.origin != "file" or record.training}
    return LiveSet(*(texts or (replace(header, sample_size=0), from_file)), typed)


def _read_file(path: Path) -> tuple[LiveHeader, list[LiveText]] | None:
    if not path.exists():
        return None
    first, _, rest = path.read_bytes().partition(b"\n")
    return decode(path, first, LiveHeader), decode_lines(path, rest, LiveText)


def _labels_content(live: LiveSet) -> str:
    """The text of audit-labels.jsonl. An answer that was taken back is left out, unless its cell would restore it."""
    typed = [record for record in live.typed.values() if record.answer or record.cell]
    return "".join(map(encode, [live.header, *(record for record in live.given if record.label), *typed]))


def _store(live: LiveSet | None, folder: Path, changed: Sequence[LiveText] = ()) -> LiveSet:
    assert live is not None
    stored = LiveSet(live.header, live.given, live.typed | {record.text: record for record in changed})
    storage.store(folder / LIVE_LABELS, _labels_content(stored))
    return stored


def _read_sheet(live: LiveSet, folder: Path) -> Iterator[_SheetRow]:
    """Find each row among the live texts. One that is not there is an error, unless nothing was typed into it."""
    path, records = folder / SHEET, [*live.typed.values(), *live.given]
    if not live.sample or not path.exists():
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
            yield _SheetRow(record, cell, notes, line)
        elif cell or notes:
            raise WhywordError(
                f"Line {line:,} of {path} has a label, but its text ({quoted_list([text])}) is no live text of this "
                "audit. Restore its text and its row, or move that line out of the file."
            )


def _sheet_content(rows: Sequence[_SheetRow]) -> str:
    """The text of to-label.csv, after the byte-order mark that Excel needs to read UTF-8."""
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
    """The first letters from a to z, in lower case. A spreadsheet's error, such as #NAME?, has none."""
    return re.sub(r"^#[A-Z/0]+[?!]|[^a-zA-Z]", "", "".join(segments(text))).lower()[:_COMPARED_LETTERS]
