"""The append-only file of records, with an index of where each text's records lie."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from whyword.errors import WhywordError
from whyword.evaluation.store import records
from whyword.evaluation.store.records import Entry, ExplanationRecord, FailureRecord, MeasuresRecord, Record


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
        line = records.to_line(record)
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
                    record = records.from_line(file.readline())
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
                if not records.matches_checksum(line):
                    raise WhywordError(
                        f"Line {line_number:,} of {self._path} is damaged. Restore the file, "
                        "or delete that line and all after it to compute them again."
                    )
                self._index_record(records.from_line(line), len(line))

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
