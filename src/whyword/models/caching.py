"""Keeping a server's or a function's answers on disk, so that a repeated command pays for nothing twice."""

import inspect
import json
import os
import pickle
import sqlite3
import threading
import weakref
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import msgspec
import numpy as np
import pandas as pd
import platformdirs
from filelock import FileLock

from whyword.errors import WhywordError
from whyword.models.contract import digest
from whyword.text.units import Text

_FILE = "answers.db"
# Versions up to 0.3 kept their answers here, with keys and values packed as values are now.
_EARLIER_FILE = "cache.db"
_SELECT = "SELECT value FROM answers WHERE key = ?"
# The key under which a row of a DataFrame is kept, since its columns are read otherwise than a dict's keys.
_TABLE_ROW = "row of a table"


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
            self._database = sqlite3.connect(self.folder / _FILE, timeout=60, check_same_thread=False)
            weakref.finalize(self, self._database.close)
            # SQLite does not wait for another process that is changing the journal mode.
            with FileLock(self.folder / f"{_FILE}.lock"):
                self._set_up()

    def get(self, key: Sequence[object], kind: Any = Any) -> Any:
        """The value, or None if it is absent, damaged or not of this type."""
        with self._using_the_disk():
            row = self._database.execute(_SELECT, [digest(*self._scope, *key)]).fetchone()
        with suppress(msgspec.ValidationError):
            return row and msgspec.convert(_unpack(row[0]), kind)

    def set(self, key: Sequence[object], value: Any) -> None:
        packed = zlib.compress(json.dumps(value).encode())
        with self._using_the_disk(), self._database:
            self._database.execute("REPLACE INTO answers VALUES (?, ?)", [digest(*self._scope, *key), packed])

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
    with suppress(zlib.error, TypeError, ValueError):
        return json.loads(zlib.decompress(packed))


def _earlier_answers(folder: Path) -> Iterator[tuple[str, bytes]]:
    """Read the answers that version 0.3 cached, since they may have been paid for. Unreadable ones are skipped."""
    if (folder / _EARLIER_FILE).is_file():
        with suppress(sqlite3.Error), closing(sqlite3.connect(folder / _EARLIER_FILE)) as database:
            for key, value in database.execute("SELECT key, value FROM Cache"):
                yield str(_unpack(key)), value


class CachedFunction:
    """Asks the function only about texts whose answer is not in the folder. A missing answer is not kept."""

    def __init__(self, function: Callable[[list[Text]], Any], folder: str) -> None:
        self._function = function
        self._cache = AnswerCache(folder, "function", _identity_of(function))

    def __call__(self, texts: list[Text]) -> Any:
        answers = {text: self._cache.get([text]) for text in texts}
        if new_texts := [text for text, answer in answers.items() if answer is None]:
            returned = self._function(list(new_texts))
            new_answers = _answer_per_text(returned)
            if len(new_answers) != len(new_texts):
                # The adapter says what is wrong with it.
                return returned if len(new_texts) == len(texts) else new_answers
            for text, answer in zip(new_texts, new_answers, strict=True):
                answers[text] = answer
                if _is_complete(answer):
                    self._cache.set([text], answer)
        rows = [answers[text] for text in texts]
        if all(isinstance(row, dict) and _TABLE_ROW in row for row in rows):
            return pd.DataFrame([row[_TABLE_ROW] for row in rows])
        return rows

    def forget(self, texts: list[Text]) -> None:
        for text in texts:
            self._cache.set([text], None)


def _identity_of(function: Any) -> str:
    """Describe a function by its name, code, bound arguments, and the strings and floats it holds.

    What it calls, and a list that it closes over, may still change unseen.
    """
    if isinstance(function, partial):
        return f"{_identity_of(function.func)} {_digest_of((function.args, function.keywords))}"
    # A pipeline's method changes whenever that is trained again.
    if hasattr(getattr(function, "__self__", None), "get_params"):
        return f"{function.__name__} {_digest_of(function.__self__)}"
    definition = function if inspect.isroutine(function) else type(function)
    try:
        code = inspect.getsource(definition)
    except (OSError, TypeError):
        # As in an interactive shell.
        code = ""
    # Whole numbers and lists are left out, since they often count or log the calls.
    constants = [value for value in _values_held_by(function) if isinstance(value, str | float)]
    return f"{definition.__module__}.{definition.__qualname__} {code} {constants}"


def _values_held_by(function: Any) -> list[object]:
    if not inspect.isfunction(function):
        return list(getattr(getattr(function, "__self__", function), "__dict__", {}).values())
    closed_over = inspect.getclosurevars(function).nonlocals.values()
    return [*function.__code__.co_consts, *function.__code__.co_names, *(function.__defaults__ or ()), *closed_over]


def _digest_of(value: object) -> str:
    try:
        return str(joblib.hash(value))
    except (pickle.PicklingError, TypeError, AttributeError):
        # Such as a client with an open connection. Its address in memory only makes the cache miss.
        return repr(value)


def _answer_per_text(returned: Any) -> list[Any]:
    """Split a function's result into one answer for each text, as plain data that the cache can store."""
    if isinstance(returned, pd.DataFrame):
        returned = [{_TABLE_ROW: row} for row in returned.to_dict("records")]
    elif isinstance(returned, list) and returned and all(getattr(table, "ndim", 0) == 2 for table in returned):
        # scikit-learn gives a table for each label.
        returned = np.stack(returned, axis=1)
    plain = msgspec.to_builtins(
        returned, enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else str(value), str_keys=True
    )
    return list(plain) if isinstance(plain, list | tuple) else []


def _is_complete(answer: Any) -> bool:
    if isinstance(answer, dict | list | tuple):
        return all(map(_is_complete, answer.values() if isinstance(answer, dict) else answer))
    return not pd.isna(answer)
