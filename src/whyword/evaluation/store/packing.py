"""Arrays as short strings that JSON can hold, without loss."""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from whyword.metrics.deletion import Curve
from whyword.text.units import Span, Unit

# Little-endian on any machine.
_FLOAT64 = "<f8"
_INT32 = "<i4"
# A row of the table of spans holds the unit's index, and the span's start, end and segment.
_SPAN_COLUMNS = 4

# The counts of removed units, and the packed logits at those counts.
PackedCurve = tuple[list[int], str]


def pack_array(values: ArrayLike, dtype: str = _FLOAT64) -> str:
    """Numbers as text, exactly and at half the size of decimals."""
    compressed = zlib.compress(np.asarray(values, dtype).tobytes(), zlib.Z_BEST_SPEED)
    return base64.b64encode(compressed).decode()


def unpack_array(packed: str, dtype: str = _FLOAT64) -> Any:
    """The numbers as a flat, read-only array."""
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), dtype)


def pack_units(units: list[Unit]) -> str:
    rows = [(index, *span) for index, unit in enumerate(units) for span in unit]
    table = np.reshape(rows, (-1, _SPAN_COLUMNS))
    # Differences down each column compress far better than positions.
    differences = np.diff(table, axis=0, prepend=0)
    return pack_array(differences.T, _INT32)


def unpack_units(packed: str) -> list[Unit]:
    differences = unpack_array(packed, _INT32).reshape(_SPAN_COLUMNS, -1)
    table = differences.cumsum(axis=1).T
    spans_by_unit: dict[int, list[Span]] = {}
    for index, start, end, segment in table.tolist():
        spans_by_unit.setdefault(index, []).append(Span(start, end, segment))
    return [tuple(spans) for spans in spans_by_unit.values()]


def pack_curve(curve: Curve) -> PackedCurve:
    return list(curve), pack_array(list(curve.values()))


def unpack_curve(packed: PackedCurve) -> Curve:
    counts, logits = packed
    return dict(zip(counts, unpack_array(logits).tolist(), strict=True))
