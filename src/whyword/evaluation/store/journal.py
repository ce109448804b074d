"""The append-only file of records, with an index of where each text's records lie."""

import io
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from whyword.errors import WhywordError
from whyword.evaluation.store.records import (
    Entry,
    ExplanationRecord,
    FailureRecord,
    MeasuresRecord,
    Record,
    RepeatRecord,
    TextRecord,
    from_line,
    is_intact,
    to_line,
)


class Journal:
    """A run's records.jsonl, of which only the index is kept in memory. Without a path, the records are too."""

    def __init__(self, path: Path | None) -> None:
        self._path = None if path is None else path.absolute()
        self._memory = io.BytesIO()
        # For each text's key, the byte at which each of its records starts.
        self._offsets: dict[str, list[int]] = defaultdict(list)
        # The bytes that whole records take. The file may go on with a line that was cut short.
        self._size = 0
        # For each text that was finished, the signature of the work then asked for.
        self.finished_signatures: dict[str, str] = {}
        # The methods that have explained any text.
        self.methods: set[str] = set()
        # For each text, the methods that have explained it twice.
        self.repeated_methods: dict[str, set[str]] = defaultdict(set)
        if path and path.exists():
            self._index_file()

    def append(self, record: Record) -> None:
        line = to_line(record)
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
                for offset in self._offsets.get(key, ()):
                    file.seek(offset)
                    entry.add(from_line(file.readline()))
                yield entry

    def recorded_keys(self) -> list[str]:
        """The keys of the texts that have any record, in the order of their first."""
        return list(self._offsets)

    def _open(self, mode: str) -> AbstractContextManager[BinaryIO]:
        if self._path is None:
            return nullcontext(self._memory)
        return self._path.open(mode)  # type: ignore[return-value]

    def _index_file(self) -> None:
        order = _OrderCheck()
        with self._open("rb") as file:
            for line_number, line in enumerate(file, start=1):
                if not line.endswith(b"\n"):
                    # The write was cut short. The next one takes its place.
                    break
                record = from_line(line) if is_intact(line) else None
                if record is None or not order.accept(record):
                    raise WhywordError(
                        f"Line {line_number:,} of {self._path} is damaged, or a record before it is missing. Restore "
                        "the file, or delete that line and all after it to compute them again."
                    )
                self._index_record(record, len(line))

    def _index_record(self, record: Record, size: int) -> None:
        self._offsets[record.text].append(self._size)
        self._size += size
        match record:
            case ExplanationRecord():
                self.methods.add(record.method)
            case RepeatRecord():
                self.repeated_methods[record.text].add(record.method)
            case MeasuresRecord():
                self.finished_signatures[record.text] = record.covers
            case FailureRecord():
                self.finished_signatures.pop(record.text, None)


class _OrderCheck:
    """Notices a lost line: each record must come after those that it builds on."""

    def __init__(self) -> None:
        # For each text with a TextRecord, the methods that explained it and whether each was measured.
        self._is_measured_by_text: dict[str, dict[str, bool]] = {}

    def accept(self, record: Record) -> bool:
        """Take in the file's next record, and say whether all that it builds on came before it."""
        if isinstance(record, FailureRecord):
            return True
        if isinstance(record, TextRecord):
            self._is_measured_by_text[record.text] = {}
            return True
        is_measured = self._is_measured_by_text.get(record.text)
        if is_measured is None:
            return False
        if isinstance(record, ExplanationRecord):
            # Interned, so that all texts share one copy of the name.
            is_measured[sys.intern(record.method)] = False
            return True
        if isinstance(record, RepeatRecord):
            return record.method in is_measured
        return self._accept_measures(record, is_measured)

    @staticmethod
    def _accept_measures(record: MeasuresRecord, is_measured: dict[str, bool]) -> bool:
        for method, curves in record.curves.items():
            if method not in is_measured:
                return False
            # A method's first curve starts at the whole text, with no unit removed. Later ones only add to it.
            removed_counts, _ = curves.get("top", ([], ""))
            if not is_measured[method] and 0 not in removed_counts:
                return False
            is_measured[method] = True
        return all(is_measured.values())
