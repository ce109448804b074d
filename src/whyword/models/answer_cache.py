"""A server's or a function's answers on disk."""

import json
import os
import sqlite3
import threading
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import platformdirs
from filelock import FileLock

from whyword.errors import WhywordError
from whyword.models.contract import digest

_FILE = "answers.db"
# Versions up to 0.3 kept their answers here, with keys and values packed as values are now.
_EARLIER_FILE = "cache.db"
# How long a write waits for those of other processes.
_WAIT_SECONDS = 60


class AnswerCache:
    """An SQLite store of the answers of the model with this name at this address.

    Keys are kept as digests. Values are JSON, which cannot run code, packed by zlib, whose checksum shows damage.
    """

    def __init__(self, folder: str | os.PathLike[str] | None, address: str, model_name: str) -> None:
        self.folder = Path(folder or platformdirs.user_cache_path("whyword") / "answers").expanduser()
        self._scope = (address, model_name)
        self._lock = threading.Lock()
        with self._using_the_disk():
            self.folder.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self.folder / _FILE, _WAIT_SECONDS, check_same_thread=False)
            weakref.finalize(self, self._database.close)
            # SQLite does not wait for another process that is changing the journal mode.
            with FileLock(self.folder / f"{_FILE}.lock"):
                self._set_up()

    def get(self, key: Sequence[object], kind: Any = Any) -> Any:
        """The value, or None if it is absent, damaged or not of this type."""
        with self._using_the_disk():
            row = self._database.execute("SELECT value FROM answers WHERE key = ?", [self._digest(key)]).fetchone()
        try:
            return row and msgspec.convert(_unpack(row[0]), kind)
        except msgspec.ValidationError:
            return None

    def set(self, key: Sequence[object], value: Any) -> None:
        packed = zlib.compress(json.dumps(value).encode())
        with self._using_the_disk(), self._database:
            self._database.execute("REPLACE INTO answers VALUES (?, ?)", [self._digest(key), packed])

    def _digest(self, key: Sequence[object]) -> str:
        return digest(*self._scope, *key)

    def _set_up(self) -> None:
        # A damaged value may be marked as text, and be no UTF-8.
        self._database.text_factory = bytes
        # So a write need not wait for the disk, and a crash still leaves the file whole.
        self._database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        self._database.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, value BLOB)")
        if self._database.execute("SELECT 1 FROM answers LIMIT 1").fetchone() is None:
            with self._database:
                self._database.executemany("REPLACE INTO answers VALUES (?, ?)", _earlier_answers(self.folder))

    @contextmanager
    def _using_the_disk(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (OSError, sqlite3.Error) as error:
            raise WhywordError(
                f"Cannot keep answers in {self.folder}: {error}. Choose another folder (--cache), or make room in "
                f"this one. If its {_FILE} is damaged, delete that."
            ) from None


def _unpack(packed: Any) -> Any:
    """Decode a stored value, or return None if it is damaged."""
    try:
        return json.loads(zlib.decompress(packed))
    except (zlib.error, TypeError, ValueError):
        return None


def _earlier_answers(folder: Path) -> Iterator[tuple[str, bytes]]:
    """Read the answers that version 0.3 cached, since they may have been paid for. Unreadable ones are skipped."""
    if (folder / _EARLIER_FILE).is_file():
        with suppress(sqlite3.Error), closing(sqlite3.connect(folder / _EARLIER_FILE)) as database:
            for key, value in database.execute("SELECT key, value FROM Cache"):
                yield str(_unpack(key)), value
