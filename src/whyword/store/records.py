"""The lines of records.jsonl, and what they add up to for one text. docs/formats.md describes them."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.metrics.deletion import Curve, Curves
from whyword.text.units import Span, Text, Unit

Record = dict[str, Any]

_OPENING = len('{"crc":"00000000",')


def key_of(text: Text) -> str:
    return hashlib.sha256(json.dumps(text).encode()).hexdigest()[:24]


def to_line(record: Record) -> bytes:
    body = json.dumps(record, separators=(",", ":"), default=_plain).encode()[1:]
    return b'{"crc":"%08x",%b\n' % (zlib.crc32(body), body)


def is_intact(line: bytes) -> bool:
    return line[:_OPENING] == b'{"crc":"%08x",' % zlib.crc32(line[_OPENING:-1]) and line.endswith(b"\n")


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise WhywordError(f"An explainer's details must fit in JSON, but hold a {type(value).__name__}.")


def pack(values: ArrayLike, dtype: str = "<f8") -> str:
    """Numbers as text, exactly and at half the size of decimals."""
    return base64.b64encode(zlib.compress(np.asarray(values, dtype).tobytes(), 1)).decode()


def unpack(packed: str, dtype: str = "<f8") -> Any:
    return np.frombuffer(zlib.decompress(base64.b64decode(packed)), dtype)


def pack_units(units: list[Unit]) -> str:
    rows = [(index, *span) for index, unit in enumerate(units) for span in unit]
    # Differences down each column compress far better than positions.
    return pack(np.diff(np.reshape(rows, (-1, 4)), axis=0, prepend=0).T, "<i4")


def pack_curve(curve: Curve) -> list[Any]:
    return [list(curve), pack(list(curve.values()))]


@dataclass
class Entry:
    """All that a run knows about one text."""

    head: Record | None = None
    explanations: dict[str, Record] = field(default_factory=dict)
    scores: dict[str, Floats] = field(default_factory=dict)
    repeats: dict[str, Record] = field(default_factory=dict)
    curves: dict[str, Curves] = field(default_factory=dict)
    switches: dict[str, int | None] = field(default_factory=dict)
    bounds: list[float] | None = None
    # The K values, and whether naopc was wanted, when the text was last measured.
    asked: list[Any] | None = None
    failure: str | None = None

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Entry":
        entry = cls()
        for record in records:
            entry.add(record)
        return entry

    def add(self, record: Record) -> Record:
        self.failure = record.get("error")
        match record["kind"]:
            case "text":
                self.head = record
            case "explanation":
                self.explanations[record["method"]] = record
                self.scores[record["method"]] = unpack(record["scores"])
            case "repeat":
                self.repeats[record["method"]] = record
            case "measures":
                for method, curves in record["curves"].items():
                    for name, (counts, logits) in curves.items():
                        curve = self.curves.setdefault(method, {}).setdefault(name, {})
                        curve.update(zip(counts, unpack(logits).tolist(), strict=True))
                self.switches |= record["switches"]
                self.asked = record["asked"]
                self.bounds = record["bounds"] or self.bounds
        return record

    def units(self) -> list[Unit]:
        assert self.head is not None
        grouped: dict[int, list[Span]] = {}
        for index, *span in unpack(self.head["spans"], "<i4").reshape(4, -1).cumsum(axis=1).T.tolist():
            grouped.setdefault(index, []).append(Span(*span))
        return [tuple(spans) for spans in grouped.values()]
