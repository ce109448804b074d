"""The run folder: its files, its lock, and opening it safely."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from msgspec import convert, to_builtins
from msgspec.structs import replace

from whyword.errors import WhywordError
from whyword.evaluation.store.items import Item
from whyword.evaluation.store.journal import Journal
from whyword.evaluation.store.manifest import FORMAT, Manifest
from whyword.evaluation.store.records import Entry
from whyword.files import UNFINISHED, write_atomically

MANIFEST = "manifest.json"
TEXTS = "texts.jsonl"
RECORDS = "records.jsonl"
SUMMARY = "summary.csv"
REPORT = "report.html"
# Marks a folder in which `plant` trains a model before the run starts.
PLANTING = "planting.json"
_LOCK = ".whyword.lock"


class StoredRun(NamedTuple):
    """All that a run holds. Without a folder, it is in memory."""

    manifest: Manifest
    items: Sequence[Item]
    journal: Journal
    folder: Path | None

    def rows(self) -> Iterator[tuple[Item, Entry]]:
        return zip(self.items, self.journal.entries(item.key for item in self.items), strict=True)


def read_run(folder: Path) -> StoredRun:
    read_manifest(folder)
    # A process may be extending the run, so the plan is read again after the records that need it.
    journal = Journal(folder / RECORDS)
    manifest, items = read_manifest(folder), read_items(folder)
    if set(journal.started()) - {item.key for item in items} or (journal.started() and len(items) < manifest.rows):
        raise WhywordError(f"{folder / TEXTS} is damaged: it lacks some of the run's texts. Restore the file.")
    return StoredRun(manifest, items, journal, folder)


def check_usable(folder: Path) -> None:
    """Refuse a place that holds anything but a run."""
    if (folder / MANIFEST).exists():
        read_manifest(folder)
    elif folder.is_file():
        raise WhywordError(f"{folder} is a file. Choose a new or empty folder for the run.")
    elif (folder / PLANTING).exists():
        return
    elif folder.is_dir() and {path.name for path in folder.iterdir()} - {_LOCK, MANIFEST + UNFINISHED}:
        raise WhywordError(f"{folder} holds other files and is not a run. Choose a new or empty folder.")


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Hold the folder for writing. The system frees the lock if the process dies."""
    check_usable(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / _LOCK, timeout=0):
            yield
    except KeyboardInterrupt as stop:
        stop.add_note(f"Finished work is kept in {folder}. Run the same command again to continue.")
        raise
    except Timeout:
        raise WhywordError(f"Another process is writing to {folder}. Wait for it, or choose another folder.") from None
    except OSError as error:
        if error.errno is None:
            raise
        raise WhywordError(
            f"Cannot write to {folder}: {error.strerror}. Finished work is kept; mend that and run the same "
            "command again."
        ) from error


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise WhywordError(f"{folder} is not a run: it has no {MANIFEST}. Runs come from `whyword evaluate`.")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] in range(1, FORMAT + 1):
            return convert(fields, Manifest)
    except (ValueError, KeyError, TypeError) as error:
        raise WhywordError(f"{path} is damaged, or is not a run's manifest: {error}") from None
    raise WhywordError(
        f"{folder} has run format {fields['format']}; this whyword reads up to {FORMAT}. Upgrade whyword."
    )


def read_items(folder: Path) -> list[Item]:
    # A crash can fall between the manifest and the texts, but never after a record.
    if not (folder / TEXTS).exists() and not (folder / RECORDS).exists():
        return []
    try:
        with (folder / TEXTS).open("rb") as file:
            return [Item.from_line(line) for line in file]
    except (FileNotFoundError, ValueError, TypeError) as error:
        raise WhywordError(f"{folder / TEXTS} is damaged: {error}") from None


def write_plan(folder: Path, manifest: Manifest, items: Sequence[Item]) -> None:
    plan = {
        TEXTS: map(Item.to_line, items),
        MANIFEST: iter([json.dumps(to_builtins(replace(manifest, rows=len(items))), indent=2), "\n"]),
    }
    # Only a manifest marks a folder as a run. Once there, it must never count texts that are not written yet.
    for name in (TEXTS, MANIFEST) if (folder / MANIFEST).exists() else (MANIFEST, TEXTS):
        write_atomically(folder / name, plan[name])
