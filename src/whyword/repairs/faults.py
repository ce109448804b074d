"""What an audit says is wrong, in the form that a repair needs."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from whyword.audits.checks.leaks import BLANK_TEXT
from whyword.audits.findings import Findings
from whyword.audits.judgements import Judgements, as_names
from whyword.audits.live.labels import mark_added, read_live
from whyword.audits.live.records import LiveText
from whyword.audits.records import AuditedText
from whyword.audits.result import Audit
from whyword.audits.store import read_audit, read_judgements
from whyword.audits.wording import quoted
from whyword.errors import WhywordError, warn
from whyword.models.sentence_encoder import EncoderSource
from whyword.patterns.naming import pattern_named
from whyword.patterns.pattern import Pattern
from whyword.patterns.shapes import built_in_shapes, restore_user_patterns
from whyword.patterns.styles import LongText, case_patterns


@dataclass(frozen=True)
class Faults:
    """`judgements` are the user's latest, which count before the audit's opinion."""

    findings: Findings
    test_texts: Sequence[AuditedText]
    judgements: Judgements
    live: Sequence[LiveText]
    label_map: Mapping[str, str]
    encoder: EncoderSource | None

    def pattern(self, name: str) -> Pattern:
        return pattern_named(name, self._shapes)

    def named_cues(self, names: Iterable[str]) -> list[Pattern]:
        cues = [self.pattern(name) for name in as_names("cues", names)]
        if accepted := [cue for cue in cues if cue in self.accepted]:
            raise WhywordError(
                f"{quoted(accepted[0].name)} was accepted as legitimate, so a repair leaves it. To change that, "
                "audit again with --reject, or edit the folder's audit-judgements.json."
            )
        return cues

    @cached_property
    def accepted(self) -> list[Pattern]:
        return [self.pattern(name) for name in self.judgements.accept]

    @cached_property
    def rejected(self) -> list[Pattern]:
        return [self.pattern(name) for name in self.judgements.reject]

    @property
    def reported(self) -> list[Pattern]:
        """The features among the audit's problems that the user has not accepted, the worst first."""
        names = [problem.subject for problem in self.findings.problems_of("shortcut", "suspect")]
        features = [self.pattern(name) for name in names if name != BLANK_TEXT]
        return [feature for feature in features if feature not in self.accepted]

    @property
    def has_blank_leak(self) -> bool:
        return any(problem.subject == BLANK_TEXT for problem in self.findings.problems_of("leak"))

    @cached_property
    def _shapes(self) -> list[Pattern]:
        # A repair cannot change a text's length, so the limits of a long text do not matter.
        long_text = LongText("[long text]", usual=0, long=0)
        shapes = [*restore_user_patterns(self.findings.expressions), *built_in_shapes(), *case_patterns(), long_text]
        return [replace(shape, segment=segment) for segment in range(2) for shape in shapes]


def read_faults(
    audit: Audit | str | os.PathLike[str], label_map: Mapping[str, str] | None, encoder: EncoderSource | None
) -> Faults:
    """`label_map` and `encoder` replace those that the audit was given."""
    if isinstance(audit, Audit):
        findings, texts, folder = audit._findings, audit._texts, audit._folder  # noqa: SLF001 (private to the package)
    elif isinstance(audit, str | os.PathLike):
        audit = folder = Path(audit).expanduser()
        findings, texts, _ = read_audit(folder)
    else:
        raise WhywordError(f"audit is an Audit or its folder, but got a {type(audit).__name__}.")
    judgements = findings.judgements.updated_by(read_judgements(folder) if folder else Judgements())
    label_map = findings.label_map if label_map is None else label_map
    return Faults(findings, texts, judgements, read_live(audit), label_map, encoder or judgements.encoder)


def mark_live_texts(audit: Audit | str | os.PathLike[str]) -> None:
    """Note in the audit's folder that its labelled live texts are training texts now, and so judge no later model."""
    try:
        mark_added(audit if isinstance(audit, Audit) else Path(audit).expanduser())
    except WhywordError as error:
        warn(f"A later audit in this folder may overrate the model on the live texts that were added. {error}")
