"""The pages of single explanations and of a model's words."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from whyword.display.blocks import Bullets, Paragraph, Row, SideBySide, Table
from whyword.display.document import document
from whyword.display.palette import Look
from whyword.display.wording import counted

_MOST_WORDS = 50
_WORD_COLUMNS = {
    "score": "Score: the output for the class on the word alone.",
    "lift": "Lift: how far that lies above the output on no text.",
    "texts": "Texts: how many hold the word.",
    "flips": "Flips: the share of all predictions that change without the word. A dash: not measured.",
}


def explanations_page(groups: Sequence[Sequence[Mapping[str, Any]]], looks: Mapping[str, Look]) -> str:
    """Each group holds `Explanation.to_dict()` of one text, by one method or several."""
    blocks = [
        SideBySide(group, looks, f"Text {place}" if len(groups) > 1 else "")
        for place, group in enumerate(groups, start=1)
    ]
    return document("Which words drove the decision", blocks, subtitle=counted(len(groups), "text"))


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
    readings = " ".join(line for column, line in _WORD_COLUMNS.items() if column in frame)
    blocks = (Bullets(notes), Paragraph(readings, tone="quiet"), Row(tables))
    return document("The words that move the model", blocks, subtitle=counted(len(frame), "word"))
