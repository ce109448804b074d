"""The pages of single explanations, of counterfactuals and of a model's words."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from whyword.display.answers import describe_change, text_of, word_edits
from whyword.display.blocks import Block, Bullets, Difference, Heading, Paragraph, SideBySide, Table
from whyword.display.colours import colours_of
from whyword.display.document import render_fragment, render_page
from whyword.display.palette import MethodStyle
from whyword.display.reasons import list_training_texts
from whyword.display.word_lists import flipping_words, strongest_words
from whyword.display.wording import name_models, plural
from whyword.text.units import segments

# `Explanation.to_dict()` of one text, by one method or several.
Group = Sequence[Mapping[str, Any]]

_EXPLANATIONS_KEY = (
    "A method, named beside each text, scores how much each word matters to the model. The word takes the colour of "
    "the class that it speaks for. With the method's name stand the class explained, the model's probability for it, "
    "and the queries: how many versions of the text the model was asked about."
)
_MAX_LISTED_WORDS = 50
_COLUMN_HELP = {
    "flips": "Flips: the share of all predictions that change when the word is taken out of every text.",
    "class": "Class: the class whose output the word moves.",
    "texts": "Texts: how many contain the word.",
    "lift": "Lift, drawn as the bar: how much higher or lower the model's answer is for the word than for no text.",
    "score": "Score: that answer, which is the class's probability or a regression's value.",
}


def comparison_fragment(groups: Sequence[Group], styles: Mapping[str, MethodStyle]) -> str:
    """Render explanations for a notebook. Each later text is shown as a wording of the first."""
    blocks: list[Block] = []
    for explained in _explained_texts(groups, styles, "Wording"):
        before, after = groups[0][0], explained.explanations[0]
        original, edited = text_of(before), text_of(after)
        # A pair and a single text have no edits between them.
        if original != edited and len(segments(original)) == len(segments(edited)):
            blocks.append(Paragraph(describe_change(before, after)))
            blocks.append(Difference(original, word_edits(original, edited), whole=True))
        blocks.append(explained)
    models = _name_models(groups)
    return render_fragment([*blocks, Paragraph(models, tone="quiet")] if models else blocks)


def explanations_page(groups: Sequence[Group], styles: Mapping[str, MethodStyle]) -> str:
    """Render a page with the explanations of each text."""
    blocks: list[Block] = []
    for explained in _explained_texts(groups, styles, "Text"):
        blocks.append(explained)
        if "training" in explained.explanations[0]:
            title, rows = list_training_texts(explained.explanations[0])
            blocks.append(Table(pd.DataFrame(rows), title) if rows else Paragraph(title, tone="quiet"))
    blocks.append(Paragraph(_EXPLANATIONS_KEY, tone="quiet"))
    subtitle = _join_facts(plural(len(groups), "text"), _name_models(groups))
    return render_page("Which words drove the decision", blocks, subtitle=subtitle)


def _explained_texts(groups: Sequence[Group], styles: Mapping[str, MethodStyle], noun: str) -> list[SideBySide]:
    """Make a numbered block for each text. A class has the same colour in all of them."""
    colours = colours_of([explanation for group in groups for explanation in group])
    return [
        SideBySide(group, styles, f"{noun} {number}" if len(groups) > 1 else "", colours, reasons=True)
        for number, group in enumerate(groups, start=1)
    ]


def _name_models(groups: Sequence[Group]) -> str:
    return name_models(*dict.fromkeys(explanation.get("model", "") for group in groups for explanation in group))


def _join_facts(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def counterfactuals_page(counterfactuals: Sequence[Sequence[Block]], model_name: str = "") -> str:
    """Render a page of counterfactuals, each of which is given as the blocks that show it."""
    introduction = (
        "For each text, this page shows the smallest edit that was found to change the model's decision, or else the "
        "nearest try. Struck words are taken out, and boxed words are put in."
    )
    blocks: list[Block] = [Paragraph(introduction)]
    for number, counterfactual in enumerate(counterfactuals, start=1):
        if len(counterfactuals) > 1:
            blocks.append(Heading(f"Text {number}", 3))
        blocks += counterfactual
    subtitle = _join_facts(plural(len(counterfactuals), "text"), name_models(model_name))
    return render_page("What would have changed the decision", blocks, subtitle=subtitle)


def words_page(scores: pd.DataFrame, notes: Sequence[str], model_name: str = "") -> str:
    """Render the table of `word_scores`: the words that change predictions, and the strongest for each class."""
    blocks: list[Block] = [Paragraph(note) for note in notes]
    if "flips" in scores and len(flipping := flipping_words(scores)):
        blocks += [Heading("Words that change predictions"), *_word_table(flipping.head(_MAX_LISTED_WORDS), "Flips")]
    blocks.append(Heading("The strongest words alone"))
    if lists := strongest_words(scores):
        # The lists form one table, so that all bars are on one scale.
        words = pd.concat(words.head(_MAX_LISTED_WORDS) for words in lists.values()).join(scores["class"])
        introduction = f"The model was given each word by itself. Up to {_MAX_LISTED_WORDS} are listed for each class."
        blocks += [Paragraph(introduction), *_word_table(words, "Lift")]
    else:
        blocks.append(Paragraph("No word moves the model by itself."))
    subtitle = _join_facts(plural(len(scores), "word"), name_models(model_name))
    return render_page("The words that move the model", blocks, subtitle=subtitle)


def _word_table(words: pd.DataFrame, bars: str) -> list[Block]:
    key = Bullets([_COLUMN_HELP[column] for column in words.columns if column in _COLUMN_HELP])
    return [key, Table(words.rename(columns=str.capitalize), bars=bars, percent=["Flips"])]
