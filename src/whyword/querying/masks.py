"""The model's outputs for one text with some of its units removed."""

from collections import defaultdict

import numpy as np

from whyword.arrays import Floats, Ints, Masks
from whyword.models.parsing import ParsedText
from whyword.querying.querier import Querier
from whyword.querying.removals import Removal

# Rows are built only so many characters and rows at a time, so that memory does not grow with the budget.
_CHUNK_CHARACTERS = 1_000_000
_CHUNK_ROWS = 8192


class MaskedOutputs:
    """Turns masks into rows for a querier. It remembers each mask, since building a row can cost more than asking."""

    def __init__(self, querier: Querier, parsed: ParsedText) -> None:
        self._querier = querier
        self._parsed = parsed
        self._outputs: dict[Removal, dict[bytes, Floats]] = defaultdict(dict)
        characters = sum(span.end - span.start + 1 for unit in parsed.units for span in unit)
        self._chunk_size = min(_CHUNK_CHARACTERS // (characters + 1) + 1, _CHUNK_ROWS)

    def outputs(self, keep: Masks, removal: Removal) -> Floats:
        """Raw outputs with shape (masks, classes)."""
        model = self._querier.model
        cached = self._outputs[removal]
        keys = _mask_keys(keep)
        index_of_new = {key: index for index, key in enumerate(keys) if key not in cached}
        new = np.array(list(index_of_new.values()), int)
        # Sorted, so that each chunk holds rows of like length.
        new = new[np.argsort(keep.sum(axis=1)[new], kind="stable")]
        for start in range(0, len(new), self._chunk_size):
            chunk = new[start : start + self._chunk_size]
            raw = self._querier.outputs(removal.rows(model, self._parsed, keep[chunk]))
            cached.update(zip((keys[index] for index in chunk), raw, strict=True))
        return np.array([cached[key] for key in keys]).reshape(-1, len(model.classes))

    def decisions(self, keep: Masks, removal: Removal) -> Masks:
        """The classes that the model gives each mask."""
        model = self._querier.model
        decided = model.decisions(model.outputs.values(self.outputs(keep, removal)))
        if model.decide is None:
            return decided
        for start in range(0, len(keep), self._chunk_size):
            chunk = slice(start, start + self._chunk_size)
            decided[chunk] = self._querier.decisions(removal.rows(model, self._parsed, keep[chunk]))
        return decided

    def first_removed_units(self) -> tuple[Ints, Floats]:
        """For each mask so far that removes something, the first unit that it removes, and the raw outputs."""
        size = len(self._parsed.units)
        units, raw = [], []
        for cached in self._outputs.values():
            for key, outputs in cached.items():
                keep = np.unpackbits(np.frombuffer(key, np.uint8), count=size)
                if not keep.all():
                    units.append(keep.argmin())
                    raw.append(outputs)
        return np.array(units, np.int64), np.reshape(raw, (-1, len(self._querier.model.classes)))

    def count_new(self, keep: Masks, removal: Removal) -> int:
        """How many different masks among these have not been asked."""
        return len(set(_mask_keys(keep)) - self._outputs[removal].keys())


def _mask_keys(keep: Masks) -> list[bytes]:
    return [packed.tobytes() for packed in np.packbits(keep, axis=1)]
