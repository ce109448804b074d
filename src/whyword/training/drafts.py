"""Writing a model folder so that it appears whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from whyword.errors import WhywordError
from whyword.files import UNFINISHED


def check_new_or_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise WhywordError(f"{folder} is in use, and nothing is overwritten. Choose a new or empty folder.")


@contextmanager
def draft_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder beside `folder` that takes its name once it is complete, and is deleted after an error."""
    folder = folder.resolve()
    draft = folder.with_name(f".{folder.name}{UNFINISHED}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _lock(folder):
        check_new_or_empty(folder)
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
        except BaseException:
            shutil.rmtree(draft)
            raise
        _move_into_place(draft, folder)


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    lock = FileLock(folder.with_name(f".{folder.name}.lock"), timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise WhywordError(f"Another process is training into {folder}. Choose another folder.") from None
    try:
        yield
    finally:
        lock.release()
        Path(lock.lock_file).unlink(missing_ok=True)


def _move_into_place(draft: Path, folder: Path) -> None:
    try:
        # Windows renames nothing onto a folder, even an empty one.
        if folder.exists():
            folder.rmdir()
        draft.replace(folder)
    except OSError as error:
        raise WhywordError(f"Cannot fill {folder}: {error.strerror}. The model is safe in {draft}.") from None
