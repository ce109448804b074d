"""`word_scores`: what the model says to each word alone, and how much its predictions lean on a word."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from whyword.arrays import Floats, Masks
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError, check_count, warn
from whyword.models.loading import load
from whyword.querying.cuts import describe_cuts, visible_part
from whyword.querying.querier import Querier
from whyword.text.cleaning import replace_surrogates
from whyword.text.inputs import as_texts
from whyword.text.units import Text
from whyword.words.usage import WordUsage, choose_candidates, remove_everywhere

# A word dominates if it flips this share of the predictions, and this many times as many as the next word.
_DOMINANT_SHARE = 0.02
_DOMINANT_RATIO = 3
# A margin of texts, so that one flip against none does not count.
_DOMINANT_MARGIN = 3


def word_scores(
    model: Any, texts: Iterable[Text] | None = None, *, candidates: int = 20, progress: bool = True
) -> pd.DataFrame:
    """Score each word by what the model says to it alone.

    Parameters
    ----------
    model
        Anything that `load` takes.
    texts
        The texts whose words are scored. Without them, the model's vocabulary is.
    candidates
        How many of the most frequent, the most telling and the strongest words are also removed from the texts.
    progress
        Whether to show progress.

    Returns
    -------
    pandas.DataFrame
        A row per word. `class` is the class that the word pushes toward, `score` that class's output on the word
        alone (WordsWorth), and `lift` how far this lies above the output on no text. With texts, `texts` counts those
        that hold the word, `flips` is the share of all decisions that change without a candidate, and `shortcut`
        marks a word whose flips dominate.

    Examples
    --------
    >>> import whyword
    >>> model = lambda texts: [0.9 if "great" in text else 0.2 for text in texts]
    >>> table = whyword.word_scores(model, ["a great lamp", "a lamp"], progress=False)
    >>> table.loc[0, "word"], float(table.loc[0, "flips"])
    ('great', 0.5)
    """
    check_count("candidates", candidates, 1)
    text_list = None if texts is None else as_texts(texts)
    model = load(model)
    model.check_unchanged()
    querier = Querier(model)
    usage = None if text_list is None else WordUsage(querier, text_list, progress)
    if usage is not None:
        cuts = describe_cuts(usage.texts, [visible_part(model, text) for text in usage.texts])
        for caveat in (*cuts, *querier.caveats(originals=len(usage.texts))):
            warn(caveat)
    words = model.vocabulary() if usage is None else usage.words
    if not words:
        raise WhywordError("This model does not list its words, and no text gives any. Pass texts (DATA).")

    scores, lifts = _score_alone(querier, words if usage is None else usage.spellings, usage, progress)
    classes = np.nan_to_num(lifts).argmax(axis=1)
    table = pd.DataFrame({"word": [replace_surrogates(word) for word in words]})
    flip_counts = np.zeros(len(words))
    if usage is not None:
        table["texts"] = usage.text_counts
    if usage is not None and not model.outputs.regression:
        chosen = choose_candidates(usage, abs(np.nan_to_num(lifts)).max(axis=1), candidates)
        flips, losses = remove_everywhere(querier, usage, chosen, progress)
        flip_counts[chosen] = flips
        # A word can do nothing alone and much in context. Then the context says which way it pushes.
        classes[chosen[flips > 0]] = losses[flips > 0].argmax(axis=1)
        table["flips"] = pd.Series(flips / len(usage.texts), chosen)
        table["shortcut"] = _dominates(flip_counts, len(usage.texts))
    for note in querier.failure_notes():
        warn(note)

    table.insert(1, "class", np.array(model.classes)[classes])
    table.insert(2, "score", scores[table.index, classes])
    table.insert(3, "lift", lifts[table.index, classes])
    # A word that was removed to no effect ranks no higher than one that was not tried.
    return table.iloc[np.lexsort((-table.lift, -flip_counts))].reset_index(drop=True)


def _score_alone(querier: Querier, words: list[str], usage: WordUsage | None, progress: bool) -> tuple[Floats, Floats]:
    """Compute each class's output on each word alone, and its rise over the output on an empty text."""
    model = querier.model
    texts: list[Text] = [*words, ""]
    if usage is not None and usage.has_pairs:
        texts = [(word, "") for word in (*words, "")]
    with progress_bar("Scoring words", len(texts), shown=progress) as advance:
        answers = querier.answer(texts, advance, encode=model.alone)
    outputs = model.outputs.values(answers.raw)
    scores, baseline = outputs[:-1], outputs[-1]
    if answers.failed[-1]:
        warn("The model fails on the empty text, so a word's lift is measured from the median word.")
        baseline = np.nanmedian(scores, axis=0)
    return scores, scores - baseline


def _dominates(flips: Floats, text_count: int) -> Masks:
    *_, runner_up, most = [0, *np.sort(flips)]
    needed = max(_DOMINANT_SHARE * text_count, _DOMINANT_RATIO * runner_up + _DOMINANT_MARGIN)
    return np.asarray((flips == most) & (most >= needed))


def shortcut_notes(table: pd.DataFrame, texts: int) -> list[str]:
    """Say what was tested and found. Removing single words cannot show that a model has no shortcut."""
    advice = "To look for spurious correlations, run `whyword audit`."
    if "flips" not in table:
        return [f"These are scores of words alone, which do not show what the model leans on in a text. {advice}"]
    removed = table.dropna(subset="flips")
    leader = next(removed.itertuples())
    result = f'The most predictions change without "{leader.word}": {leader.flips:.1%}.'
    if not leader.flips:
        result = "No prediction changed."
    elif leader.shortcut:
        result = f"Possible shortcut. {result} That is far more than for any other word tried."
    return [
        f"{len(removed):,} of {len(table):,} words were removed, one at a time, from {texts:,} texts. {result}",
        f"A model may lean on a word that flips nothing, if another word says the same. {advice}",
    ]
