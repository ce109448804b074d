"""Filling the audit's template, and the data of its script."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import to_builtins

from whyword.audits.findings import Findings
from whyword.audits.records import AuditedText, Cell, CheckResult, Column, Example, ResultTable, TextSet
from whyword.audits.wording import excerpt_of, percent
from whyword.display.blocks import Bullets, Difference, Paragraph
from whyword.display.document import render_fragment, templates_with
from whyword.display.highlighting import split_by_edits
from whyword.display.wording import format_cell, plural
from whyword.text.units import segments

# With more classes, most cells of a confusion matrix are empty, and a list of the commonest confusions says more.
_MOST_CLASSES_IN_MATRIX = 10
# A browser opens a page of this size in a few seconds. Past it, the longest texts that are right are shortened.
_MOST_CHARACTERS = 15_000_000


def render_audit(findings: Findings, texts: Sequence[AuditedText]) -> str:
    """The whole page."""
    facts = [plural(len(texts), "text") + (f" from {findings.data_name}" if findings.data_name else "")]
    if findings.against:
        facts.append(f"against the earlier {findings.against.name}")
    mistakes = [index for index, record in enumerate(texts) if record.is_wrong]
    template = templates_with("whyword.audits.page").get_template("audit.html")
    return template.render(
        title=f"Audit of {findings.model.name}",
        subtitle=" · ".join(facts),
        findings=findings,
        sections=[check for check in findings.checks if _has_content(check)],
        matrix=_confusion_matrix(findings),
        mistakes=TextSet("Mistakes, the surest first", sorted(mistakes, key=lambda index: -texts[index].probability)),
        viewer=_ScriptData(findings, texts),
        differences=lambda examples: [_as_difference(example, texts[example.index]) for example in examples],
        excerpt_of=lambda text_set: excerpt_of(text_set, texts),
        blocks=[],
        percent=percent,
    )


def render_glance(findings: Findings) -> str:
    """The opening and the worst problems, as a fragment for a notebook."""
    problems = [f"{problem.sentence} {problem.advice}" for problem in findings.leading_problems]
    summary = [Paragraph(line, tone="plain" if place else "lead") for place, line in enumerate(findings.summary)]
    warnings = [Paragraph(warning, tone="warning") for warning in findings.warnings]
    closing = [Paragraph(sentence, tone="quiet") for sentence in (*findings.closing, *findings.scope)]
    return render_fragment([*summary, *warnings, Bullets(problems or findings.leading_sentences), *closing])


def _has_content(check: CheckResult) -> bool:
    has_table = any(table.is_on_page for table in check.tables)
    return bool(has_table or check.paragraphs or check.charts or check.text_sets or check.examples)


def _confusion_matrix(findings: Findings) -> dict[str, list[TextSet | None]]:
    """For each label, the texts of each prediction. It is empty for many classes, and for independent labels."""
    table = findings.table("confusion")
    if table is None or findings.model.outputs.startswith("multilabel"):
        return {}
    cells = {(str(row[0]), str(row[1])): texts for row, texts in zip(table.rows, table.text_sets, strict=True)}
    names = sorted({name for pair in cells for name in pair})
    if len(names) > _MOST_CLASSES_IN_MATRIX:
        return {}
    return {label: [cells.get((label, predicted)) for predicted in names] for label in names}


def _as_difference(example: Example, record: AuditedText) -> Difference:
    return Difference(record.text, example.edits, f"{_describe_text(record)}. {example.caption}")


class _ScriptData:
    """Collects for templates/audit.js the page's tables, and the sets of texts that its buttons open."""

    def __init__(self, findings: Findings, texts: Sequence[AuditedText]) -> None:
        self._findings = findings
        self._texts = texts
        self._tables: list[dict[str, Any]] = []
        self._sets: list[dict[str, Any]] = []
        self._numbers: dict[str, int] = {}

    def number_of(self, text_set: TextSet) -> int:
        """The number by which a button names this set."""
        key = repr(text_set)
        if key not in self._numbers:
            self._numbers[key] = len(self._sets)
            examples = [self._example(example) for example in text_set.examples]
            self._sets.append({**to_builtins(text_set), "examples": examples})
        return self._numbers[key]

    def number_of_table(self, table: ResultTable) -> int:
        """Return the number by which the page names the table. Each row is its cells and then its set of texts."""
        filled = {place for row in table.rows for place, cell in enumerate(row) if cell not in (None, "")}
        shown = [(place, column) for place, column in enumerate(table.columns) if column.title and place in filled]
        rows = [
            [*(_cell_text(row[place], column) for place, column in shown), texts and self.number_of(texts)]
            for row, texts in zip(table.rows, table.text_sets, strict=True)
        ]
        columns = [{"name": column.name, "title": column.title, "isNumeric": column.is_numeric} for _, column in shown]
        self._tables.append({"name": table.name, "columns": columns, "rows": rows})
        return len(self._tables) - 1

    def to_dict(self) -> dict[str, Any]:
        """Call it last, when every table and button has its number."""
        size = sum(len(part) for record in self._texts for part in segments(record.text))
        longest = _MOST_CHARACTERS // len(self._texts) if size > _MOST_CHARACTERS else _MOST_CHARACTERS
        notes: dict[int, list[str]] = defaultdict(list)
        marks: dict[int, list[str]] = defaultdict(list)
        for check in self._findings.checks:
            for index, note in check.text_notes.items():
                notes[index].append(note)
            for index, words in check.text_marks.items():
                marks[index] += words
        texts = [_text(record, notes[index], marks[index], longest) for index, record in enumerate(self._texts)]
        return {"texts": texts, "sets": self._sets, "tables": self._tables}

    def _example(self, example: Example) -> dict[str, Any]:
        parts = split_by_edits(self._texts[example.index].text, example.edits, whole=False)
        return {"index": example.index, "caption": example.caption, "parts": parts}


def _describe_text(record: AuditedText) -> str:
    """Where the text is in the user's file, its label and its prediction."""
    facts = [
        f"Row {record.row:,}" if record.line is None else f"Line {record.line:,}",
        record.label is not None and f"labelled {record.label}",
        record.earlier is not None and f"predicted {record.earlier} before",
        f"predicted {record.predicted} ({record.probability:.2f})",
    ]
    return " · ".join(fact for fact in facts if fact)


def _text(record: AuditedText, notes: list[str], marks: list[str], longest: int) -> dict[str, Any]:
    parts = segments(record.text)
    shown = parts if record.is_wrong else [part[:longest] for part in parts]
    if cut := sum(map(len, parts)) - sum(map(len, shown)):
        notes = [f"{cut:,} more characters are in audit-texts.jsonl.", *notes]
    heading = _describe_text(record)
    return {"parts": shown, "heading": heading, "wrong": record.is_wrong, "note": " ".join(notes), "marks": marks}


def _cell_text(cell: Cell, column: Column) -> str:
    """A share is rounded as in the sentences, so that a figure is the same everywhere."""
    if isinstance(cell, float):
        return percent(cell) if column.type == "share" else f"{cell:z,.3f}"
    return format_cell(cell)
