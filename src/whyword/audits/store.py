"""The audit's folder: its files, its lock, and writing it whole or not at all. docs/formats.md describes it.

The folder may hold other files, so it cannot be swapped for a new one. The new files are first written to a draft
folder inside it. Renaming that to READY commits them, and whoever comes next finishes moving them into place.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout
from msgspec import Struct, convert, to_builtins

from whyword import __version__
from whyword.audits.judgements import Judgements
from whyword.audits.legacy import files_of_earlier_release
from whyword.audits.page import render_audit
from whyword.audits.records import AuditedText, Findings, ModelRecord
from whyword.display.escaping import to_csv
from whyword.errors import WhywordError, quoted_list
from whyword.files import write_atomically, writing_to

FORMAT = 1
PAGE = "audit.html"
MANIFEST = "audit.json"
RESULTS = "audit-results.json"
TEXTS = "audit-texts.jsonl"
JUDGEMENTS = "audit-judgements.json"
SENTENCES = "findings.json"
_LOCK = ".audit.lock"
_DRAFT = ".audit.unfinished"
_READY = ".audit.ready"
# In the draft: the earlier files that the new audit has no successor for.
_STALE = ".stale"

Stored = TypeVar("Stored")


class Manifest(Struct):
    """`files` has the digest of each file that the audit wrote, by which the next one knows what it may replace."""

    format: int
    whyword: str
    model: ModelRecord
    data: str | None
    files: dict[str, str]


class AuditFolder:
    """A folder that this process has claimed for an audit that will write these `tables`."""

    def __init__(self, path: Path, tables: Iterable[str], inputs: Sequence[Path]) -> None:
        self.path = path
        table_files = [f"{name}.{ending}" for name in ("problems", *tables) for ending in ("csv", "json")]
        self._planned = {PAGE, MANIFEST, RESULTS, TEXTS, SENTENCES, *table_files}
        self._inputs = inputs

    def judgements(self) -> Judgements:
        """Those that earlier audits kept here. Users may edit that file."""
        path = self.path / JUDGEMENTS
        return _decode(path, path.read_bytes(), Judgements) if path.exists() else Judgements()

    def check_replaceable(self) -> set[str]:
        """The earlier audit's files. Raises if a file in the way is not one of them, as that audit wrote it."""
        if (self.path / MANIFEST).exists():
            digests = _read_manifest(self.path / MANIFEST).files
            earlier = {MANIFEST, *digests}
            unchanged = {MANIFEST, *(name for name in digests if _digest_of_file(self.path / name) == digests[name])}
        else:
            earlier = unchanged = files_of_earlier_release(self.path)
        touched = {name for name in self._planned | earlier if (self.path / name).exists()}
        if inputs := [name for name in touched if any((self.path / name).samefile(path) for path in self._inputs)]:
            raise WhywordError(f"The audit would write over its input, {self.path / inputs[0]}. Choose another folder.")
        if foreign := sorted(touched - unchanged):
            raise WhywordError(
                f"The audit would replace {quoted_list(foreign)} in {self.path}, which whyword did not write, or which "
                "has been changed since. Move that away, or choose another folder."
            )
        return earlier

    def write(self, findings: Findings, texts: Sequence[AuditedText], new_judgements: Judgements) -> None:
        contents = _file_contents(findings, texts)
        digests = {name: _digest(content.encode()) for name, content in contents.items()}
        manifest = Manifest(FORMAT, __version__, findings.model, findings.data_name, digests)
        contents[MANIFEST] = _encode(manifest, indent=1)
        if new_judgements != Judgements():
            # Read again, since the user may have edited the file meanwhile.
            contents[JUDGEMENTS] = _encode(self.judgements().updated_by(new_judgements), indent=1)
        # Again, since an audit takes long enough for a file to appear.
        stale = self.check_replaceable() - contents.keys()
        draft = self.path / _DRAFT
        try:
            with writing_to(draft):
                for name, content in contents.items():
                    write_atomically(draft / name, [content])
                write_atomically(draft / _STALE, [json.dumps(sorted(stale))])
                draft.rename(self.path / _READY)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        _move_into_place(self.path)


@contextmanager
def claim(path: Path, tables: Iterable[str], inputs: Sequence[Path] = ()) -> Iterator[AuditFolder]:
    """Lock the folder, and refuse it before any work if the audit could not be written there."""
    lock = FileLock(path / _LOCK, timeout=0)
    with writing_to(path):
        try:
            lock.acquire()
        except Timeout:
            raise WhywordError(f"Another audit is writing to {path}. Wait for it, or choose another folder.") from None
    try:
        shutil.rmtree(path / _DRAFT, ignore_errors=True)
        _move_into_place(path)
        folder = AuditFolder(path, tables, inputs)
        folder.check_replaceable()
        yield folder
    finally:
        lock.release()


def read_audit(path: Path) -> tuple[Findings, list[AuditedText]]:
    def locate(name: str) -> Path:
        """A write that was committed, but not yet moved into place, counts."""
        return path / _READY / name if (path / _READY / name).exists() else path / name

    if not locate(MANIFEST).is_file():
        if files_of_earlier_release(path):
            raise WhywordError(
                f"{path} holds the page and tables of whyword 0.2, but not its data. Run the audit again."
            )
        raise WhywordError(f"{path} is not an audit: it has no {MANIFEST}. Audits come from `whyword audit`.")
    digests = _read_manifest(locate(MANIFEST)).files
    for name in (RESULTS, TEXTS):
        if name not in digests or _digest_of_file(locate(name)) != digests[name]:
            raise WhywordError(f"{path / name} is missing or damaged. Restore it, or run the audit again.")
    findings = _decode(path / RESULTS, locate(RESULTS).read_bytes(), Findings)
    return findings, [_decode(path / TEXTS, line, AuditedText) for line in locate(TEXTS).read_bytes().splitlines()]


def _file_contents(findings: Findings, texts: Sequence[AuditedText]) -> dict[str, str]:
    contents = {}
    for table in findings.tables:
        frame = table.to_frame()
        contents[f"{table.name}.csv"] = to_csv(frame)
        contents[f"{table.name}.json"] = frame.to_json(orient="records", double_precision=15)
    contents[SENTENCES] = json.dumps({"findings": findings.leading_sentences, "notes": findings.notes}, indent=1)
    contents[RESULTS] = _encode(findings)
    contents[TEXTS] = "".join(map(_encode, texts))
    contents[PAGE] = render_audit(findings, texts)
    return contents


def _move_into_place(path: Path) -> None:
    """The page goes first and comes last, so that it never stands beside another audit's tables."""
    ready = path / _READY
    if not ready.is_dir():
        return
    with writing_to(path):
        if (ready / _STALE).exists():
            for name in (PAGE, *json.loads((ready / _STALE).read_bytes())):
                (path / Path(name).name).unlink(missing_ok=True)
            (ready / _STALE).unlink()
        for file in sorted(ready.iterdir(), key=lambda file: file.name == PAGE):
            file.replace(path / file.name)
        ready.rmdir()


def _read_manifest(path: Path) -> Manifest:
    version = _decode(path, path.read_bytes(), _Versioned).format
    if version > FORMAT:
        raise WhywordError(f"{path.parent} has audit format {version}; this whyword reads up to {FORMAT}. Upgrade it.")
    manifest = _decode(path, path.read_bytes(), Manifest)
    if any(Path(name).name != name for name in manifest.files):
        raise WhywordError(f"{path} is damaged: it lists files outside its folder.")
    return manifest


class _Versioned(Struct):
    format: int


def _encode(record: Any, indent: int | None = None) -> str:
    # Not msgspec's encoder, which refuses the lone surrogates that real texts can hold.
    return json.dumps(to_builtins(record), indent=indent, allow_nan=False) + "\n"


def _decode(path: Path, content: bytes, kind: type[Stored]) -> Stored:
    try:
        return convert(json.loads(content), kind, str_keys=True)
    except ValueError as error:
        raise WhywordError(f"{path} is damaged, or was not written by an audit: {error}") from None


def _digest(content: bytes) -> str:
    # Git may change line ends on checkout, which changes nothing that matters.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _digest_of_file(path: Path) -> str | None:
    return _digest(path.read_bytes()) if path.is_file() else None
