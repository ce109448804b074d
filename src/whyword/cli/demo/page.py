"""The demo's page: the loop first, and then the questions about single decisions. demo.html lays it out."""

from pathlib import Path

import pandas as pd

from whyword.cli.demo.folder import DemoFolder
from whyword.cli.demo.results import DemoResults
from whyword.cli.demo.tickets import MISLEADING_TICKET_LABEL
from whyword.display.blocks import Difference, Leaderboard, Table
from whyword.display.document import templates_with
from whyword.explainers.catalogue import method_styles
from whyword.regression.result import CheckReport
from whyword.repairs.summary import Summary
from whyword.text.edits import Edit

_TITLE = "Find a shortcut, fix it, and keep it out"
_SUBTITLE = "A model sorts support tickets into urgent and routine. The tickets are model-written."


def render_demo_page(results: DemoResults, folder: DemoFolder) -> str:
    def link_to(page: Path) -> str:
        return page.relative_to(folder.root).as_posix()

    leaderboard = results.verdict.leaderboard
    return (
        templates_with("whyword.cli.demo", "")
        .get_template("demo.html")
        .render(
            title=_TITLE,
            subtitle=_SUBTITLE,
            blocks=[],
            results=results,
            links={
                "audit": link_to(folder.audit_page),
                "repair": link_to(folder.repair.page),
                "report": link_to(folder.report_page),
            },
            explanations=[results.first_explanation.to_dict(), results.fixed_explanation.to_dict()],
            ticket_label=MISLEADING_TICKET_LABEL,
            repaired_examples=_shortest_edit(results.repair),
            check_table=_check_table(results.fixed_check),
            counterfactual=Difference(results.counterfactual.text, results.counterfactual.edits, whole=True),
            leaderboard=Leaderboard(leaderboard, method_styles(leaderboard.method)),
        )
    )


def _shortest_edit(repair: Summary) -> list[Difference]:
    """Empty if the repair edited no text."""
    pairs = [(str(change.source.text), str(change.new)) for change in repair.largest("edited")]
    if not pairs:
        return []
    old, new = min(pairs, key=lambda pair: len(pair[0]))
    start = next((place for place, (one, other) in enumerate(zip(old, new, strict=False)) if one != other), len(new))
    return [Difference(old, [Edit(start, len(old), old[start:], new[start:])], whole=True)]


def _check_table(report: CheckReport) -> Table:
    """The unedited texts, which are the first test, and every test whose result has changed."""
    tests = report.table
    shown = tests[(tests.index == 0) | (tests.after != tests.before)]
    frame = pd.DataFrame({"Right answers": shown.test, "First model": shown.before, "Fixed": shown.after})
    note = "Moving a shortcut takes it out of its class's texts and puts it into others."
    return Table(frame, notes=[note], percent=["First model", "Fixed"])
