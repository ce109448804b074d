"""The pages of single explanations and of a model's words."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from whyword.display.blocks import Block, Bullets, Columns, Difference, Heading, Paragraph, SideBySide, Table
from whyword.display.colours import colours_of
from whyword.display.document import render_fragment, render_page
from whyword.display.palette import MethodStyle
from whyword.display.wording import name_models, plural
from whyword.display.wordings import Wordings, group_wordings, text_of
from whyword.text.edits import Edit
from whyword.text.units import Text

# `Explanation.to_dict()` of one text, by one method or several.
Group = Sequence[Mapping[str, Any]]

_EXPLANATIONS_INTRODUCTION = (
    "A method, named beside each text, scores how much each word matters to the model. The word takes the colour of "
    "the class that it speaks for. With the method's name stand the class explained, the model's probability for it, "
    "and the queries: how many versions of the text the model was asked about."
)
# A longer table is cut, and its caption says so.
_MAX_WORDS_PER_CLASS = 50
_FLIPS_ORDER_NOTE = (
    "Those that change the most predictions come first. They stand under the class that they help within texts, "
    "which can differ from what they do alone."
)
_COLUMN_HELP = {
    "score": "Score: the model's probability for the class when it reads only this word.",
    "lift": "Lift: how far that lies above its probability for an empty text.",
    "texts": "Texts: how many hold the word.",
    "shortcut": "Shortcut: the word flips far more predictions than any other that was tried.",
    "flips": "Flips: the share of all predictions that change without the word. A dash: not measured.",
}


def comparison_fragment(groups: Sequence[Group], styles: Mapping[str, MethodStyle]) -> str:
    """For a notebook. Each later text is shown as a wording of the first."""
    block = Wordings(groups, styles) if len(groups) > 1 else SideBySide(groups[0], styles, reasons=True)
    models = _name_models(groups)
    return render_fragment([block, Paragraph(models, tone="quiet")] if models else [block])


def explanations_page(groups: Sequence[Group], styles: Mapping[str, MethodStyle]) -> str:
    """A text that rewords an earlier one stands under it, with its edits."""
    colours = colours_of([explanation for group in groups for explanation in group])
    blocks: list[Block] = []
    for family in group_wordings([text_of(group[0]) for group in groups]):
        first, *later = (index + 1 for index in family)
        if later:
            captions = [f"Text {first}", *(f"Text {number}, as an edit of text {first}" for number in later)]
            blocks.append(Wordings([groups[index] for index in family], styles, captions, colours))
        else:
            caption = f"Text {first}" if len(groups) > 1 else ""
            blocks.append(SideBySide(groups[family[0]], styles, caption, colours, reasons=True))
    blocks = [Paragraph(_EXPLANATIONS_INTRODUCTION), *blocks]
    subtitle = _subtitle(plural(len(groups), "text"), _name_models(groups))
    return render_page("Which words drove the decision", blocks, subtitle=subtitle)


def _name_models(groups: Sequence[Group]) -> str:
    names = dict.fromkeys(explanation.get("model", "") for group in groups for explanation in group)
    return name_models(*names)


def _subtitle(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def counterfactuals_page(counterfactuals: Sequence[tuple[str, Text, Sequence[Edit]]]) -> str:
    """Each counterfactual comes as a sentence that describes it, the original text and the edits."""
    introduction = (
        "This page shows the smallest edit that was found to change the model's decision on each text. "
        "Struck words are taken out, and boxed words are put in."
    )
    blocks: list[Block] = [Paragraph(introduction)]
    for sentence, text, edits in counterfactuals:
        blocks += [Heading(sentence, 3), Difference(text, edits, whole=True)]
    return render_page("What would have changed the decision", blocks, subtitle=plural(len(counterfactuals), "text"))


def words_page(frame: pd.DataFrame, notes: Sequence[str]) -> str:
    """A table per class, of the first rows that `word_scores` gives for it."""
    frame = _spell_out_shortcuts(frame)
    order_note = _FLIPS_ORDER_NOTE if "flips" in frame else "The strongest come first."
    blocks: list[Block] = [
        Paragraph(f"This page lists the words that push the model toward each class. {order_note}"),
        Bullets([line for column, line in _COLUMN_HELP.items() if column in frame]),
        *(Paragraph(note, tone="quiet") for note in notes),
        Columns([_class_table(str(name), words) for name, words in frame.groupby("class")]),
    ]
    return render_page("The words that move the model", blocks, subtitle=plural(len(frame), "word"))


def _spell_out_shortcuts(frame: pd.DataFrame) -> pd.DataFrame:
    """A shortcut reads "yes" and the rest stay blank. Without any, the column goes."""
    if "shortcut" not in frame:
        return frame
    if not frame.shortcut.any():
        return frame.drop(columns="shortcut")
    return frame.assign(shortcut=frame.shortcut.map({True: "yes", False: ""}))


def _class_table(class_name: str, words: pd.DataFrame) -> Table:
    caption = f"Toward {class_name}"
    if len(words) > _MAX_WORDS_PER_CLASS:
        caption += f" · the first {_MAX_WORDS_PER_CLASS} of {len(words):,}"
    frame = words.head(_MAX_WORDS_PER_CLASS).drop(columns="class").rename(columns=str.capitalize)
    return Table(frame, caption, bars="Lift" if "lift" in words else "Score", percent=["Flips"])
