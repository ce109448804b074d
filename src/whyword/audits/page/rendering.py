"""Filling the audit's templates."""

from collections.abc import Sequence

from whyword.audits.findings import Findings
from whyword.audits.page.viewer_data import ViewerData, describe_text
from whyword.audits.records import AuditedText, CheckResult, Example, TextSet
from whyword.audits.wording import excerpt_of, percent
from whyword.display.blocks import Bullets, Difference, Paragraph
from whyword.display.document import render_fragment, templates_with
from whyword.display.wording import plural

# With more classes, most cells of a confusion matrix are empty, and a list of the commonest confusions says more.
_MOST_CLASSES_IN_MATRIX = 10


def render_audit(findings: Findings, texts: Sequence[AuditedText]) -> str:
    """The whole page."""

    def as_difference(example: Example) -> Difference:
        record = texts[example.index]
        return Difference(record.text, example.edits, f"{describe_text(record)}. {example.caption}")

    facts = [plural(len(texts), "text") + (f" from {findings.data_name}" if findings.data_name else "")]
    if findings.against:
        facts.append(f"against {findings.against.name}")
    mistakes = [index for index, record in enumerate(texts) if record.is_wrong]
    mistakes.sort(key=lambda index: -texts[index].probability)
    template = templates_with("whyword.audits.page").get_template("audit.html")
    return template.render(
        title=f"Audit of {findings.model.name}",
        subtitle=" · ".join(facts),
        findings=findings,
        sections=[check for check in findings.checks if _has_content(check)],
        matrix=_confusion_matrix(findings),
        mistakes=TextSet("Mistakes, the surest first", mistakes),
        viewer=ViewerData(findings, texts),
        as_difference=as_difference,
        excerpt_of=lambda text_set: excerpt_of(text_set, texts),
        blocks=[],
        percent=percent,
        plural=plural,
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
