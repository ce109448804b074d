"""Filling the audit's templates."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader

from whyword.audits.page.viewer_data import ViewerData
from whyword.audits.records import AuditedText, Cell, CheckResult, Column, Example, Findings, Scatter
from whyword.audits.wording import percent
from whyword.display.blocks import Bullets, Chart, Difference, Paragraph
from whyword.display.document import render_fragment, templates
from whyword.display.wording import format_cell, plural


def render_audit(findings: Findings, texts: Sequence[AuditedText]) -> str:
    """The whole page."""

    def as_difference(example: Example) -> Difference:
        record = texts[example.index]
        return Difference(record.text, example.edits, f"{_describe_text(record)} {example.caption}")

    facts = [plural(len(texts), "text") + (f" from {findings.data_name}" if findings.data_name else "")]
    if findings.against:
        facts.append(f"against {findings.against.name}")
    return (
        _audit_templates()
        .get_template("audit.html")
        .render(
            title=f"Audit of {findings.model.name}",
            subtitle=" · ".join(facts),
            findings=findings,
            sections=[check for check in findings.checks if _has_content(check)],
            viewer=ViewerData(findings, texts),
            as_difference=as_difference,
            blocks=[],
        )
    )


def render_glance(findings: Findings) -> str:
    """The opening and the worst problems, as a fragment for a notebook."""
    problems = [f"{problem.sentence} {problem.advice}" for problem in findings.leading_problems]
    return render_fragment(
        [
            *(
                Paragraph(sentence, tone="lead" if not place else "plain")
                for place, sentence in enumerate(findings.summary)
            ),
            *(Paragraph(warning, tone="warning") for warning in findings.warnings),
            Bullets(problems or findings.leading_sentences),
            *(Paragraph(sentence, tone="quiet") for sentence in (*findings.closing, *findings.scope)),
        ]
    )


@cache
def _audit_templates() -> Environment:
    shared = templates()
    assert shared.loader is not None
    environment = shared.overlay(loader=ChoiceLoader([PackageLoader("whyword.audits.page"), shared.loader]))
    environment.globals = shared.globals | {
        "as_chart": _as_chart,
        "cell_text": _cell_text,
        "percent": percent,
        "plural": plural,
    }
    return environment


def _has_content(check: CheckResult) -> bool:
    return bool(check.paragraphs or check.charts or any(table.is_on_page for table in check.tables))


def _describe_text(record: AuditedText) -> str:
    place = f"Row {record.row:,}" if record.line is None else f"Line {record.line:,}"
    label = "" if record.label is None else f"labelled {record.label}, "
    return f"{place}: {label}predicted {record.predicted}."


def _as_chart(chart: Scatter) -> Chart:
    # Only a page with a chart waits for matplotlib.
    from whyword.audits.page.charts import draw_scatter

    return Chart(draw_scatter(chart), chart.caption)


def _cell_text(cell: Cell, column: Column) -> Any:
    if column.type == "share" and cell is not None:
        return f"{cell:.1%}"
    return format_cell(cell)
