"""Recognising the files of an audit by whyword 0.2, which wrote no manifest."""

import io
import json
from contextlib import suppress
from pathlib import Path

import pandas as pd

from whyword.display.escaping import to_csv

_TABLES = {
    "reliance": ["pattern", "class", "texts", "association", "removed", "inserted", "used"],
    "slices": ["pattern", "texts", "error_rate", "real"],
    "confusion": ["label", "predicted", "texts"],
    "mistakes": ["row", "label", "predicted", "probability", "text"],
    "mistake_words": ["label", "predicted", "word", "texts", "push", "mended"],
    "changes": ["pattern", "before", "after"],
    "disagreements": ["row", "before", "after", "label", "mistake", "text"],
}


def files_of_earlier_release(folder: Path) -> set[str]:
    """Those that are still as that release wrote them, as far as that can be told."""
    page = folder / "audit.html"
    if (
        not page.is_file()
        or b"<title>Audit of " not in page.read_bytes()
        or b"whyword</title>" not in page.read_bytes()
    ):
        return set()
    names = {page.name}
    with suppress(OSError, ValueError):
        if list(json.loads((folder / "findings.json").read_bytes())) == ["findings", "notes"]:
            names.add("findings.json")
    for name, columns in _TABLES.items():
        with suppress(OSError, ValueError, TypeError):
            if _twins_agree(folder / name, columns):
                names |= {f"{name}.csv", f"{name}.json"}
    return names


def _twins_agree(stem: Path, columns: list[str]) -> bool:
    """Whether a table's CSV still says what its JSON does. Only fractions are spelled differently in the two."""
    records = json.loads(stem.with_suffix(".json").read_bytes())
    if any(list(record) != columns for record in records):
        return False
    expected = pd.DataFrame(records, columns=columns, dtype=object)
    exact_columns = [name for name in columns if not any(isinstance(cell, float) for cell in expected[name])]
    rewritten = _read_cells(io.StringIO(to_csv(expected)))
    written = _read_cells(stem.with_suffix(".csv"))
    return list(written.columns) == columns and written[exact_columns].equals(rewritten[exact_columns])


def _read_cells(source: Path | io.StringIO) -> pd.DataFrame:
    return pd.read_csv(source, dtype=str, keep_default_na=False, lineterminator="\n")
