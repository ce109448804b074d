"""`word_scores`: what the model says to each word alone, and how much its predictions lean on a word."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from whyword.arrays import Floats
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError, check_count
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.text.cleaning import encodable
from whyword.text.inputs import as_texts
from whyword.text.units import Text
from whyword.words.usage import Usage, choose_candidates, remove_everywhere

_CHUNK = 1024
# A word dominates if it flips this share of predictions and this many times the next word's, by a margin of texts.
_DOMINANT_SHARE, _DOMINANT_RATIO, _DOMINANT_MARGIN = 0.02, 3, 3


def word_scores(
    model: Any, texts: Iterable[Text] | None = None, *, candidates: int = 20, progress: bool = True
) -> pd.DataFrame:
    """A row per word of the texts or, without texts, of the model's vocabulary.

    `class` is the class that the word pushes toward, `score` that class's output on the word alone
    (WordsWorth), and `lift` how far this lies above the output on no text. With texts, `texts` counts those
    that hold the word, and `flips` is the share of all predictions that change without it. `flips` is
    measured for the `candidates` most frequent, most telling and strongest words each. `shortcut` marks
    a word whose flips dominate.
    """
    check_count("candidates", candidates, 1)
    listed = None if texts is None else as_texts(texts)
    model = load(model)
    usage = None if listed is None else Usage(model, listed, progress)
    words = model.vocabulary() if usage is None else usage.words
    if not words:
        raise WhywordError("This model does not list its words, and no text gives any. Pass texts (DATA).")
    if usage and usage.pairs:
        spelled: list[Text] = [(word, "") for word in (*usage.spellings, "")]
    else:
        spelled = [*(usage.spellings if usage else words), ""]
    outputs = _alone(model, spelled, progress)
    alone, lifts = outputs[:-1], outputs[:-1] - outputs[-1]
    columns = lifts.argmax(axis=1)
    extra: dict[str, Any] = {}
    if usage:
        extra["texts"] = usage.counts
    if usage and not model.outputs.regression:
        chosen = choose_candidates(usage, abs(lifts).max(axis=1), candidates)
        flipped, support = remove_everywhere(usage, chosen, progress)
        # A word can do nothing alone and much in context. Then the context says which way it pushes.
        columns[chosen[flipped > 0]] = support[flipped > 0].argmax(axis=1)
        extra["flips"] = np.full(len(words), np.nan)
        extra["flips"][chosen] = flipped / len(usage.texts)
        extra["shortcut"] = np.isin(np.arange(len(words)), chosen[_dominant(flipped, len(usage.texts))])
    own = np.arange(len(words)), columns
    named = {"word": [encodable(word) for word in words], "class": np.array(model.classes)[columns]}
    table = pd.DataFrame({**named, "score": alone[own], "lift": lifts[own], **extra})
    order = ["flips", "lift"] if "flips" in extra else ["lift"]
    return table.sort_values(order, ascending=False, kind="stable", ignore_index=True)


def _alone(model: Model, texts: list[Text], progress: bool) -> Floats:
    chunks = []
    with progress_bar("Scoring words", len(texts), shown=progress) as advance:
        for start in range(0, len(texts), _CHUNK):
            chunks.append(model.run(model.alone(texts[start : start + _CHUNK])))
            advance(len(chunks[-1]))
    return model.outputs.values(np.vstack(chunks))


def _dominant(flipped: Floats, texts: int) -> Any:
    *_, second, first = 0, *np.sort(flipped)
    return (flipped == first) & (first >= max(_DOMINANT_SHARE * texts, _DOMINANT_RATIO * second + _DOMINANT_MARGIN))


def shortcut_notes(table: pd.DataFrame, texts: int) -> list[str]:
    """What was tested and found. Removing single words cannot clear a model, so this never does."""
    further = "To look for shortcuts, run `whyword audit`. It also inserts words, and tests phrases and shapes."
    if "flips" not in table:
        return [f"These are scores of words alone, which do not show what the model leans on in a text. {further}"]
    tried = table.dropna(subset="flips")
    first = next(tried.itertuples())
    found = f'The most predictions change without "{first.word}": {first.flips:.1%}.'
    if first.shortcut:
        found = f"Possible shortcut. {found} That is far more than for any other word tried."
    return [
        f"{len(tried):,} of {len(table):,} words were removed, one at a time, from {texts:,} texts. "
        + (found if first.flips else "No prediction changed."),
        f"A model may lean on a word that flips nothing, if a second cue stands in for it. {further}",
    ]
