"""An audit's folder while it is explored: its problems, and what the user adds to it."""

import math
import threading
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from whyword import storage
from whyword.audits.live.labels import live_set_of, store_label
from whyword.audits.live.records import LiveSet
from whyword.audits.records import BLANK_TEXT, TextSet
from whyword.audits.store import LIVE_TEXTS, REQUIRED, editing, read_audit, read_judgements, store_judgement
from whyword.audits.wording import amount, excerpt_of, quoted
from whyword.data.reader import Dataset
from whyword.errors import WhywordError, check_choice
from whyword.regression.required import list_required, store_required
from whyword.text.units import Text


class Finding(NamedTuple):
    """A problem of the audit, or another feature that the model uses.

    `feature` is the name to accept or reject, and its `members` share the verdict.
    """

    title: str
    sentence: str
    feature: str | None
    texts: TextSet | None
    class_name: str | None
    members: list[str]
    advice: str = ""
    is_problem: bool = False


class LiveAnswer(Struct):
    """A live text as the page showed it, and the answer to store. None takes an answer back."""

    row: int
    text: Text
    label: str | None


class OpenAudit:
    """An audit's folder. Its judgements, cases and labels are read anew each time, since users edit those files too."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._audited, self._texts, cases = read_audit(folder)
        self.header = cases.header if cases else None
        self.model_name = self._audited.model.name
        self.is_multilabel = self._audited.model.outputs.startswith("multilabel")
        self.has_live_texts = (folder / LIVE_TEXTS).exists()
        # The labels that a case may have. An audit that had no labels keeps no cases.
        self.labels = []
        if cases and cases.cases:
            self.labels = cases.header.classes if self.is_multilabel else cases.header.outcomes
        self.findings = self._list_findings()
        self.examples = {
            one.feature: excerpt_of(one.texts, self._texts) for one in self.findings if one.feature and one.texts
        }
        self.removed_lines: list[str] = []
        # The folder's lock refuses a second writer, and two quick clicks should wait for each other instead.
        self._lock = threading.Lock()
        self.reload()

    def reload(self) -> None:
        judgements = read_judgements(self.folder)
        accepted = {name.casefold(): "accept" for name in judgements.accept}
        self.verdicts = accepted | {name.casefold(): "reject" for name in judgements.reject}
        self.cases = dict(list_required(self.folder))

    def as_data(self) -> Dataset:
        """Return the audited texts, for when no data is given."""
        has_no_class = {"no label": "[]"} if self.is_multilabel else {}
        labels = [has_no_class.get(text.label or "", text.label) for text in self._texts]
        lines = [text.line for text in self._texts if text.line is not None]
        return Dataset(
            texts=[text.text for text in self._texts],
            labels=labels if any(labels) else None,
            rationales=None,
            splits=None,
            rows=len(self._texts),
            notes=[],
            positions=[text.row for text in self._texts],
            lines=lines if len(lines) == len(self._texts) else None,
        )

    def texts_behind(self, place: int) -> tuple[frozenset[Text], list[str]]:
        """Return the texts of the finding at this place, and the strings to mark in them."""
        text_set = self.findings[place].texts or TextSet("", [])
        return frozenset(self._texts[index].text for index in text_set.indices), text_set.marks

    def judge(self, feature: str, verdict: Literal["accept", "reject"] | None) -> None:
        """Store a verdict on the feature and its members. None takes an earlier one back."""
        groups = {finding.feature: [finding.feature, *finding.members] for finding in self.findings if finding.feature}
        check_choice("feature", feature, list(groups))
        with self._lock:
            store_judgement(self.folder, groups[feature], verdict)

    def require(self, text: Text, labels: list[str] | None) -> None:
        """Keep a case with one class, or with any number of independent labels. None takes the case out."""
        if self.header is None or not self.labels:
            raise WhywordError("This audit had no labels, so it keeps no cases.")
        if labels is not None:
            self._check_case(text, labels)
        with self._lock:
            lines_before = self._case_lines()
            store_required(self.folder, text, labels, self.header.to_outcomes())
            lines_left = set(self._case_lines())
            self.removed_lines = [line for line in lines_before if labels is None and line not in lines_left]

    def restore(self) -> None:
        """Put the case that was just removed back, with any fields that the user had added to it."""
        with self._lock, editing(self.folder):
            storage.store(self.folder / REQUIRED, [f"{line}\n" for line in self._case_lines() + self.removed_lines])
            self.removed_lines = []

    def label(self, answer: LiveAnswer | None) -> LiveSet:
        """Store the answer, if there is one, and return the live texts as they are then."""
        with self._lock:
            if answer is not None:
                return store_label(self.folder, answer.row, answer.label, text=answer.text)
            live = live_set_of(self.folder)
        if live is None or not live.sample:
            raise WhywordError(f"The audit in {self.folder} has no live texts. Audit again with --live.")
        return live

    def _case_lines(self) -> list[str]:
        if not list_required(self.folder):
            return []
        return list(filter(None, (self.folder / REQUIRED).read_text("utf-8-sig").split("\n")))

    def _check_case(self, text: Text, labels: list[str]) -> None:
        """Refuse a case that the audited model cannot take, since it would stop every later check."""
        for label in labels:
            check_choice("label", label, self.labels)
        if len(labels) != 1 and not self.is_multilabel:
            raise WhywordError("Choose the right label first.")
        has_pairs = not isinstance(self._texts[0].text, str)
        if isinstance(text, str) == has_pairs:
            kind = "pairs of texts" if has_pairs else "single texts"
            raise WhywordError(f'This audit is of {kind}, so its cases must be too. See the box "A pair of texts".')

    def _list_findings(self) -> list[Finding]:
        """List the problems, and then the other features that the model uses or that have been judged."""
        findings = []
        for problem in self._audited.problems:
            is_feature = problem.kind in ("shortcut", "suspect", "leak") and problem.subject != BLANK_TEXT
            feature = problem.subject if is_feature else None
            # Advice on how to judge a feature by flags gives way to the page's buttons.
            advice = "" if is_feature and "--accept" in problem.advice else problem.advice
            details = (feature, problem.texts, problem.class_name, problem.members)
            findings.append(Finding(f"{problem.kind}: {problem.subject}", problem.sentence, *details, advice, True))

        table = self._audited.table("reliance")
        if table is None:
            return findings
        listed = {finding.feature for finding in findings}
        judged = {*self._audited.judgements.accept, *self._audited.judgements.reject}
        rows = table.to_frame().to_dict("records")
        for row, texts in zip(rows, table.text_sets, strict=True):
            feature = row["pattern"]
            if feature not in listed and (row["used"] or feature in judged):
                listed.add(feature)
                members = list(dict.fromkeys(other["pattern"] for other in rows if other.get("group") == feature))
                sentence = _describe_effect(feature, row["removed"], row["inserted"])
                class_name = row["class"] if row["texts"] else None
                findings.append(Finding(f"feature: {feature}", sentence, feature, texts, class_name, members))
        return findings


def _describe_effect(feature: str, *gains: float) -> str:
    """Word the larger of the feature's effects, when it is taken out and when it is put in."""
    measured = [gain for gain in gains if not math.isnan(gain)]
    if not measured:
        return f"{quoted(feature)} was not measured."
    return f"{quoted(feature)} adds {amount(max(measured, key=abs))} to its class, on average."
