"""Writing a file so that a crash leaves either the old one or the new one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from whyword.errors import WhywordError

UNFINISHED = ".unfinished"


def write_atomically(path: Path, pieces: Iterable[str]) -> None:
    draft = path.with_name(path.name + UNFINISHED)
    with draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Make the folder, and turn the system's refusal into advice."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise WhywordError(f"Cannot write to {folder}: {error.strerror}. Choose another place.") from error
