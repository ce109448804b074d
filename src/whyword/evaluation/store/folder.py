"""The run folder, which docs/formats.md describes: its manifest, its other files, its lock, and opening it safely."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from whyword import storage
from whyword.errors import WhywordError
from whyword.evaluation.store.records import Entry, Journal
from whyword.text.units import Text, from_segments, segments

# Format 2 only adds fields, and their defaults are what format 1 meant.
FORMAT = 2
# The version of the algorithms. When one changes its results, raise this and list it in resuming.py.
RULES = 4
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


class ModelFacts(Struct, frozen=True, omit_defaults=True):
    """The model of a run. Its name, path and device may change while the run continues."""

    name: str
    classes: list[str]
    outputs: str
    # The model's fingerprint. A function has none.
    weights: str | None
    precision: str
    # How the model was run, such as "server". It is not a place on disk.
    path: str
    device: str
    threshold: dict[str, float] | None = None

    @property
    def regression(self) -> bool:
        return self.outputs == "regression"

    @property
    def multilabel(self) -> bool:
        return self.outputs.startswith("multilabel")


class FixedSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The settings that may never change. A new one needs a default: what runs did before it existed."""

    units: str
    removal: str
    second_removal: str | None
    scale: str
    target: int | None
    seed: int
    # The value of RULES under which the results were computed.
    rules: int = 1
    # Only for the removal "infill".
    masked_model: str | None = None


class MethodFacts(Struct, frozen=True):
    """One explanation method of a run."""

    # The name of a built-in method, "imported" or "custom".
    kind: str
    settings: dict[str, Any]
    # False for a reference line that the user did not ask for.
    named: bool
    # Whether the latest call entered it. A text is finished when it has these.
    current: bool
    # For a setting that is an object, a digest of what it holds.
    inner: dict[str, str] = {}
    # True for the control of a run without reference lines, which only the verdict uses.
    hidden: bool = False


class RunManifest(Struct, frozen=True):
    """A run's model, settings and methods, and what is measured."""

    model: ModelFacts
    fixed: FixedSettings
    methods: dict[str, MethodFacts]
    k: list[int]
    naopc: bool
    repeats: int
    data: str | None
    versions: dict[str, str]
    # The further removals under which areas are measured, each with its masked model if it has one.
    judges: dict[str, str | None] = {}
    # The rule whose words the rationales mark, in a run that `plant` made.
    planted: str | None = None
    # The metric by which the latest call wanted the report's verdict, if it named one.
    verdict_metric: str | None = None
    # How many lines texts.jsonl has at least.
    rows: int = 0
    format: int = FORMAT

    def named_methods(self) -> list[str]:
        """The methods that the user asked for, without the reference lines that were added."""
        return [name for name, facts in self.methods.items() if facts.named]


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
