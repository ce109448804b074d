"""An audit's folder while it is explored: its problems, and what the user adds to it."""

import math
import threading
from pathlib import Path
from typing import NamedTuple

from whyword import storage
from whyword.audits.excerpts import excerpt_of
from whyword.audits.records import TextSet
from whyword.audits.store import REQUIRED, editing, read_audit, read_judgements, store_judgement
from whyword.audits.wording import amount, quoted
from whyword.data.reader import Dataset
from whyword.errors import WhywordError, check_choice
from whyword.explorer.messages import Judgement, RequiredCase, View
from whyword.explorer.rows import excerpt
from whyword.regression.required import list_required, store_required
from whyword.repairs.faults import BLANK_TEXT
from whyword.text.units import Text

_NO_LABELS = "This audit had no labels, so whyword check cannot use it. Audit labelled texts to keep cases."


class Finding(NamedTuple):
    """A problem of the audit, or another feature that the model uses.

    `feature` is the name to accept or reject, and its `members` share the verdict.
    """

    title: str
    sentence: str
    advice: str
    feature: str | None
    texts: TextSet | None
    is_problem: bool
    class_name: str | None
    members: list[str]


class OpenAudit:
    """An audit's folder. Its judgements and cases are read anew each time, since users edit those files too."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._findings, self._texts, cases = read_audit(folder)
        self.header = cases.header if cases else None
        self._keeps_cases = bool(cases and cases.cases)
        self._listed = self._list_findings()
        self._examples = [
            excerpt_of(one.texts, self._texts) if one.feature and one.texts else None for one in self._listed
        ]
        # The folder's lock refuses a second writer, and two quick clicks should wait for each other instead.
        self._lock = threading.Lock()
        self._removed_lines: list[str] = []
        self.view()

    def as_data(self) -> Dataset:
        """Return the audited texts, for when no data is given."""
        has_no_class = {"no label": "[]"} if self._is_multilabel else {}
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
        text_set = self._listed[place].texts if 0 <= place < len(self._listed) else None
        if text_set is None:
            raise WhywordError("The audit lists no texts for this problem.")
        return frozenset(self._texts[index].text for index in text_set.indices), text_set.marks

    def view(self) -> View:
        judgements = read_judgements(self.folder)
        verdicts = {name.casefold(): "accept" for name in judgements.accept}
        verdicts |= {name.casefold(): "reject" for name in judgements.reject}
        findings = [
            {
                "title": finding.title,
                "sentence": finding.sentence,
                "advice": finding.advice,
                "feature": finding.feature,
                "verdict": verdicts.get(finding.feature.casefold()) if finding.feature else None,
                "textCount": len(finding.texts.indices) if finding.texts else 0,
                "isProblem": finding.is_problem,
                "className": finding.class_name,
                "members": finding.members,
                "example": example,
            }
            for finding, example in zip(self._listed, self._examples, strict=True)
        ]
        cases = [
            {"text": text, "excerpt": excerpt(text)[0], "label": label} for text, label in list_required(self.folder)
        ]
        return {
            "folder": str(self.folder),
            "model": self._findings.model.name,
            "findings": findings,
            "cases": cases,
            "labels": self._label_choices(),
            "canRestore": bool(self._removed_lines),
            "takesSeveral": self._is_multilabel,
            "whyNoCases": "" if self._keeps_cases else _NO_LABELS,
        }

    def judge(self, judgement: Judgement) -> View:
        groups = {finding.feature: [finding.feature, *finding.members] for finding in self._listed if finding.feature}
        check_choice("feature", judgement.feature, list(groups))
        with self._lock:
            store_judgement(self.folder, groups[judgement.feature], judgement.verdict)
        return self.view()

    def require(self, case: RequiredCase) -> View:
        if self.header is None or not self._keeps_cases:
            raise WhywordError(_NO_LABELS)
        for label in case.labels or ():
            check_choice("label", label, self._label_choices())
        if case.labels is not None and len(case.labels) != 1 and not self._is_multilabel:
            raise WhywordError("Choose the right label first.")
        if case.labels is not None:
            self._check_kind(case.text)
        with self._lock:
            lines_before = self._case_lines()
            store_required(self.folder, case.text, case.labels, self.header.to_outcomes())
            lines_left = set(self._case_lines())
            self._removed_lines = [line for line in lines_before if case.labels is None and line not in lines_left]
        return self.view()

    def restore_case(self) -> View:
        """Put the case that was just removed back, with any fields that the user had added to it."""
        with self._lock, editing(self.folder):
            storage.store(self.folder / REQUIRED, [f"{line}\n" for line in self._case_lines() + self._removed_lines])
            self._removed_lines = []
        return self.view()

    def _case_lines(self) -> list[str]:
        if not list_required(self.folder):
            return []
        return list(filter(None, (self.folder / REQUIRED).read_text("utf-8-sig").split("\n")))

    def _check_kind(self, text: Text) -> None:
        """Refuse a case that the audited model cannot take, since it would stop every later check."""
        has_pairs = not isinstance(self._texts[0].text, str)
        if isinstance(text, str) == has_pairs:
            kind = "pairs of texts" if has_pairs else "single texts"
            raise WhywordError(f'This audit is of {kind}, so its cases must be too. See the box "A pair of texts".')

    @property
    def _is_multilabel(self) -> bool:
        return self._findings.model.outputs.startswith("multilabel")

    def _label_choices(self) -> list[str]:
        if self.header is None:
            return []
        return self.header.classes if self._is_multilabel else self.header.outcomes

    def _list_findings(self) -> list[Finding]:
        """List the problems, and then the other features that the model uses or that have been judged."""
        findings = []
        for problem in self._findings.problems:
            is_feature = problem.kind in ("shortcut", "suspect", "leak") and problem.subject != BLANK_TEXT
            feature = problem.subject if is_feature else None
            title = f"{problem.kind}: {problem.subject}"
            # Advice on how to judge a feature by flags gives way to the page's buttons.
            advice = "" if is_feature and "--accept" in problem.advice else problem.advice
            details = (problem.class_name, problem.members)
            findings.append(Finding(title, problem.sentence, advice, feature, problem.texts, True, *details))

        table = self._findings.table("reliance")
        if table is None:
            return findings
        listed = {finding.feature for finding in findings}
        judged = {*self._findings.judgements.accept, *self._findings.judgements.reject}
        rows = table.to_frame().to_dict("records")
        for row, texts in zip(rows, table.text_sets, strict=True):
            feature = row["pattern"]
            if feature not in listed and (row["used"] or feature in judged):
                listed.add(feature)
                members = list(dict.fromkeys(other["pattern"] for other in rows if other.get("group") == feature))
                sentence = _describe_effect(feature, row["removed"], row["inserted"])
                class_name = row["class"] if row["texts"] else None
                findings.append(
                    Finding(f"feature: {feature}", sentence, "", feature, texts, False, class_name, members)
                )
        return findings


def _describe_effect(feature: str, *gains: float) -> str:
    """Word the larger of the feature's effects, when it is taken out and when it is put in."""
    measured = [gain for gain in gains if not math.isnan(gain)]
    if not measured:
        return f"{quoted(feature)} was not measured."
    return f"{quoted(feature)} adds {amount(max(measured, key=abs))} to its class, on average."
