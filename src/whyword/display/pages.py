"""The pages of single explanations and of a model's words."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from whyword.display.blocks import Block, Bullets, Columns, Difference, Heading, Paragraph, SideBySide, Table
from whyword.display.colours import colours_of
from whyword.display.document import render_page
from whyword.display.palette import MethodStyle
from whyword.display.wording import plural
from whyword.text.edits import Edit
from whyword.text.units import Text

_MOST_WORDS = 50
_BY_FLIPS = (
    "Those that change the most predictions come first. They stand under the class that they help within texts, "
    "which can differ from what they do alone."
)
_WORD_COLUMNS = {
    "score": "Score: the model's probability for the class when it reads only this word.",
    "lift": "Lift: how far that lies above its probability for an empty text.",
    "texts": "Texts: how many hold the word.",
    "shortcut": "Shortcut: the word flips far more predictions than any other that was tried.",
    "flips": "Flips: the share of all predictions that change without the word. A dash: not measured.",
}


def explanations_page(groups: Sequence[Sequence[Mapping[str, Any]]], looks: Mapping[str, MethodStyle]) -> str:
    """Each group holds `Explanation.to_dict()` of one text, by one method or several."""
    colours = colours_of([explanation for group in groups for explanation in group])
    opening = (
        "This page shows which words drove the model's decision. A method scores each word, and the word takes the "
        "colour of the class that it speaks for. Beside the method stand the class explained, the model's "
        "probability for it, and the queries: how many texts the method sent to the model."
    )
    blocks: list[Block] = [Paragraph(opening)]
    for place, group in enumerate(groups, start=1):
        blocks.append(SideBySide(group, looks, f"Text {place}" if len(groups) > 1 else "", colours))
    return render_page("Which words drove the decision", blocks, subtitle=plural(len(groups), "text"))


def counterfactuals_page(found: Sequence[tuple[str, Text, Sequence[Edit]]]) -> str:
    """Each has its sentence, its text and its edits."""
    opening = (
        "This page shows the smallest edit that was found to change the model's decision on each text. "
        "Struck words are taken out, and boxed words are put in."
    )
    blocks: list[Block] = [Paragraph(opening)]
    for sentence, text, edits in found:
        blocks += [Heading(sentence, 3), Difference(text, edits, whole=True)]
    return render_page("What would have changed the decision", blocks, subtitle=plural(len(found), "text"))


def words_page(frame: pd.DataFrame, notes: Sequence[str]) -> str:
    """A table per class, of the first rows that `word_scores` gives for it."""
    if "shortcut" in frame:
        marked = frame.shortcut.map({True: "yes", False: ""})
        frame = frame.assign(shortcut=marked) if frame.shortcut.any() else frame.drop(columns="shortcut")
    tables = [
        Table(
            words.head(_MOST_WORDS).drop(columns="class").rename(columns=str.capitalize),
            f"Toward {name}" + f" · the first {_MOST_WORDS} of {len(words):,}" * (len(words) > _MOST_WORDS),
            bars="Lift" if "lift" in frame else "Score",
            percent=["Flips"],
        )
        for name, words in frame.groupby("class")
    ]
    first = _BY_FLIPS if "flips" in frame else "The strongest come first."
    opening = Paragraph(f"This page lists the words that push the model toward each class. {first}")
    readings = Bullets([line for column, line in _WORD_COLUMNS.items() if column in frame])
    blocks: list[Block] = [opening, readings, *(Paragraph(note, tone="quiet") for note in notes), Columns(tables)]
    return render_page("The words that move the model", blocks, subtitle=plural(len(frame), "word"))
