"""What is on screen, as one file for somebody who has neither whyword nor its terms. It asks no model."""

from collections.abc import Sequence

import pandas as pd

from whyword.display.blocks import Block, Bullets, Difference, Folded, Heading, Paragraph, Table
from whyword.display.colours import colours_of
from whyword.display.document import templates_with
from whyword.display.wordings import describe_change, text_of, word_edits
from whyword.errors import WhywordError
from whyword.explorer.answers import method_name
from whyword.explorer.messages import Screen, View
from whyword.text.edits import Edit
from whyword.text.units import segments


def saved_page(screen: Screen) -> str:
    """The last of `screen.wordings` is the typed text, and any before it are pinned."""
    if not screen.wordings or not all(screen.wordings):
        raise WhywordError("There is nothing to save yet. Type a text, and wait for its colours.")
    *pins, typed = screen.wordings
    models = [explanation["model"] for explanation in typed]
    explanations = [explanation for wording in reversed(screen.wordings) for explanation in wording]

    blocks: list[Block] = []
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
    blocks.append(_technical_notes(explanations, [*screen.flips, *screen.stress]))

    template = templates_with("whyword.explorer").get_template("saved.html")
    return template.render(
        title="Why the model gave this answer",
        subtitle=f"{'Models' if len(models) > 1 else 'Model'}: {' and '.join(models)}",
        typed=typed,
        pins=pins,
        colours=colours_of(explanations),
        blocks=blocks,
        describe_change=describe_change,
        difference=_difference,
    )


def _difference(before: View, after: View) -> list[Block]:
    """None between a single text and a pair."""
    old, new = text_of(before), text_of(after)
    return [Difference(old, word_edits(old, new), whole=True)] if len(segments(old)) == len(segments(new)) else []


def _model_heading(view: View, models: Sequence[str]) -> list[Block]:
    return [Heading(view["model"], 3)] if len(models) > 1 else []


def _flips(flips: View) -> list[Block]:
    blocks: list[Block] = [Paragraph(flips["summary"])]
    for offer in flips["offers"]:
        edits = [Edit(*edit) for edit in offer["edits"]]
        blocks.append(Difference(text_of(flips), edits, offer["sentence"], whole=True))
    return blocks


def _stress(stress: View) -> list[Block]:
    rows = [(trial["condition"], trial["answer"], "yes" if trial["hasChanged"] else "") for trial in stress["trials"]]
    return [Paragraph(stress["summary"]), Table(pd.DataFrame(rows, columns=["The same text", "Answer", "Changed"]))]


def _similar(neighbour: View) -> str:
    label = f" (labelled {neighbour['label']})" if neighbour["label"] else ""
    return f'"{neighbour["excerpt"]}"{label}'


def _technical_notes(explanations: Sequence[View], others: Sequence[View]) -> Block:
    """The methods and their caveats are for an engineer, so they are folded away."""
    methods = ", ".join(dict.fromkeys(map(method_name, explanations)))
    notes = dict.fromkeys(note for view in (*explanations, *others) for note in view["notes"])
    return Folded("Technical notes", [Bullets([f"Made by whyword, which weighed the words with: {methods}.", *notes])])
