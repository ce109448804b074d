"""Writing a file so that a crash leaves either the old one or the new one."""

import os
from collections.abc import Iterable
from pathlib import Path

UNFINISHED = ".unfinished"


def write_atomically(path: Path, pieces: Iterable[str]) -> None:
    draft = path.with_name(path.name + UNFINISHED)
    with draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
