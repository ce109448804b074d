"""The one question behind every method: what does the model say when only these units remain?"""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from whyword.arrays import Floats, Ints, Masks
from whyword.errors import WhywordError, check_count
from whyword.models.contract import Model, Row
from whyword.models.reading import Reading
from whyword.text.units import Text

DEFAULT_BUDGET = 500
MAX_BUDGET = 100_000
SCALES = ("probability", "logit")
# Rows are built this many characters at a time, so that memory does not grow with the budget.
_CHUNK_CHARACTERS = 1_000_000
_CHUNK_ROWS = 8192

# The raw output on each one-word text, which WordsWorth shares between the texts of a run.
WordTable = dict[Text, Floats]


def check_budget(budget: object) -> None:
    check_count("budget", budget, 2, MAX_BUDGET)


class Probe:
    """One model bound to one text. An explainer receives it; only whyword builds it.

    `keep` is a boolean array with shape (rows, units), true where a unit stays. No row is sent twice.
    `words` and `spans` describe the units, `target` is the column explained, `whole` is its output on the
    whole text, `budget` is the most rows to spend, and `queries` counts those spent.
    """

    def __init__(
        self,
        model: Model,
        reading: Reading,
        *,
        target: str | int | None = None,
        removal: str = "delete",
        scale: str = "probability",
        budget: int = DEFAULT_BUDGET,
        table: WordTable | None = None,
    ) -> None:
        self.text = reading.text
        self.words = reading.words
        self.spans = reading.units
        self.budget = budget
        self.queries = 0
        self._model = model
        self._reading = reading
        self._removal = removal
        self._in_logits = scale == "logit" or model.outputs.regression
        self._table = table
        self._raw: list[Floats] = []
        self._by_row: dict[bytes, int] = {}
        self._by_mask: dict[bytes, int] = {}
        # Alone in its batch, so that the prediction is the same for every method.
        self._whole = self._masked(np.ones(len(self), bool))
        self.classes = model.classes
        self.target = int(self._whole.argmax()) if target is None else model.column(target)
        self.whole = float(self._scaled(self._whole)[0])

    def __len__(self) -> int:
        return len(self.spans)

    def __call__(self, keep: ArrayLike) -> Floats:
        """The target's output for each mask: its probability or, if the user chose that scale, its logit."""
        return self._scaled(self._masked(keep))

    def outputs(self, keep: ArrayLike) -> Floats:
        """Every class's probability for each mask, with shape (rows, classes)."""
        return self._model.outputs.values(self._masked(keep))

    def gradients(self, alphas: ArrayLike) -> tuple[Floats, Floats]:
        """The target's output at points from the baseline (0) to the text (1), and each unit's slope there.

        The slopes have shape (points, units), and a row sums to the output's derivative. A point is a query.
        """
        points = np.atleast_1d(np.asarray(alphas, dtype=np.float64))
        logits, slopes = self._model.gradients(self._reading, points, self.target)
        self.queries += len(points)
        if self._in_logits:
            return logits, slopes
        return expit(logits), slopes * (expit(logits) * expit(-logits))[:, None]

    def _logits(self, keep: ArrayLike) -> Floats:
        return self._model.outputs.logit(self._masked(keep), self.target)

    def _switched(self, keep: ArrayLike) -> Masks:
        """Whether each mask changes the prediction."""
        decide = self._model.outputs.decisions
        return np.asarray(decide(self._masked(keep), self.target) != decide(self._whole, self.target))

    def _unasked(self, keep: Masks) -> int:
        """The most queries that these masks would cost."""
        return len(set(_mask_keys(keep)) - self._by_mask.keys())

    def _scaled(self, raw: Floats) -> Floats:
        outputs = self._model.outputs
        if not self._in_logits:
            return outputs.values(raw)[:, self.target]
        logits = outputs.logit(raw, self.target)
        if not np.isfinite(logits).all():
            raise WhywordError('A probability of exactly 0 or 1 has no logit. Use scale="probability".')
        return logits

    def _direct(self, rows: Sequence[Row]) -> Floats:
        """Raw outputs for rows that no mask describes."""
        return self._gathered(self._sent(rows))

    def _masked(self, keep: ArrayLike) -> Floats:
        masks = np.atleast_2d(np.asarray(keep))
        if masks.shape[1:] != (len(self),) or (masks.dtype != bool and not np.isin(masks, (0, 1)).all()):
            raise WhywordError(
                f"A probe takes true and false with shape (rows, {len(self)}), "
                f"but got {masks.dtype} with shape {masks.shape}."
            )
        masks = masks.astype(bool, copy=False)
        keys = _mask_keys(masks)
        new: Ints = np.array(list({key: at for at, key in enumerate(keys) if key not in self._by_mask}.values()), int)
        # Sorted, so that each chunk holds rows of like length.
        new = new[np.argsort(masks.sum(axis=1)[new], kind="stable")]
        characters = sum(span.end - span.start + 1 for unit in self.spans for span in unit)
        size = min(_CHUNK_CHARACTERS // (characters + 1) + 1, _CHUNK_ROWS)
        for start in range(0, len(new), size):
            chunk = new[start : start + size]
            places = self._sent(self._model.rows(self._reading, masks[chunk], self._removal))
            self._by_mask.update(zip((keys[at] for at in chunk), places, strict=True))
        return self._gathered([self._by_mask[key] for key in keys])

    def _sent(self, rows: Sequence[Row]) -> list[int]:
        """Send the rows not seen before, and say where every row's output lies. Masks can share a row."""
        keys = [_digest(row) for row in rows]
        new = {key: row for key, row in zip(keys, rows, strict=True) if key not in self._by_row}
        if new:
            raw = self._model.run(list(new.values()))
            self._by_row.update({key: at for at, key in enumerate(new, start=len(self._raw))})
            self._raw.extend(raw)
            self.queries += len(new)
        return [self._by_row[key] for key in keys]

    def _gathered(self, places: list[int]) -> Floats:
        return np.array([self._raw[place] for place in places]).reshape(-1, len(self._model.classes))


def _mask_keys(keep: Masks) -> list[bytes]:
    return [packed.tobytes() for packed in np.packbits(keep, axis=1)]


def _digest(row: Row) -> bytes:
    return hashlib.sha256(row.tobytes() if isinstance(row, np.ndarray) else repr(row).encode()).digest()
