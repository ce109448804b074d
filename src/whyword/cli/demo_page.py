"""The demo's page: whyword's four answers, side by side."""

from collections.abc import Sequence

from whyword.counterfactuals.result import Counterfactual
from whyword.display.blocks import Block, Bullets, Card, Columns, Difference, Leaderboard, Paragraph, SideBySide
from whyword.display.document import render_page
from whyword.evaluation.results.verdict import Verdict
from whyword.explainers.catalogue import method_styles
from whyword.explanations.api import Explanation

# A card has room for this many sentences of the audit or the verdict.
_SENTENCES_PER_CARD = 2


def render_demo_page(
    explanation: Explanation, seconds: float, edit: Counterfactual, audit_findings: Sequence[str], verdict: Verdict
) -> str:
    blocks: list[Block] = [
        Paragraph("This page shows whyword's four answers, on model-written texts."),
        Columns([_explanation_card(explanation, seconds), _counterfactual_card(edit)]),
        Columns([_audit_card(audit_findings), _verdict_card(verdict)]),
    ]
    return render_page("Four questions about a text classifier", blocks)


def _explanation_card(explanation: Explanation, seconds: float) -> Card:
    highlights = SideBySide([explanation.to_dict()], method_styles([explanation.method]))
    timing = Paragraph(f"{len(explanation.scores)} words and signs, explained in {seconds:.1f} seconds.", tone="quiet")
    return Card("Which words drove the decision?", "whyword explain MODEL TEXT --method auto", [highlights, timing])


def _counterfactual_card(edit: Counterfactual) -> Card:
    summary = Paragraph(str(edit))
    caption = "Struck words are taken out, and boxed words are put in."
    difference = Difference(edit.text, edit.edits, caption, whole=True)
    return Card("What would have changed it?", "whyword counterfactual MODEL TEXT", [summary, difference])


def _audit_card(findings: Sequence[str]) -> Card:
    introduction = Paragraph("Another model sorts support tickets into urgent and routine.", tone="quiet")
    bullets = Bullets(findings[:_SENTENCES_PER_CARD])
    return Card("What is wrong with my model?", "whyword audit MODEL DATA --out FOLDER", [introduction, bullets])


def _verdict_card(verdict: Verdict) -> Card:
    bullets = Bullets(verdict.sentences[:_SENTENCES_PER_CARD])
    board = Leaderboard(verdict.leaderboard, method_styles(verdict.leaderboard.method))
    note = Paragraph("Area is the mean drop in probability as the top 1 to 20 words go.", tone="quiet")
    return Card("Which explanation can I trust?", "whyword evaluate MODEL DATA --out RUN", [bullets, board, note])
