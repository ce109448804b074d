"""The rows that go to the model: none twice, in chunks, and counted."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from whyword.arrays import Floats, Ints, Masks
from whyword.errors import blame
from whyword.models.contract import Model
from whyword.models.parsing import ParsedText, Row
from whyword.querying.removals import Removal
from whyword.text.units import Text

# Rows are built this many characters at a time, so that memory does not grow with the budget.
_CHUNK_CHARACTERS = 1_000_000
_CHUNK_ROWS = 8192
_CLEAR_OF_ROUNDING = 3

# The raw output on each one-word text, which the texts of a run share.
WordTable = dict[Text, Floats]


class Queries:
    """Raw outputs for one text."""

    def __init__(self, model: Model, reading: ParsedText) -> None:
        self.count = 0
        self._model = model
        self._reading = reading
        self._by_row: dict[bytes, Floats] = {}
        # Only a prompted model's caveats need the rows themselves.
        self._rows: list[Row] = []
        self._by_mask: dict[Removal, dict[bytes, Floats]] = defaultdict(dict)
        characters = sum(span.end - span.start + 1 for unit in reading.units for span in unit)
        self._chunk = min(_CHUNK_CHARACTERS // (characters + 1) + 1, _CHUNK_ROWS)

    def masked(self, keep: Masks, removal: Removal) -> Floats:
        keys, known = _mask_keys(keep), self._by_mask[removal]
        new: Ints = np.array(list({key: at for at, key in enumerate(keys) if key not in known}.values()), int)
        # Sorted, so that each chunk holds rows of like length.
        new = new[np.argsort(keep.sum(axis=1)[new], kind="stable")]
        for start in range(0, len(new), self._chunk):
            chunk = new[start : start + self._chunk]
            raw = self.direct(removal.rows(self._model, self._reading, keep[chunk]))
            known.update(zip((keys[at] for at in chunk), raw, strict=True))
        return np.array([known[key] for key in keys]).reshape(-1, len(self._model.classes))

    def direct(self, rows: Sequence[Row]) -> Floats:
        keys = [_digest(row) for row in rows]
        if new := {key: row for key, row in zip(keys, rows, strict=True) if key not in self._by_row}:
            self._by_row.update(zip(new, self._model.run(list(new.values())), strict=True))
            self.count += len(new)
            if self._model.prompted:
                first = not self._rows
                self._rows += new.values()
                if first:
                    self._model.check_answered(self._rows[0])
        return np.array([self._by_row[key] for key in keys]).reshape(-1, len(self._model.classes))

    def decided(self, keep: Masks, removal: Removal) -> Masks:
        """Which classes the model gives each row."""
        decided = self._model.outputs.decided(self.masked(keep, removal))
        for start in range(0, len(keep), self._chunk) if self._model.decide else ():
            rows = removal.rows(self._model, self._reading, keep[start : start + self._chunk])
            with blame("The model"):
                decided[start : start + self._chunk] = self._model.decide(rows)  # type: ignore[misc]
        return decided

    def caveats(self) -> list[str]:
        """The model's own. The whole text came first."""
        return self._model.caveats(self._rows, np.array(list(self._by_row.values())), 1) if self._rows else []

    def only_labels(self) -> bool:
        """Whether the model has answered several rows, and each with nothing but 0 and 1."""
        hard = (np.isin(raw, (0, 1)).all() for raw in self._by_row.values())
        return self._model.outputs.kind in ("probabilities", "multilabel") and len(self._by_row) > 1 and all(hard)

    def swamped(self, target: int) -> bool:
        """Whether nine rows in ten differ from the whole text, which came first, by little more than rounding."""
        if not self._model.rounding or len(self._by_row) < 3:
            return False
        whole, *others = self._model.outputs.logit(np.array(list(self._by_row.values())), target)
        return bool(np.quantile(abs(np.array(others) - whole), 0.9) < _CLEAR_OF_ROUNDING * self._model.rounding)

    def unasked(self, keep: Masks, removal: Removal) -> int:
        return len(set(_mask_keys(keep)) - self._by_mask[removal].keys())


def fill(table: WordTable, model: Model, texts: Sequence[Text]) -> dict[str, float]:
    """Add the texts that the table lacks, and say what that cost."""
    started = time.perf_counter()
    new = [text for text in dict.fromkeys(texts) if text not in table]
    rows = model.alone(new)
    # A network rounds by its batch, so a word's value would depend on the text that first held it.
    batches = [rows] if model.path == "function" else [[row] for row in rows]
    table.update(zip(new, (raw for batch in batches for raw in model.run(batch)), strict=True))
    return {"table_queries": len(new), "table_seconds": time.perf_counter() - started}


def _mask_keys(keep: Masks) -> list[bytes]:
    return [packed.tobytes() for packed in np.packbits(keep, axis=1)]


def _digest(row: Row) -> bytes:
    return hashlib.sha256(row.tobytes() if isinstance(row, np.ndarray) else repr(row).encode()).digest()
