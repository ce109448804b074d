"""The pages of single explanations, of counterfactuals and of a model's words."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from whyword.display.blocks import Block, Bullets, Columns, Heading, Paragraph, SideBySide, Table
from whyword.display.colours import colours_of
from whyword.display.document import render_fragment, render_page
from whyword.display.palette import MethodStyle
from whyword.display.word_lists import flipping_words, strongest_words
from whyword.display.wording import name_models, plural
from whyword.display.wordings import Wordings, group_wordings, text_of

# `Explanation.to_dict()` of one text, by one method or several.
Group = Sequence[Mapping[str, Any]]

_EXPLANATIONS_INTRODUCTION = (
    "A method, named beside each text, scores how much each word matters to the model. The word takes the colour of "
    "the class that it speaks for. With the method's name stand the class explained, the model's probability for it, "
    "and the queries: how many versions of the text the model was asked about."
)
# A longer table is cut, and its caption says so.
_MAX_LISTED_WORDS = 50
_COLUMN_HELP = {
    "flips": "Flips: the share of all predictions that change when the word is taken out of every text.",
    "toward": "Toward: the class that the word helps in these texts.",
    "texts": "Texts: how many hold the word.",
    "shortcut": "Shortcut: the word flips far more predictions than any other that was tried.",
    "lift": "Lift, drawn as the bar: how much higher the model's answer is for the word than for an empty text.",
    "score": "Score: that answer, which is the class's probability or a regression's value.",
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
    subtitle = _join_facts(plural(len(groups), "text"), _name_models(groups))
    return render_page("Which words drove the decision", blocks, subtitle=subtitle)


def _name_models(groups: Sequence[Group]) -> str:
    names = dict.fromkeys(explanation.get("model", "") for group in groups for explanation in group)
    return name_models(*names)


def _join_facts(*parts: str) -> str:
    return " · ".join(filter(None, parts))


def counterfactuals_page(counterfactuals: Sequence[Sequence[Block]], model_name: str = "") -> str:
    """Each counterfactual comes as the blocks that show it."""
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
    """From the table of `word_scores`: the words that change predictions, and the strongest for each class."""
    blocks: list[Block] = [Paragraph(note) for note in notes]
    if "flips" in scores:
        blocks = [Heading("Words that change predictions"), *blocks, *_flips_section(scores)]
    blocks += [Heading("The strongest words alone"), *_strength_section(scores)]
    subtitle = _join_facts(plural(len(scores), "word"), name_models(model_name))
    return render_page("The words that move the model", blocks, subtitle=subtitle)


def _flips_section(scores: pd.DataFrame) -> list[Block]:
    words = flipping_words(scores)
    if words.empty:
        return []
    if words.shortcut.any():
        words = words.assign(shortcut=words.shortcut.map({True: "possibly", False: ""}))
    else:
        words = words.drop(columns="shortcut")
    words = words.rename(columns={"class": "toward"})
    return [_explain_columns(words), Columns([_word_table("", words, bars="Flips")])]


def _strength_section(scores: pd.DataFrame) -> list[Block]:
    lists = strongest_words(scores)
    if not lists:
        return [Paragraph("No word moves the model by itself.")]
    return [
        Paragraph("The model was given each word as a text by itself. Words that do next to nothing are left out."),
        _explain_columns(next(iter(lists.values()))),
        Columns([_word_table(title, words, bars="Lift") for title, words in lists.items()]),
    ]


def _explain_columns(words: pd.DataFrame) -> Bullets:
    return Bullets([_COLUMN_HELP[column] for column in words.columns if column in _COLUMN_HELP])


def _word_table(title: str, words: pd.DataFrame, bars: str) -> Table:
    cut = f"the first {_MAX_LISTED_WORDS} of {len(words):,}" if len(words) > _MAX_LISTED_WORDS else ""
    frame = words.head(_MAX_LISTED_WORDS).rename(columns=str.capitalize)
    return Table(frame, _join_facts(title, cut), bars=bars, percent=["Flips"])
