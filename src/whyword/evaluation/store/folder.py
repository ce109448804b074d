"""The run folder: its files, its lock, and opening it safely."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec import convert, to_builtins
from msgspec.structs import replace

from whyword import storage
from whyword.errors import WhywordError
from whyword.evaluation.store.journal import Journal
from whyword.evaluation.store.manifest import FORMAT, RunManifest
from whyword.evaluation.store.records import Entry
from whyword.text.units import Text, from_segments, segments

MANIFEST = "manifest.json"
TEXTS = "texts.jsonl"
RECORDS = "records.jsonl"
SUMMARY = "summary.csv"
REPORT = "report.html"
# Marks a folder in which `plant` trains a model before the run starts.
PLANTING = "planting.json"
# Under this name `storage` records the summary and the report.
OWNER = "run"
# What a run leaves behind if it dies before its manifest is written.
_LEFTOVERS = (storage.LOCK, storage.RECORD, storage.DRAFT)
_KEY_DIGITS = 24


def text_key(text: Text) -> str:
    """The digest under which a text's records are stored. Rows with the same text share their records."""
    return hashlib.sha256(json.dumps(text).encode()).hexdigest()[:_KEY_DIGITS]


class Item(NamedTuple):
    """One row of a run, which is one line of texts.jsonl."""

    key: str
    text: Text
    # The columns of the true classes.
    label: Sequence[int] | None = None
    rationale: Sequence[Sequence[int]] | None = None


class StoredRun(NamedTuple):
    """All that a run holds. Without a folder, it is in memory."""

    manifest: RunManifest
    items: Sequence[Item]
    journal: Journal
    folder: Path | None

    def rows(self) -> Iterator[tuple[Item, Entry]]:
        """Each row of the run, with all that was recorded about its text."""
        entries = self.journal.entries(item.key for item in self.items)
        return zip(self.items, entries, strict=True)


def read_run(folder: Path) -> StoredRun:
    # Refuse a folder that is no run, or is of a newer format, before its records are parsed.
    read_manifest(folder)
    journal = Journal(folder / RECORDS)
    # A process may be extending the run, so the manifest and texts are read after the records that need them.
    manifest = read_manifest(folder)
    items = _read_items(folder)
    lacks_recorded_text = not journal.offsets.keys() <= {item.key for item in items}
    if lacks_recorded_text or (journal.offsets and len(items) < manifest.rows):
        raise WhywordError(f"{folder / TEXTS} is damaged: it lacks some of the run's texts. Restore the file.")
    return StoredRun(manifest, items, journal, folder)


def check_usable(folder: Path) -> None:
    """Refuse a place that holds anything but a run."""
    if (folder / MANIFEST).exists():
        read_manifest(folder)
    elif folder.is_file():
        raise WhywordError(f"{folder} is a file. Choose a new or empty folder for the run.")
    elif not (folder / PLANTING).exists() and any(not path.name.startswith(_LEFTOVERS) for path in folder.glob("*")):
        raise WhywordError(f"{folder} holds other files and is not a run. Choose a new or empty folder.")


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Hold the folder for writing. The system frees the lock if the process dies."""
    check_usable(folder)
    try:
        with storage.locked(folder):
            yield
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"Finished work is kept in {folder}. Run the same command again to continue.")
        raise
    except OSError as error:
        if error.errno is None:
            raise
        raise WhywordError(
            f"Cannot write to {folder}: {error.strerror}. Finished work is kept; fix that and run the same "
            "command again."
        ) from error


def replace_outputs(folder: Path, summary: str | None = None, report: str | None = None) -> None:
    """Write the summary and the report, or without them remove those that are there."""
    paths = [folder / SUMMARY, folder / REPORT]
    storage.make_way(paths, OWNER)
    with storage.writing(paths, owner=OWNER) as drafts:
        for draft, content in zip(drafts, (summary, report), strict=True):
            if content is not None:
                storage.fill(draft, content)


def read_manifest(folder: Path) -> RunManifest:
    path = folder / MANIFEST
    if not path.is_file():
        raise WhywordError(f"{folder} is not a run: it has no {MANIFEST}. Runs come from `whyword evaluate`.")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] in range(1, FORMAT + 1):
            return convert(fields, RunManifest)
    except (ValueError, KeyError, TypeError) as error:
        raise WhywordError(f"{path} is damaged, or is not a run's manifest: {error}") from None
    raise WhywordError(
        f"{folder} has run format {fields['format']}; this whyword reads up to {FORMAT}. Upgrade whyword."
    )


def _read_items(folder: Path) -> list[Item]:
    # A crash can fall between the manifest and the texts, but never after a record.
    if not (folder / TEXTS).exists() and not (folder / RECORDS).exists():
        return []
    try:
        with (folder / TEXTS).open("rb") as file:
            items = [Item(**json.loads(line)) for line in file]
        if changed := [item.key for item in items if item.key != text_key(item.text)]:
            raise ValueError(f"the text with key {changed[0]} was changed")
    except (FileNotFoundError, ValueError, TypeError) as error:
        raise WhywordError(f"{folder / TEXTS} is damaged: {error}") from None
    # JSON has turned each pair of texts into a list.
    return [item._replace(text=from_segments(segments(item.text))) for item in items]


def write_manifest_and_texts(folder: Path, manifest: RunManifest, items: Sequence[Item]) -> None:
    """Write both files, in an order that leaves a readable run if the process dies between them."""
    contents = {
        MANIFEST: json.dumps(to_builtins(replace(manifest, rows=len(items))), indent=2) + "\n",
        TEXTS: (json.dumps(item._asdict()) + "\n" for item in items),
    }
    # Only a manifest marks a folder as a run. But that of a started run must not count texts that are not written yet.
    for name in (TEXTS, MANIFEST) if (folder / MANIFEST).exists() else (MANIFEST, TEXTS):
        storage.store(folder / name, contents[name])
