"""Where the new file may go, and how it gets there whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from whyword.errors import WhywordError
from whyword.files import UNFINISHED, writing_to


def check_place(source: Path, out: Path) -> None:
    try:
        # As typed, a path such as missing/../data.csv does not exist, though writing there replaces data.csv.
        place = out.resolve()
        if not place.exists():
            return
    except (OSError, RuntimeError) as error:  # The second is for a loop of links.
        raise WhywordError(f"Cannot write to {out}: {error}. Choose another place.") from error
    if place.samefile(source):
        raise WhywordError(f"{out} is the input, which is never overwritten. Name another file.")
    if not place.is_file():
        kind = "a folder" if place.is_dir() else "not an ordinary file"
        raise WhywordError(f"{out} is {kind}. Name the file to write.")


@contextmanager
def draft_of(out: Path) -> Iterator[Path]:
    """A path to write, which takes the place of `out` if the block succeeds, and is removed otherwise."""
    place = out.resolve()
    # In a new folder the draft replaces nothing, and can have the name by which its format is told.
    with writing_to(place.parent), tempfile.TemporaryDirectory(suffix=UNFINISHED, dir=place.parent) as folder:
        draft = Path(folder, out.name)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if place.exists():
            shutil.copymode(place, draft)
        draft.replace(place)
