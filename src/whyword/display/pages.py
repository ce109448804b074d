"""The pages of single explanations and of a model's words."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from whyword.display.blocks import Block, Bullets, Paragraph, Row, SideBySide, Table
from whyword.display.document import document
from whyword.display.wording import counted

_WORD_COLUMNS = {
    "score": "Score: the output for the class on the word alone.",
    "lift": "Lift: how far that lies above the output on no text.",
    "texts": "Texts: how many hold the word.",
    "flips": "Flips: the share of all predictions that change without the word. A dash: not measured.",
}


def explanations_page(groups: Sequence[Sequence[Mapping[str, Any]]]) -> str:
    """Each group holds `Explanation.to_dict()` of one text, by one method or several."""
    blocks = [
        SideBySide(group, f"Text {place}" if len(groups) > 1 else "")
        for place, group in enumerate(groups, start=1)
    ]
    return document("Which words drove the decision", blocks, subtitle=counted(len(groups), "text"))


def words_page(frame: pd.DataFrame, notes: Sequence[str]) -> str:
    """A table per class, in the frame's order. Its columns: word, class, score, and maybe texts, flips, shortcut."""
    if "shortcut" in frame:
        frame = frame.assign(shortcut=frame.shortcut.map({True: "shortcut", False: ""}))
    tables = [
        Table(
            words.drop(columns="class").rename(columns=str.capitalize),
            str(name),
            bars="Score",
            percent=["Flips"],
        )
        for name, words in frame.groupby("class", sort=False)
    ]
    readings = [line for column, line in _WORD_COLUMNS.items() if column in frame]
    blocks: list[Block] = [
        Bullets([*notes, *readings]),
        Row(tables) if tables else Paragraph("No word to show."),
    ]
    return document("The words that move the model", blocks)
