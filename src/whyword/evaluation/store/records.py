"""records.jsonl, which docs/formats.md describes: its lines, what they add up to for one text, and their index."""

import base64
import io
import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from msgspec import Struct, convert, to_builtins
from numpy.typing import ArrayLike

from whyword.arrays import Floats
from whyword.errors import WhywordError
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


def _to_line(record: Record) -> bytes:
    # msgspec's JSON encoder can write neither NaN nor a lone surrogate, such as half an emoji.
    encoded = json.dumps(to_builtins(record), separators=(",", ":")).encode()
    body = encoded.removeprefix(b"{")
    return _CHECKSUM_FIELD % zlib.crc32(body) + body + b"\n"


def _from_line(line: bytes) -> Record:
    record: Record = convert(json.loads(line), Record)
    return record


def _matches_checksum(line: bytes) -> bool:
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


class Journal:
    """A run's records.jsonl, of which only the index is kept in memory. Without a path, the records are too."""

    def __init__(self, path: Path | None) -> None:
        self._path = None if path is None else path.absolute()
        self._memory = io.BytesIO()
        # For each text's key, the byte at which each of its records starts.
        self.offsets: dict[str, list[int]] = defaultdict(list)
        # The bytes that whole records take. The file may go on with a line that was cut short.
        self._size = 0
        # For each text that was finished, the signature of the work then asked for.
        self.finished_signatures: dict[str, str] = {}
        # The methods that have explained any text.
        self.methods: set[str] = set()
        if path and path.exists():
            self._index_file()

    def append(self, record: Record) -> None:
        line = _to_line(record)
        with self._open("ab") as file:
            ends_in_torn_line = file.seek(0, io.SEEK_END) > self._size
            if ends_in_torn_line:
                file.truncate(self._size)
            file.write(line)
        self._index_record(record, len(line))

    def entry(self, key: str) -> Entry:
        """All that is recorded about the text with this key."""
        return next(self.entries([key]))

    def entries(self, keys: Iterable[str]) -> Iterator[Entry]:
        """The entry of each key, read as it is asked for."""
        # Before the first record, there may be no file to open.
        source = self._open("rb") if self._size else nullcontext(self._memory)
        with source as file:
            for key in keys:
                entry = Entry()
                for offset in self.offsets.get(key, ()):
                    file.seek(offset)
                    record = _from_line(file.readline())
                    if not entry.accepts(record):
                        raise WhywordError(f"{self._path} is damaged: text {key} lacks a record. Restore the file.")
                    entry.add(record)
                yield entry

    def _open(self, mode: str) -> AbstractContextManager[BinaryIO]:
        if self._path is None:
            return nullcontext(self._memory)
        return self._path.open(mode)  # type: ignore[return-value]

    def _index_file(self) -> None:
        with self._open("rb") as file:
            for line_number, line in enumerate(file, start=1):
                if not line.endswith(b"\n"):
                    # The write was cut short. The next one takes its place.
                    break
                if not _matches_checksum(line):
                    raise WhywordError(
                        f"Line {line_number:,} of {self._path} is damaged. Restore the file, "
                        "or delete that line and all after it to compute them again."
                    )
                self._index_record(_from_line(line), len(line))

    def _index_record(self, record: Record, size: int) -> None:
        self.offsets[record.text].append(self._size)
        self._size += size
        match record:
            case ExplanationRecord():
                self.methods.add(record.method)
            case MeasuresRecord():
                self.finished_signatures[record.text] = record.covers
            case FailureRecord():
                self.finished_signatures.pop(record.text, None)
