"""The append-only file of records, with an index of where each text's lie."""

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
    Explained,
    Failure,
    Head,
    Measures,
    Record,
    Repeat,
    from_line,
    is_intact,
    to_line,
)


class Journal:
    """Without a path, the records stay in memory."""

    def __init__(self, path: Path | None) -> None:
        self._path = path and path.absolute()
        self._memory = io.BytesIO()
        self._offsets: dict[str, list[int]] = defaultdict(list)
        self._size = 0
        # For each text that was finished, the signature of the work then asked for.
        self.finished: dict[str, str] = {}
        # The methods that have explained any text.
        self.methods: set[str] = set()
        # For each text, the methods that have explained it twice.
        self.repeated: dict[str, set[str]] = defaultdict(set)
        if path and path.exists():
            self._scan()

    def _scan(self) -> None:
        # For each text with a head, its methods and whether each was measured.
        known: dict[str, dict[str, bool]] = {}
        with self._opened("rb") as file:
            for number, line in enumerate(file, start=1):
                if not line.endswith(b"\n"):
                    # The write was cut short. The next one takes its place.
                    break
                record = from_line(line) if is_intact(line) else None
                if record is None or not _follows(record, known):
                    raise WhywordError(
                        f"Line {number:,} of {self._path} is damaged, or a record before it is missing. Restore "
                        "the file, or delete that line and all after it to compute them again."
                    )
                self._index(record, len(line))

    def _index(self, record: Record, size: int) -> None:
        self._offsets[record.text].append(self._size)
        self._size += size
        match record:
            case Explained():
                self.methods.add(record.method)
            case Repeat():
                self.repeated[record.text].add(record.method)
            case Measures():
                self.finished[record.text] = record.covers
            case Failure():
                self.finished.pop(record.text, None)

    def _opened(self, mode: str) -> AbstractContextManager[BinaryIO]:
        return self._path.open(mode) if self._path else nullcontext(self._memory)  # type: ignore[return-value]

    def append(self, record: Record) -> None:
        line = to_line(record)
        with self._opened("ab") as file:
            if file.seek(0, io.SEEK_END) > self._size:
                file.truncate(self._size)
            file.write(line)
        self._index(record, len(line))

    def entry(self, key: str) -> Entry:
        return next(self.entries([key]))

    def entries(self, keys: Iterable[str]) -> Iterator[Entry]:
        with self._opened("rb") if self._size else nullcontext(self._memory) as file:
            for key in keys:
                entry = Entry()
                for offset in self._offsets.get(key, ()):
                    file.seek(offset)
                    entry.add(from_line(file.readline()))
                yield entry

    def started(self) -> list[str]:
        return list(self._offsets)


def _follows(record: Record, known: dict[str, dict[str, bool]]) -> bool:
    """Whether all that the record builds on came before it."""
    methods = known.get(record.text)
    match record:
        case Head():
            known[record.text] = {}
        case Explained() if methods is not None:
            methods[sys.intern(record.method)] = False
        case Repeat() if methods is not None:
            return record.method in methods
        case Measures() if methods is not None:
            for method, curves in record.curves.items():
                # A method's first curve starts at the whole text, and later ones only add to it.
                if method not in methods or not (methods[method] or 0 in curves.get("top", [()])[0]):
                    return False
                methods[method] = True
            return all(methods.values())
    return methods is not None or isinstance(record, Head | Failure)
