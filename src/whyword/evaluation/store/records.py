"""The lines of records.jsonl, which docs/formats.md describes, and what they add up to for one text."""

import hashlib
import json
import zlib
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct, convert, to_builtins

from whyword.arrays import Floats
from whyword.evaluation.store.packing import PackedCurve, unpack_array, unpack_curve, unpack_units
from whyword.metrics.deletion import Curves
from whyword.text.units import Span, Text, Unit

# The hex digits of SHA-256 in a text's key. The run format fixes this.
_KEY_DIGITS = 24
# Each line opens with the checksum of the rest.
_CHECKSUM_FIELD = b'{"crc":"%08x",'
_CHECKSUM_LENGTH = len(_CHECKSUM_FIELD % 0)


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
    # By method, then by the curve's name.
    curves: dict[str, dict[str, PackedCurve]]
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


def text_key(text: Text) -> str:
    """The digest under which a text's records are stored."""
    return hashlib.sha256(json.dumps(text).encode()).hexdigest()[:_KEY_DIGITS]


def to_line(record: Record) -> bytes:
    # msgspec's JSON encoder can write neither NaN nor a lone surrogate, such as half an emoji.
    encoded = json.dumps(to_builtins(record), separators=(",", ":")).encode()
    body = encoded.removeprefix(b"{")
    return _CHECKSUM_FIELD % zlib.crc32(body) + body + b"\n"


def from_line(line: bytes) -> Record:
    record: Record = convert(json.loads(line), Record)
    return record


def is_intact(line: bytes) -> bool:
    """Whether the line is complete, and matches its checksum."""
    body = line[_CHECKSUM_LENGTH:-1]
    return line.endswith(b"\n") and line.startswith(_CHECKSUM_FIELD % zlib.crc32(body))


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
        return unpack_units(self.text_record.spans)

    def _add_measures(self, record: MeasuresRecord) -> None:
        for method, packed_curves in record.curves.items():
            for name, packed in packed_curves.items():
                curves = self.curves.setdefault(method, {})
                curves.setdefault(name, {}).update(unpack_curve(packed))
        self.switches |= record.switches
        self.asked = record.asked
        self.bounds = record.bounds or self.bounds
