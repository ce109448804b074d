"""The lines of records.jsonl, and what they add up to for one text. docs/formats.md describes them."""

import base64
import hashlib
import json
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec import Struct, convert, to_builtins
from numpy.typing import ArrayLike

from whyword.arrays import Floats
from whyword.metrics.deletion import Curve, Curves
from whyword.text.units import Span, Text, Unit

_OPENING = len('{"crc":"00000000",')


class _Record(Struct, tag_field="kind", omit_defaults=True):
    # The text's key.
    text: str


class Head(_Record, tag="text"):
    size: int
    spans: str
    unseen: list[Span]
    outputs: list[float]
    target: int
    # The columns that the model predicts, where that does not follow from the outputs.
    predicted: list[int] | None = None


class Explained(_Record, tag="explanation"):
    method: str
    scores: str
    queries: int
    seconds: float
    errors: str | None = None
    phrases: list[tuple[int, int, float, int]] = []
    details: dict[Any, Any] = {}
    notes: list[Any] = []


class Repeat(_Record, tag="repeat"):
    method: str
    identity: float
    stability: float | None


class Measures(_Record, tag="measures"):
    # The K values, and whether naopc was wanted.
    asked: tuple[list[int], bool]
    curves: dict[str, dict[str, tuple[list[int], str]]]
    switches: dict[str, int | None]
    bounds: tuple[float, float] | None
    covers: str


class Failure(_Record, tag="failure"):
    error: str
    # Whether the cause looks like one of the set-up, not of this text.
    setup: bool = False


Record = Head | Explained | Repeat | Measures | Failure


def key_of(text: Text) -> str:
    return hashlib.sha256(json.dumps(text).encode()).hexdigest()[:24]


def to_line(record: Record) -> bytes:
    # msgspec's own JSON holds neither NaN nor half an emoji.
    body = json.dumps(to_builtins(record), separators=(",", ":")).encode()[1:]
    return b'{"crc":"%08x",%b\n' % (zlib.crc32(body), body)


def from_line(line: bytes) -> Record:
    record: Record = convert(json.loads(line), Record)
    return record


def is_intact(line: bytes) -> bool:
    return line[:_OPENING] == b'{"crc":"%08x",' % zlib.crc32(line[_OPENING:-1]) and line.endswith(b"\n")


def pack(values: ArrayLike, dtype: str = "<f8") -> str:
    """Numbers as text, exactly and at half the size of decimals."""
    return base64.b64encode(zlib.compress(np.asarray(values, dtype).tobytes(), 1)).decode()


def unpack(packed: str, dtype: str = "<f8") -> Any:
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), dtype)


def pack_units(units: list[Unit]) -> str:
    rows = [(index, *span) for index, unit in enumerate(units) for span in unit]
    # Differences down each column compress far better than positions.
    return pack(np.diff(np.reshape(rows, (-1, 4)), axis=0, prepend=0).T, "<i4")


def pack_curve(curve: Curve) -> tuple[list[int], str]:
    return list(curve), pack(list(curve.values()))


@dataclass
class Entry:
    """All that a run knows about one text."""

    head: Head | None = None
    explanations: dict[str, Explained] = field(default_factory=dict)
    scores: dict[str, Floats] = field(default_factory=dict)
    repeats: dict[str, Repeat] = field(default_factory=dict)
    curves: dict[str, Curves] = field(default_factory=dict)
    switches: dict[str, int | None] = field(default_factory=dict)
    bounds: tuple[float, float] | None = None
    asked: tuple[list[int], bool] | None = None
    failure: str | None = None

    def add(self, record: Record) -> Record:
        self.failure = record.error if isinstance(record, Failure) else None
        match record:
            case Head():
                self.head = record
            case Explained():
                self.explanations[record.method] = record
                self.scores[record.method] = unpack(record.scores)
            case Repeat():
                self.repeats[record.method] = record
            case Measures():
                for method, curves in record.curves.items():
                    for name, (counts, logits) in curves.items():
                        curve = self.curves.setdefault(method, {}).setdefault(name, {})
                        curve.update(zip(counts, unpack(logits).tolist(), strict=True))
                self.switches |= record.switches
                self.asked = record.asked
                self.bounds = record.bounds or self.bounds
        return record

    def units(self) -> list[Unit]:
        assert self.head is not None
        grouped: dict[int, list[Span]] = {}
        for index, *span in unpack(self.head.spans, "<i4").reshape(4, -1).cumsum(axis=1).T.tolist():
            grouped.setdefault(index, []).append(Span(*span))
        return [tuple(spans) for spans in grouped.values()]
