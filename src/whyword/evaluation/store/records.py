"""The lines of records.jsonl, which docs/formats.md describes, and what they add up to for one text."""

import base64
import json
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec import Struct, convert, to_builtins
from numpy.typing import ArrayLike

from whyword.arrays import Floats
from whyword.metrics.deletion import Curves
from whyword.text.units import Span, Unit

# Each line opens with the checksum of the rest.
_CHECKSUM_FIELD = b'{"crc":"%08x",'
_CHECKSUM_LENGTH = len(_CHECKSUM_FIELD % 0)
# Little-endian on any machine.
_FLOAT64 = "<f8"
_INT32 = "<i4"
# A row of the table of spans holds the unit's index, and the span's start, end and segment.
_SPAN_COLUMNS = 4


class _Record(Struct, tag_field="kind", omit_defaults=True):
    # The text's key.
    text: str


class TextRecord(_Record, tag="text"):
    """A text's units, and the model's outputs on the whole of it. The text's other results build on this."""

    # The number of units.
    size: int
    # The units, packed.
    spans: str
    unseen: list[Span]
    outputs: list[float]
    target: int
    # The columns that the model predicts, where that does not follow from the outputs.
    predicted: list[int] | None = None


class ExplanationRecord(_Record, tag="explanation"):
    """One method's explanation of a text. Its scores and errors are packed."""

    method: str
    scores: str
    queries: int
    seconds: float
    errors: str | None = None
    phrases: list[tuple[int, int, float, int]] = []
    details: dict[Any, Any] = {}
    notes: list[Any] = []


class RepeatRecord(_Record, tag="repeat"):
    """How well a method's second explanation of a text agrees with its first."""

    method: str
    identity: float
    stability: float | None


class MeasuresRecord(_Record, tag="measures"):
    """The model's outputs from which the metrics are computed. It finishes a text, and a later one adds to it."""

    # The K values, and whether naopc was wanted.
    asked: tuple[list[int], bool]
    # By method, then by the curve's name: the counts of removed units, and the packed logits at those counts.
    curves: dict[str, dict[str, tuple[list[int], str]]]
    # By method, how many units were removed when the prediction changed, if it did.
    switches: dict[str, int | None]
    # The mean drops of the worst and the best order, for naopc.
    bounds: tuple[float, float] | None
    # The signature of the work that was asked for.
    covers: str


class FailureRecord(_Record, tag="failure"):
    """Why the work on a text stopped. Any later record of the text ends the failure."""

    error: str
    # Whether the cause looks like one of the set-up, not of this text.
    setup: bool = False


Record = TextRecord | ExplanationRecord | RepeatRecord | MeasuresRecord | FailureRecord


def pack_array(values: ArrayLike, dtype: str = _FLOAT64) -> str:
    """Numbers as text, exactly and at half the size of decimals."""
    compressed = zlib.compress(np.asarray(values, dtype).tobytes(), zlib.Z_BEST_SPEED)
    return base64.b64encode(compressed).decode()


def unpack_array(packed: str, dtype: str = _FLOAT64) -> Any:
    """The numbers as a flat, read-only array."""
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), dtype)


def pack_units(units: list[Unit]) -> str:
    table = np.reshape([(index, *span) for index, unit in enumerate(units) for span in unit], (-1, _SPAN_COLUMNS))
    # Differences down each column compress far better than positions.
    return pack_array(np.diff(table, axis=0, prepend=0).T, _INT32)


def to_line(record: Record) -> bytes:
    # msgspec's JSON encoder can write neither NaN nor a lone surrogate, such as half an emoji.
    encoded = json.dumps(to_builtins(record), separators=(",", ":")).encode()
    body = encoded.removeprefix(b"{")
    return _CHECKSUM_FIELD % zlib.crc32(body) + body + b"\n"


def from_line(line: bytes) -> Record:
    record: Record = convert(json.loads(line), Record)
    return record


def matches_checksum(line: bytes) -> bool:
    return line.startswith(_CHECKSUM_FIELD % zlib.crc32(line[_CHECKSUM_LENGTH:-1]))


@dataclass
class Entry:
    """All of one text's records, added up. The dicts are keyed by method."""

    text_record: TextRecord | None = None
    explanations: dict[str, ExplanationRecord] = field(default_factory=dict)
    scores: dict[str, Floats] = field(default_factory=dict)
    repeats: dict[str, RepeatRecord] = field(default_factory=dict)
    curves: dict[str, Curves] = field(default_factory=dict)
    switches: dict[str, int | None] = field(default_factory=dict)
    bounds: tuple[float, float] | None = None
    asked: tuple[list[int], bool] | None = None
    # The error, if the latest record is a failure.
    failure: str | None = None

    def accepts(self, record: Record) -> bool:
        """Whether all records that this one builds on have been added. If not, the file has lost a line."""
        if isinstance(record, TextRecord | FailureRecord):
            return True
        if isinstance(record, MeasuresRecord):
            # A method's first curves start at the whole text, with no unit removed. Later ones only add points.
            started = {method for method, curves in record.curves.items() if "top" in curves and 0 in curves["top"][0]}
            if self.curves.keys() | started != self.scores.keys():
                return False
        return self.text_record is not None

    def add(self, record: Record) -> None:
        self.failure = None
        match record:
            case TextRecord():
                self.text_record = record
            case ExplanationRecord():
                self.explanations[record.method] = record
                self.scores[record.method] = unpack_array(record.scores)
            case RepeatRecord():
                self.repeats[record.method] = record
            case MeasuresRecord():
                self._add_measures(record)
            case FailureRecord():
                self.failure = record.error

    def units(self) -> list[Unit]:
        assert self.text_record is not None
        differences = unpack_array(self.text_record.spans, _INT32).reshape(_SPAN_COLUMNS, -1)
        spans_by_unit: dict[int, list[Span]] = {}
        for index, *span in differences.cumsum(axis=1).T.tolist():
            spans_by_unit.setdefault(index, []).append(Span(*span))
        return [tuple(spans) for spans in spans_by_unit.values()]

    def _add_measures(self, record: MeasuresRecord) -> None:
        for method, curves in record.curves.items():
            for name, (counts, logits) in curves.items():
                curve = self.curves.setdefault(method, {}).setdefault(name, {})
                curve.update(zip(counts, unpack_array(logits).tolist(), strict=True))
        self.switches |= record.switches
        self.asked = record.asked
        self.bounds = record.bounds or self.bounds
