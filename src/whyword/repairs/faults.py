"""What an audit says is wrong, in the form that a repair needs."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from whyword.audits.api import load_audit
from whyword.audits.findings import Findings
from whyword.audits.live.labels import read_live
from whyword.audits.live.records import LiveText
from whyword.audits.records import AuditedText
from whyword.audits.request import Judgements
from whyword.audits.result import Audit
from whyword.audits.store import read_judgements
from whyword.errors import WhywordError
from whyword.models.sentence_encoder import EncoderSource


@dataclass(frozen=True)
class Faults:
    """What a repair reads from an audit. `judgements` are the user's latest, which count before its opinion."""

    findings: Findings
    test_texts: Sequence[AuditedText]
    judgements: Judgements
    live: Sequence[LiveText]
    label_map: Mapping[str, str]
    encoder: EncoderSource | None
    folder: Path | None


def read_faults(
    audit: Audit | str | os.PathLike[str], label_map: Mapping[str, str] | None, encoder: EncoderSource | None
) -> Faults:
    """Read an `Audit` or its folder. `label_map` and `encoder` replace those that the audit was given."""
    if isinstance(audit, str | os.PathLike):
        audit = load_audit(Path(audit).expanduser())
    if not isinstance(audit, Audit):
        raise WhywordError(f"audit is an Audit or its folder, but got a {type(audit).__name__}.")
    findings, texts, folder = audit._findings, audit._texts, audit._folder  # noqa: SLF001 (private to the package)
    judgements = findings.judgements.updated_by(read_judgements(folder) if folder else Judgements())
    label_map = findings.label_map if label_map is None else label_map
    return Faults(findings, texts, judgements, read_live(audit), label_map, encoder or judgements.encoder, folder)
