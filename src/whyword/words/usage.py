"""Where words stand in the user's texts, and what the predictions do without them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from whyword.arrays import Floats, Ints
from whyword.display.progress import progress_bar
from whyword.querying.orders import ranking
from whyword.querying.querier import Querier
from whyword.text.units import Text, is_blank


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
