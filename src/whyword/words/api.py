"""`word_scores` and `position_scores`: what the model says to each word alone, and how much it leans on a word."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from whyword.arrays import Floats, Ints, Masks
from whyword.display.progress import progress_bar
from whyword.errors import WhywordError, check_count, warn
from whyword.models.loading import load
from whyword.querying.cuts import describe_cuts, visible_part
from whyword.querying.orders import ranking
from whyword.querying.querier import Querier
from whyword.text.inputs import as_texts
from whyword.text.units import Text, is_blank, replace_surrogates

# A word dominates if it flips this share of the predictions, and this many times as many as the next word.
_DOMINANT_SHARE = 0.02
_DOMINANT_RATIO = 3
# A margin of texts, so that one flip against none does not count.
_DOMINANT_MARGIN = 3
# 400 MB of float64.
MAX_CELLS = 50_000_000
# The matrix is filled in parts of this size, so that the network's activations stay small.
_CELLS_AT_ONCE = 200_000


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


class WordUsage:
    """The words that the model sees in the texts, ignoring case, and the predictions where they stand."""

    def __init__(self, querier: Querier, texts: Sequence[Text], progress: bool) -> None:
        model = querier.model
        texts = [text for text in texts if not is_blank(text)]
        with progress_bar("Reading texts", len(texts), shown=progress) as advance:
            answers = querier.answer(texts, advance)
        self.texts = [text for text, failed in zip(texts, answers.failed, strict=True) if not failed]
        self.has_pairs = any(not isinstance(text, str) for text in self.texts)

        outputs = model.outputs.values(answers.raw[~answers.failed]) if self.texts else np.empty((0, 1))
        deviations = outputs - outputs.sum(axis=0) / max(len(outputs), 1)
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        summed_deviations: dict[str, Floats] = {}
        for text, deviation in zip(self.texts, deviations, strict=True):
            distinct_words = {word.casefold(): word for word in model.read(text, "types").words}
            for key, word in distinct_words.items():
                spellings[key][word] += 1
                summed_deviations[key] = summed_deviations.get(key, 0) + deviation

        # A word is scored as it is most often written, since a model may read case.
        self.spellings = [counts.most_common(1)[0][0] for counts in spellings.values()]
        self.words = [word.lower() for word in self.spellings]
        self.text_counts = np.array([counts.total() for counts in spellings.values()])
        # How far the predictions on a word's texts lie from the usual ones, summed over those texts.
        self.association = np.array([abs(total).max() for total in summed_deviations.values()])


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


def choose_candidates(usage: WordUsage, lifts: Floats, count: int) -> Ints:
    """Pick the words worth removing. Frequency and association find those that matter only in context."""
    merits = (usage.text_counts.astype(np.float64), usage.association, usage.text_counts * lifts)
    return np.unique([ranking(merit)[:count] for merit in merits])


def remove_everywhere(querier: Querier, usage: WordUsage, candidates: Ints, progress: bool) -> tuple[Floats, Floats]:
    """For each candidate, how many decisions change when it is deleted from the texts, and each class's summed loss."""
    model = querier.model
    index_of = {usage.spellings[word].casefold(): index for index, word in enumerate(candidates)}
    flips = np.zeros(len(candidates))
    losses = np.zeros((len(candidates), len(model.classes)))
    with progress_bar("Removing words", len(usage.texts), shown=progress) as advance:
        for text in usage.texts:
            parsed = model.read(text, "types")
            candidate_of_unit = np.array([index_of.get(word.casefold(), -1) for word in parsed.words], int)
            present = np.unique(candidate_of_unit[candidate_of_unit >= 0])
            if len(present):
                whole = querier.answer([text])
                without = querier.answer(parsed.deleter(candidate_of_unit != present[:, None]))
                answered = ~without.failed
                flips[present[answered]] += (without.decided[answered] != whole.decided).any(axis=1)
                drops = model.outputs.values(whole.raw) - model.outputs.values(without.raw)
                losses[present[answered]] += drops[answered]
            advance(1)
    return flips, losses


def position_scores(
    model: Any, *, words: Iterable[str] | None = None, target: str | int | None = None, progress: bool = True
) -> pd.DataFrame:
    """Score each word alone at each position of an otherwise empty text.

    Parameters
    ----------
    model
        A model of fixed length: the BiLSTM or the CNN that `train` writes.
    words
        The words to score. By default, the model's vocabulary.
    target
        A class, by name or index. By default, the last.
    progress
        Whether to show progress.

    Returns
    -------
    pandas.DataFrame
        The target's probability, with a row per word and a column per position.

    Examples
    --------
    >>> import tempfile, whyword
    >>> texts = [f"{word} lamp {number}" for number in range(10) for word in ("bad", "good")]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model = whyword.train("cnn", texts, [0, 1] * 10, out=f"{folder}/cnn", length=8, epochs=1, progress=False)
    ...     whyword.position_scores(model, words=["good", "bad"], progress=False).shape
    (2, 8)
    """
    model = load(model)
    if not model.fixed_length:
        raise WhywordError("Only a model of fixed length (the BiLSTM or the CNN) has a position matrix.")
    column = len(model.classes) - 1 if target is None else model.column(target)
    if words is None:
        words = model.vocabulary()
    words = [words] if isinstance(words, str) else list(words)
    check_count("The matrix's size (words × positions)", len(words) * model.fixed_length, 1, MAX_CELLS)
    matrix = np.empty((len(words), model.fixed_length))
    step = _CELLS_AT_ONCE // model.fixed_length
    with progress_bar("Scoring words", len(words), shown=progress) as advance:
        for start in range(0, len(words), step):
            raw = model.at_every_position(words[start : start + step])
            outputs = model.outputs.values(raw.reshape(-1, raw.shape[-1]))
            matrix[start : start + step] = outputs[:, column].reshape(len(raw), -1)
            advance(len(raw))
    return pd.DataFrame(matrix, pd.Index(words, name="word"), copy=False)


def summarise_positions(matrix: pd.DataFrame) -> pd.DataFrame:
    """Each word's mean and standard deviation over the positions, highest mean first."""
    table = pd.DataFrame({"mean": matrix.mean(axis=1), "std": matrix.std(axis=1, ddof=0)})
    return table.sort_values("mean", ascending=False, kind="stable").reset_index()


def extreme_words(table: pd.DataFrame, count: int) -> dict[str, pd.DataFrame]:
    """Pick the rows of `summarise_positions` with the highest and lowest mean and deviation, each under a title."""
    return {
        "Highest": table.nlargest(count, "mean"),
        "Lowest": table.nsmallest(count, "mean"),
        "Most stable": table.nsmallest(count, "std"),
        "Least stable": table.nlargest(count, "std"),
    }
