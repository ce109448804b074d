"""What is on screen, as one file for somebody who has neither whyword nor its terms. It asks no model."""

from collections.abc import Sequence

import pandas as pd

from whyword.display.blocks import Block, Bullets, Difference, Heading, Paragraph, SideBySide, Table
from whyword.display.colours import colours_of
from whyword.display.document import render_page
from whyword.display.wording import one_line
from whyword.display.wordings import Wordings, text_of
from whyword.errors import WhywordError
from whyword.explainers.catalogue import method_styles
from whyword.explorer.messages import Screen, View
from whyword.text.edits import Edit

_INTRODUCTION = (
    "A model read the text below and gave an answer. Each word is coloured by the answer that it speaks for, and more "
    "colour means more weight. The weights are estimates of what the model does. They do not show that it is right."
)


def saved_page(screen: Screen) -> str:
    """The last of `screen.wordings` is the typed text, and any before it are pinned."""
    if not screen.wordings or not all(screen.wordings):
        raise WhywordError("There is nothing to save yet. Type a text, and wait for its colours.")
    models = [explanation["model"] for explanation in screen.wordings[-1]]
    blocks: list[Block] = [Paragraph(_INTRODUCTION), *_explanations(screen.wordings)]
    if screen.flips:
        blocks.append(Heading("What would change the answer"))
        blocks.append(Paragraph("Struck words are taken out, and boxed words are put in.", tone="quiet"))
    for flips in screen.flips:
        blocks += [*_model_heading(flips, models), *_flips(flips)]
    if screen.stress:
        blocks.append(Heading("Edits that should not matter"))
    for stress in screen.stress:
        blocks += [*_model_heading(stress, models), *_stress(stress)]
    if screen.similar:
        blocks += [Heading("Similar texts that the model learnt from"), Bullets([*map(_similar, screen.similar)])]
    subtitle = " and ".join(models)
    return render_page(
        "Why the model gave this answer", blocks, subtitle=f"{'Models' if models[1:] else 'Model'}: {subtitle}"
    )


def _explanations(wordings: Sequence[Sequence[View]]) -> list[Block]:
    """With pins, each model has its own list, since a change is told of one model."""
    everything = [explanation for wording in wordings for explanation in wording]
    styles = method_styles(explanation["method"] for explanation in everything)
    colours = colours_of(everything)
    captions = [*(f"Earlier wording {number}" for number in range(1, len(wordings))), "The latest wording"]
    blocks: list[Block] = []
    for explanations in zip(*wordings, strict=True):
        if len(wordings[-1]) > 1:
            blocks.append(Heading(explanations[0]["model"], 3))
        if len(explanations) == 1:
            blocks.append(SideBySide(explanations, styles, colours=colours, reasons=True))
        else:
            blocks.append(Wordings([[explanation] for explanation in explanations], styles, captions, colours))
    return blocks


def _model_heading(view: View, models: Sequence[str]) -> list[Block]:
    return [Heading(view["model"], 3)] if len(models) > 1 else []


def _flips(flips: View) -> list[Block]:
    blocks: list[Block] = [Paragraph(flips["summary"])]
    for offer in flips["offers"]:
        blocks.append(Difference(text_of(flips), [Edit(*edit) for edit in offer["edits"]], offer["sentence"]))
    return [*blocks, *(Paragraph(note, tone="quiet") for note in flips["notes"])]


def _stress(stress: View) -> list[Block]:
    rows = [
        (trial["condition"], trial["answer"], "changed" if trial["hasChanged"] else "") for trial in stress["trials"]
    ]
    return [Paragraph(stress["summary"]), Table(pd.DataFrame(rows, columns=["The same text", "Answer", ""]))]


def _similar(neighbour: View) -> str:
    label = f" (labelled {neighbour['label']})" if neighbour["label"] else ""
    return f'"{one_line(neighbour["excerpt"])}"{label}'
