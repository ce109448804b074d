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
from typing import Any, Literal, TypeVar

from filelock import FileLock, Timeout
from msgspec import Struct, convert, to_builtins

from whyword import __version__
from whyword.audits.guard.cases import CASES_FORMAT, Case, CaseLine, CaseSet, CaseTest, Header, MovedCue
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
SENTENCES = "findings.json"
RESULTS = "audit-results.json"
TEXTS = "audit-texts.jsonl"
CASES = "audit-cases.jsonl"
# Users edit these two.
JUDGEMENTS = "audit-judgements.json"
REQUIRED = "audit-required.jsonl"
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
        self._planned = {PAGE, MANIFEST, RESULTS, TEXTS, CASES, SENTENCES, *table_files}
        self._inputs = inputs

    def judgements(self) -> Judgements:
        """Those that earlier audits kept here. Users may edit that file."""
        return read_judgements(self.path)

    def moved_cues(self) -> list[MovedCue]:
        """Those that the last audit here kept cases on."""
        if not (self.path / CASES).exists():
            return []
        cases = _read_cases(self.path, _manifest_of(self.path))
        return cases.cues if cases else []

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

    def write(
        self, findings: Findings, texts: Sequence[AuditedText], cases: CaseSet, new_judgements: Judgements
    ) -> None:
        contents = _file_contents(findings, texts)
        contents[CASES] = "".join(map(_encode, cases.lines()))
        digests = {name: _digest(content.encode()) for name, content in contents.items()}
        manifest = Manifest(FORMAT, __version__, findings.model, findings.data_name, digests)
        contents[MANIFEST] = _encode(manifest, indent=1)
        if new_judgements != Judgements():
            # Read again, since the user may have edited the file meanwhile.
            contents[JUDGEMENTS] = _encode(self.judgements().updated_by(new_judgements), indent=1)
        # Again, since an audit takes long enough for a file to appear.
        stale = self.check_replaceable() - contents.keys()
        _commit(self.path, contents | {_STALE: json.dumps(sorted(stale))})


@contextmanager
def claim(path: Path, tables: Iterable[str], inputs: Sequence[Path] = ()) -> Iterator[AuditFolder]:
    """Lock the folder, and refuse it before any work if the audit could not be written there."""
    with locked(path):
        folder = AuditFolder(path, tables, inputs)
        folder.check_replaceable()
        yield folder


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lock the folder, and finish or drop what an earlier writer left."""
    lock = FileLock(path / _LOCK, timeout=0)
    with writing_to(path):
        try:
            lock.acquire()
        except Timeout:
            raise WhywordError(f"Another audit is writing to {path}. Wait for it, or choose another folder.") from None
    try:
        shutil.rmtree(path / _DRAFT, ignore_errors=True)
        _move_into_place(path)
        yield
    finally:
        lock.release()


def read_audit(path: Path) -> tuple[Findings, list[AuditedText], CaseSet | None]:
    """A folder that was written before audits kept cases has none."""
    manifest = _manifest_of(path)
    findings = decode(path / RESULTS, _read_intact(path, RESULTS, manifest), Findings)
    texts = [decode(path / TEXTS, line, AuditedText) for line in _read_intact(path, TEXTS, manifest).splitlines()]
    return findings, texts, _read_cases(path, manifest)


def read_judgements(path: Path) -> Judgements:
    file = path / JUDGEMENTS
    return decode(file, file.read_bytes(), Judgements) if file.exists() else Judgements()


def store_judgement(path: Path, cue: str, verdict: Literal["accept", "reject"] | None) -> None:
    """Add one judgement to the folder's file, or with None take it back."""
    with editing(path):
        newer = Judgements(accept=[cue] if verdict == "accept" else [], reject=[cue] if verdict == "reject" else [])
        judgements = read_judgements(path).without(cue).updated_by(newer)
        write_atomically(path / JUDGEMENTS, [_encode(judgements, indent=1)])


@contextmanager
def editing(path: Path) -> Iterator[None]:
    """Lock a folder that holds an audit, to change a file that users may edit too."""
    # First, since locking would make a folder that has gone.
    _manifest_of(path)
    with locked(path), writing_to(path):
        yield


def files_of_audit(path: Path) -> list[Path]:
    """All that belong to the audit in this folder, whether they exist or not."""
    return [path / name for name in (*_manifest_of(path).files, MANIFEST, JUDGEMENTS, REQUIRED, _LOCK)]


def replace_cases(path: Path, old: CaseSet, new: CaseSet) -> None:
    """The caller holds the lock, but may have read `old` before it did."""
    manifest = _manifest_of(path)
    if _read_cases(path, manifest) != old:
        raise WhywordError(f"The cases in {path} have changed since the check began. Run it again.")
    content = "".join(map(_encode, new.lines()))
    manifest.files[CASES] = _digest(content.encode())
    _commit(path, {CASES: content, MANIFEST: _encode(manifest, indent=1)})


def _locate(path: Path, name: str) -> Path:
    """A write that was committed, but not yet moved into place, counts."""
    return path / _READY / name if (path / _READY / name).exists() else path / name


def _manifest_of(path: Path) -> Manifest:
    if not _locate(path, MANIFEST).is_file():
        if files_of_earlier_release(path):
            raise WhywordError(
                f"{path} holds the page and tables of whyword 0.2, but not its data. Run the audit again."
            )
        raise WhywordError(f"{path} is not an audit: it has no {MANIFEST}. Audits come from `whyword audit`.")
    return _read_manifest(_locate(path, MANIFEST))


def _read_intact(path: Path, name: str, manifest: Manifest) -> bytes:
    file = _locate(path, name)
    content = file.read_bytes() if file.is_file() else None
    if content is None or _digest(content) != manifest.files.get(name):
        raise WhywordError(f"{path / name} is missing or damaged. Restore it, or run the audit again.")
    return content


def _read_cases(path: Path, manifest: Manifest) -> CaseSet | None:
    if CASES not in manifest.files:
        return None
    first, _, rest = _read_intact(path, CASES, manifest).partition(b"\n")
    version = decode(path / CASES, first, _Versioned).format
    if version > CASES_FORMAT:
        raise WhywordError(f"{path} has cases format {version}; this whyword reads up to {CASES_FORMAT}. Upgrade it.")
    lines = decode(path / CASES, b"[%b]" % b",".join(rest.splitlines()), list[CaseLine])
    return CaseSet(
        header=decode(path / CASES, first, Header),
        cues=[line for line in lines if isinstance(line, MovedCue)],
        tests=[line for line in lines if isinstance(line, CaseTest)],
        cases=[line for line in lines if isinstance(line, Case)],
    )


def _commit(path: Path, contents: dict[str, str]) -> None:
    draft = path / _DRAFT
    try:
        with writing_to(draft):
            for name, content in contents.items():
                write_atomically(draft / name, [content])
            draft.rename(path / _READY)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    _move_into_place(path)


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
    version = decode(path, path.read_bytes(), _Versioned).format
    if version > FORMAT:
        raise WhywordError(f"{path.parent} has audit format {version}; this whyword reads up to {FORMAT}. Upgrade it.")
    manifest = decode(path, path.read_bytes(), Manifest)
    if any(Path(name).name != name for name in manifest.files):
        raise WhywordError(f"{path} is damaged: it lists files outside its folder.")
    return manifest


class _Versioned(Struct):
    format: int


def _encode(record: Any, indent: int | None = None) -> str:
    # Not msgspec's encoder, which refuses the lone surrogates that real texts can hold.
    return json.dumps(to_builtins(record), indent=indent, allow_nan=False) + "\n"


def decode(path: Path, content: bytes, kind: type[Stored]) -> Stored:
    try:
        return convert(json.loads(content), kind, str_keys=True)
    except ValueError as error:
        raise WhywordError(f"{path} is damaged, or was not written by an audit: {error}") from None


def _digest(content: bytes) -> str:
    # Git may change line ends on checkout, which changes nothing that matters.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _digest_of_file(path: Path) -> str | None:
    return _digest(path.read_bytes()) if path.is_file() else None
