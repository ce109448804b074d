"""A server's or a function's answers on disk."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import diskcache
import platformdirs

from whyword.errors import WhywordError
from whyword.models.contract import digest


class AnswerCache:
    """Plain data under keys of plain data, for the model with this name at this address. Keys are kept as digests."""

    def __init__(self, folder: Path | None, address: str, model_name: str) -> None:
        self.folder = (folder or platformdirs.user_cache_path("whyword") / "answers").expanduser()
        self._scope = (address, model_name)
        with self._blaming_the_disk():
            # As JSON, since a pickle from a shared folder could run code.
            self._store = diskcache.Cache(self.folder, disk=diskcache.JSONDisk, eviction_policy="none")

    def get(self, key: Sequence[object]) -> Any:
        with self._blaming_the_disk():
            return self._store.get(digest(*self._scope, *key))

    def set(self, key: Sequence[object], value: Any) -> None:
        with self._blaming_the_disk():
            self._store[digest(*self._scope, *key)] = value

    @contextmanager
    def _blaming_the_disk(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, diskcache.Timeout) as error:
            raise WhywordError(
                f"Cannot keep answers in {self.folder}: {error}. Make room there, or choose another folder (--cache)."
            ) from None
