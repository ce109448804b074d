"""The demo's page: whyword's six answers, side by side."""

from whyword.cli.demo_loop import Loop
from whyword.counterfactuals.result import Counterfactual
from whyword.display.blocks import Block, Bullets, Card, Columns, Difference, Leaderboard, Paragraph, SideBySide, Table
from whyword.display.document import render_page
from whyword.evaluation.results.verdict import Verdict
from whyword.explainers.catalogue import method_styles
from whyword.explanations.api import Explanation

# A card has room for this many sentences of the audit or the verdict.
_SENTENCES_PER_CARD = 2
_TESTS_PER_CARD = 5


def render_demo_page(
    explanation: Explanation, seconds: float, edit: Counterfactual, verdict: Verdict, loop: Loop
) -> str:
    blocks: list[Block] = [
        Paragraph("This page shows whyword's six answers, on model-written texts."),
        Columns([_explanation_card(explanation, seconds), _counterfactual_card(edit)]),
        Columns([_verdict_card(verdict), _audit_card(loop)]),
        Columns([_repair_card(loop), _check_card(loop)]),
    ]
    return render_page("Six questions about a text classifier", blocks)


def _explanation_card(explanation: Explanation, seconds: float) -> Card:
    highlights = SideBySide([explanation.to_dict()], method_styles([explanation.method]))
    timing = Paragraph(f"{len(explanation.scores)} words and signs, explained in {seconds:.1f} seconds.", tone="quiet")
    return Card("Which words drove the decision?", "whyword explain MODEL TEXT --method auto", [highlights, timing])


def _counterfactual_card(edit: Counterfactual) -> Card:
    summary = Paragraph(str(edit))
    caption = "Struck words are taken out, and boxed words are put in."
    difference = Difference(edit.text, edit.edits, caption, whole=True)
    return Card("What would have changed it?", "whyword counterfactual MODEL TEXT", [summary, difference])


def _audit_card(loop: Loop) -> Card:
    introduction = Paragraph("Another model sorts support tickets into urgent and routine.", tone="quiet")
    bullets = Bullets(loop.audit.findings[:_SENTENCES_PER_CARD])
    return Card("What is wrong with my model?", "whyword audit MODEL DATA --out FOLDER", [introduction, bullets])


def _repair_card(loop: Loop) -> Card:
    examples = [changes[0] for (action, _), changes in loop.repair.tally.examples.items() if action == "edited"]
    differences = [Difference(change.text, change.edits, whole=True) for change in examples[:_SENTENCES_PER_CARD]]
    command = "whyword repair DATA --audit FOLDER --out FILE"
    return Card("How do I mend it?", command, [Paragraph(loop.repair.headline), *differences])


def _check_card(loop: Loop) -> Card:
    tests = loop.check.table
    changed = tests[tests.after != tests.before].head(_TESTS_PER_CARD)
    frame = changed[["test", "before", "after"]].rename(columns=str.capitalize)
    table = Table(frame, "Right answers before and after the repair", percent=["Before", "After"])
    verdict = Paragraph(str(loop.check).partition("\n")[0])
    return Card("Is it mended, and does it stay so?", "whyword check MODEL FOLDER", [verdict, table])


def _verdict_card(verdict: Verdict) -> Card:
    bullets = Bullets(verdict.sentences[:_SENTENCES_PER_CARD])
    board = Leaderboard(verdict.leaderboard, method_styles(verdict.leaderboard.method))
    note = Paragraph("Area is the mean drop in probability as the top 1 to 20 words go.", tone="quiet")
    return Card("Which explanation can I trust?", "whyword evaluate MODEL DATA --out RUN", [bullets, board, note])
