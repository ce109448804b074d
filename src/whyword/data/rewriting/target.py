"""Where the new file may go, and how it gets there whole or not at all."""

import gzip
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from whyword.data.formats import format_from_suffix, without_gz_suffix
from whyword.errors import WhywordError
from whyword.files import UNFINISHED, writing_to

# These name a format too, though the reader does not go by them.
_OTHER_FORMAT_SUFFIXES = (".txt", ".xls", ".xlsm", ".ods", ".zip", ".bz2", ".xz", ".zst")
# That of the gzip program. Python's default, 9, is much slower for little gain.
_GZIP_LEVEL = 6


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


def check_suffix(source: Path, out: Path, format_suffixes: Sequence[str]) -> None:
    suffix = without_gz_suffix(out).suffix.lower()
    source_suffix = without_gz_suffix(source).suffix.lower()
    names_a_format = format_from_suffix(out) is not None or suffix in _OTHER_FORMAT_SUFFIXES
    if names_a_format and suffix not in (source_suffix, *format_suffixes):
        raise WhywordError(
            f"{out} ends in {suffix}, but the new file has the format of {source}. End it in {format_suffixes[0]}."
        )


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


def open_for_writing(path: Path) -> IO[bytes]:
    if path.suffix.lower() == ".gz":
        # Without a time stamp, the same data gives the same bytes.
        return cast(IO[bytes], gzip.GzipFile(path, "wb", compresslevel=_GZIP_LEVEL, mtime=0))
    return path.open("wb")
