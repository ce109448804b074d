"""The audit's folder. docs/formats.md describes it."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace

from whyword import __version__, storage
from whyword.audits.cases import CASES_FORMAT, CaseLine, CaseSet, Header
from whyword.audits.findings import Findings
from whyword.audits.page.rendering import render_audit
from whyword.audits.records import AuditedText, Cell, ModelRecord
from whyword.audits.request import Judgements, as_names
from whyword.display.escaping import to_csv
from whyword.errors import WhywordError
from whyword.text.units import Text

FORMAT = 2
PAGE = "audit.html"
MANIFEST = "audit.json"
SENTENCES = "findings.json"
RESULTS = "audit-results.json"
TEXTS = "audit-texts.jsonl"
CASES = "audit-cases.jsonl"
# Users edit these three.
FLOORS = "audit-floors.json"
JUDGEMENTS = "audit-judgements.json"
REQUIRED = "audit-required.jsonl"
# These change between audits, so the manifest has no digest of them. Only the last is to commit.
SHEET = "to-label.csv"
LIVE_TEXTS = "live-texts.jsonl"
LIVE_LABELS = "audit-labels.jsonl"
_LIVE = {SHEET, LIVE_TEXTS, LIVE_LABELS}
# What an audit stores for good. Its other files are derived from these.
_DATA = {MANIFEST, RESULTS, TEXTS}
_OWNER = "audit"

Stored = TypeVar("Stored")


class Manifest(Struct):
    """audit.json. By the digests in `files`, the next audit knows which files it may replace."""

    format: int
    whyword: str
    model: ModelRecord
    data: str | None
    files: dict[str, str]


@contextmanager
def claim_folder(path: Path, tables: Iterable[str], inputs: Sequence[Path]) -> Iterator[CaseSet | None]:
    """Lock the folder for an audit that will write these `tables`, and yield the cases that it has.

    It is refused before any work if a file in the way is not as an audit wrote it.
    """
    storage.recover(path)
    table_files = [f"{name}.{ending}" for name in ("problems", *tables) for ending in ("csv", "json")]
    earlier, unchanged = _earlier_files(path)
    planned = _paths(path, {PAGE, CASES, SENTENCES, *_DATA, *_LIVE, *table_files, *earlier})
    storage.check_outputs(planned, inputs=inputs, owner=_OWNER, stored=_paths(path, {*unchanged, *_LIVE, CASES}))
    with storage.locked(path):
        yield _read_cases(path)


def write_audit(
    path: Path,
    findings: Findings,
    texts: Sequence[AuditedText],
    cases: CaseSet,
    new_judgements: Judgements,
    live_files: dict[str, str],
    inputs: Sequence[Path],
) -> None:
    contents = _file_contents(findings, texts)
    digests = {name: _digest(content.encode()) for name, content in contents.items()}
    contents[MANIFEST] = encode(Manifest(FORMAT, __version__, findings.model, findings.data_name, digests), indent=1)
    contents |= {CASES: cases_content(cases), **live_files}
    if new_judgements != Judgements():
        # Read again, since the user may have edited the file meanwhile.
        contents[JUDGEMENTS] = encode(read_judgements(path).updated_by(new_judgements), indent=1)
    earlier, unchanged = _earlier_files(path)
    # A copy of the folder, or an earlier release, may lack the record of these.
    storage.adopt(_paths(path, unchanged - _DATA - {CASES}), _OWNER)
    ours = {name for name in _DATA if name in unchanged or not (path / name).exists()}
    stored = _paths(path, {*ours, *_LIVE, CASES, JUDGEMENTS})
    # The earlier files that get no successor are removed.
    with storage.writing(_paths(path, {*contents, *earlier}), inputs=inputs, owner=_OWNER, stored=stored) as drafts:
        for draft in drafts:
            if draft.name in contents:
                storage.fill(draft, contents[draft.name])


def _earlier_files(path: Path) -> tuple[set[str], set[str]]:
    """The names of the earlier audit's files, and of those that are still as its manifest says."""
    if not (path / MANIFEST).exists():
        return set(), set()
    digests = _read_manifest(path / MANIFEST).files
    unchanged = [name for name in digests if _digest_of_file(path / name) == digests[name]]
    return {MANIFEST, *digests}, {MANIFEST, *unchanged}


def _paths(path: Path, names: Iterable[str]) -> list[Path]:
    return [path / name for name in sorted(names)]


def read_audit(path: Path) -> tuple[Findings, list[AuditedText], CaseSet | None]:
    """Read a folder's findings, texts and cases. One that was written before audits kept cases has None for them."""
    manifest = _manifest_of(path)
    findings = decode(path / RESULTS, _read_intact(path, RESULTS), Findings)
    for table in findings.tables:
        file = path / f"{table.name}.json"
        if table.is_private and _digest_of_file(file) == manifest.files.get(file.name, ""):
            for row in decode(file, file.read_bytes(), list[dict[str, Cell]]):
                table.add_row(row.values())
    return findings, _read_texts(path), _read_cases(path)


def read_cases(path: Path) -> CaseSet | None:
    _manifest_of(path)
    return _read_cases(path)


def read_floors(path: Path) -> dict[str, float]:
    file = path / FLOORS
    return decode(file, file.read_bytes(), dict[str, float]) if file.exists() else {}


def read_judgements(path: Path) -> Judgements:
    """Read the judgements that the folder keeps, in a file that users may have edited."""
    file = path / JUDGEMENTS
    judgements = decode(file, file.read_bytes(), Judgements) if file.exists() else Judgements()
    as_names(f'"accept" in {file}', judgements.accept)
    as_names(f'"reject" in {file}', judgements.reject)
    return judgements


def store_judgement(path: Path, cues: list[str], verdict: Literal["accept", "reject"] | None) -> None:
    """Add one verdict on these features to the folder's file, or with None take it back."""
    with editing(path):
        newer = Judgements(accept=cues if verdict == "accept" else [], reject=cues if verdict == "reject" else [])
        judgements = read_judgements(path).without(cues).updated_by(newer)
        storage.store(path / JUDGEMENTS, encode(judgements, indent=1))


@contextmanager
def editing(path: Path) -> Iterator[None]:
    """Lock a folder that holds an audit, to change a file that users may edit too."""
    # First, since locking would make a folder that has gone.
    _manifest_of(path)
    with storage.locked(path):
        yield


def files_of_audit(path: Path) -> list[Path]:
    """The paths of all files that belong to the audit in this folder, whether they exist or not."""
    others = (*_LIVE, MANIFEST, CASES, FLOORS, JUDGEMENTS, REQUIRED, storage.LOCK, storage.RECORD)
    return [path / name for name in (*_manifest_of(path).files, *others)]


def cases_content(cases: CaseSet) -> str:
    """The text of audit-cases.jsonl. It holds its own texts and digest, so a merge may take it from any branch."""
    lines = "".join(map(encode, cases.lines()))
    return encode(replace(cases.header, digest=_digest(lines.encode()))) + lines


def _manifest_of(path: Path) -> Manifest:
    storage.recover(path)
    if not (path / MANIFEST).is_file():
        raise WhywordError(f"{path} is not an audit: it has no {MANIFEST}. Audits come from `whyword audit`.")
    return _read_manifest(path / MANIFEST)


def _read_intact(path: Path, name: str) -> bytes:
    if _digest_of_file(path / name) != _manifest_of(path).files.get(name, ""):
        raise WhywordError(f"{path / name} is missing or damaged. Restore it, or move it away and audit again.")
    return (path / name).read_bytes()


def _read_texts(path: Path) -> list[AuditedText]:
    return decode_lines(path / TEXTS, _read_intact(path, TEXTS), AuditedText)


def _read_cases(path: Path) -> CaseSet | None:
    file = path / CASES
    if not file.exists():
        return None
    first, _, rest = file.read_bytes().partition(b"\n")
    try:
        header = decode(file, first, Header)
        texts: dict[int | None, Text] = {}
        if header.format == 1:
            _read_intact(path, CASES)
            texts = {record.row: record.text for record in _read_texts(path)}
        elif header.format == CASES_FORMAT and header.digest != _digest(rest):
            raise WhywordError
    except WhywordError:
        raise WhywordError(
            f"{file} cannot be used: it, or a file that it needs, is missing or damaged. Restore it, whole from one "
            "side if a merge mixed two. Or move it away and audit again, which makes a new baseline."
        ) from None
    if header.format > CASES_FORMAT:
        raise WhywordError(
            f"{path} has cases format {header.format}; this whyword reads up to {CASES_FORMAT}. Upgrade it."
        )
    return CaseSet.from_lines(header, decode_lines(file, rest, CaseLine), texts)


def _file_contents(findings: Findings, texts: Sequence[AuditedText]) -> dict[str, str]:
    contents = {}
    for table in findings.tables:
        frame = table.to_frame()
        contents[f"{table.name}.csv"] = to_csv(frame)
        contents[f"{table.name}.json"] = frame.to_json(orient="records", double_precision=15)
    contents[SENTENCES] = json.dumps({"findings": findings.leading_sentences, "notes": findings.notes}, indent=1)
    contents[RESULTS] = encode(findings.without_private_values())
    contents[TEXTS] = "".join(map(encode, texts))
    contents[PAGE] = render_audit(findings, texts)
    return contents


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


def encode(record: Any, indent: int | None = None) -> str:
    # Not msgspec's encoder, which refuses the lone surrogates that real texts can hold.
    return json.dumps(to_builtins(record), indent=indent, allow_nan=False) + "\n"


def decode(path: Path, content: bytes, kind: type[Stored]) -> Stored:
    try:
        return convert(json.loads(content), kind, str_keys=True)
    except ValueError as error:
        raise WhywordError(f"{path} is damaged, or was not written by an audit: {error}") from None


def decode_lines(path: Path, content: bytes, kind: Any) -> list[Any]:
    return decode(path, b"[%b]" % b",".join(content.splitlines()), list[kind])


def _digest(content: bytes) -> str:
    # Git may change line ends on checkout, which changes nothing that matters.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _digest_of_file(path: Path) -> str | None:
    return _digest(path.read_bytes()) if path.is_file() else None
