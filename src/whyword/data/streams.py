"""From a path to bytes that can be read twice, and from bytes to text."""

import gzip
import io
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import inf
from pathlib import Path
from typing import IO, TextIO, cast

from charset_normalizer import from_bytes

from whyword.errors import WhywordError

# Detection reads no more than this, so that a large file can stream past.
HEAD_BYTES = 8_000_000
# In order of trust: bytes are almost never valid UTF-8 by chance, while nearly any are valid cp1252.
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]
_GZIP_SIGNATURE = b"\x1f\x8b"


@contextmanager
def open_bytes(path: Path | None) -> Iterator[IO[bytes]]:
    """The file, or standard input for None, unzipped and seekable."""
    with ExitStack() as stack:
        file = sys.stdin.buffer if path is None else stack.enter_context(path.open("rb"))
        if path is None or not file.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        if peek(file, len(_GZIP_SIGNATURE)) == _GZIP_SIGNATURE:
            file = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb")))
        yield file


def peek(file: IO[bytes], count: int) -> bytes:
    """The first bytes of a file, which is left at its start."""
    file.seek(0)
    head = file.read(count)
    file.seek(0)
    return head


@contextmanager
def open_text(file: IO[bytes], encoding: str | None) -> Iterator[TextIO]:
    """The decoded file, with its line ends as they are. Without an `encoding`, it is detected."""
    encoding = encoding or _detect_encoding(peek(file, HEAD_BYTES))
    try:
        with io.TextIOWrapper(file, encoding=encoding, newline="") as text:
            yield text
    except UnicodeError as error:
        advice = "Name its encoding, such as --encoding latin-1, or save it as UTF-8."
        raise WhywordError(f"It is not all {encoding} ({error}). {advice}") from None


def rewind(text: IO[str]) -> IO[str]:
    """The text from its start, past any byte-order mark."""
    text.seek(0)
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def _detect_encoding(head: bytes) -> str:
    if len(head) >= HEAD_BYTES:
        # Two bytes below 128 end a character in each of the encodings.
        head = head[: next((end for end in range(len(head), 0, -2) if head[end - 2 : end].isascii()), None)]
    # No threshold, because real texts are messy: every encoding that fits the bytes is a match.
    matches = from_bytes(head, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    best = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    # Several NULs at the start mean a binary file, or UTF-16 without a byte-order mark.
    if best is None or str(best).count("\0", 0, 100) > 3:
        raise WhywordError(
            "It is not text in UTF-8, UTF-16 with a byte-order mark, or Windows-1252. If it is text, "
            "name its encoding, such as --encoding utf-16-le, or save it as UTF-8."
        )
    return best.encoding
