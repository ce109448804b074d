"""The demo's page: whyword's four answers, side by side."""

from collections.abc import Sequence

from whyword.counterfactuals.api import Counterfactual
from whyword.display.blocks import Bullets, Card, Columns, Difference, Leaderboard, Paragraph, SideBySide
from whyword.display.document import render_page
from whyword.evaluation.results.verdict import Verdict
from whyword.explainers.catalogue import method_styles
from whyword.explanations.api import Explanation


def tour(
    explained: Explanation, seconds: float, edited: Counterfactual, findings: Sequence[str], verdict: Verdict
) -> str:
    shown = SideBySide([explained.to_dict()], method_styles([explained.method]))
    took = Paragraph(f"{len(explained.scores)} words and signs, explained in {seconds:.1f} seconds.", tone="quiet")
    difference = Difference(
        edited.text, edited.edits, "Struck words are taken out, and boxed words are put in.", whole=True
    )
    audited = (
        Paragraph("Another model sorts support tickets into urgent and routine.", tone="quiet"),
        Bullets(findings[:2]),
    )
    board = Leaderboard(verdict.leaderboard, method_styles(verdict.leaderboard.method))
    reading = Paragraph("Area is the mean drop in probability as the top 1 to 20 words go.", tone="quiet")
    cards = [
        Card("Which words drove the decision?", "whyword explain MODEL TEXT --method auto", [shown, took]),
        Card("What would have changed it?", "whyword counterfactual MODEL TEXT", [Paragraph(str(edited)), difference]),
        Card("What is wrong with my model?", "whyword audit MODEL DATA --out FOLDER", audited),
        Card(
            "Which explanation can I trust?",
            "whyword evaluate MODEL DATA --out RUN",
            [Bullets(verdict.sentences[:2]), board, reading],
        ),
    ]
    opening = Paragraph("This page shows whyword's four answers, on model-written texts.")
    return render_page("Four questions about a text classifier", [opening, Columns(cards[:2]), Columns(cards[2:])])
