"""Where words stand in the user's texts, and what the predictions do without them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from whyword.arrays import Floats, Ints
from whyword.display.progress import progress_bar
from whyword.models.contract import Model
from whyword.querying.orders import ranking
from whyword.querying.probe import Probe
from whyword.querying.settings import ProbeSettings
from whyword.text.units import Text, is_blank


class Usage:
    """The words that the model sees in the texts, ignoring case, and the predictions where they stand."""

    def __init__(self, model: Model, texts: Sequence[Text], progress: bool) -> None:
        self.model = model
        self.texts = [text for text in texts if not is_blank(text)]
        self.pairs = any(not isinstance(text, str) for text in self.texts)
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        # For each word, the sum of the outputs on the texts that hold it.
        totals: dict[str, Floats] = {}
        overall: Floats | float = 0.0
        with progress_bar("Reading texts", len(self.texts), shown=progress) as advance:
            for text in self.texts:
                outputs = model.predict([text])[0]
                overall = overall + outputs
                for key, word in {word.casefold(): word for word in model.read(text, "types").words}.items():
                    spellings[key][word] += 1
                    totals[key] = totals.get(key, 0) + outputs
                advance(1)
        # A word is scored as it is most often written, since a model may read case.
        self.spellings = [found.most_common(1)[0][0] for found in spellings.values()]
        self.words = [word.lower() for word in self.spellings]
        self.counts = np.array([found.total() for found in spellings.values()])
        # How far the predictions on a word's texts lie from the usual ones, summed over those texts.
        self.association = np.array(
            [
                abs(totals[key] - count * overall / len(self.texts)).max()
                for key, count in zip(totals, self.counts, strict=True)
            ]
        )


def choose_candidates(usage: Usage, lifts: Floats, count: int) -> Ints:
    """The words worth removing. The first two kinds find those that matter only in context."""
    kinds = (usage.counts.astype(np.float64), usage.association, usage.counts * lifts)
    return np.unique([ranking(merit)[:count] for merit in kinds])


def remove_everywhere(usage: Usage, chosen: Ints, progress: bool) -> tuple[Floats, Floats]:
    """For each chosen word, how many predictions change without it, and each class's summed loss."""
    model = usage.model
    place_of = {usage.spellings[word].casefold(): place for place, word in enumerate(chosen)}
    flipped, support = np.zeros(len(chosen)), np.zeros((len(chosen), len(model.classes)))
    with progress_bar("Removing words", len(usage.texts), shown=progress) as advance:
        for text in usage.texts:
            reading = model.read(text, "types")
            places = np.array([place_of.get(word.casefold(), -1) for word in reading.words], int)
            present = np.unique(places[places >= 0])
            if len(present):
                probe = Probe(model, reading, ProbeSettings(units="types"))
                whole, without = probe.prediction, probe.outputs(places != present[:, None])
                if model.outputs.multilabel:
                    flipped[present] += ((without > 0.5) != (whole > 0.5)).any(axis=1)
                else:
                    flipped[present] += without.argmax(axis=1) != probe.target
                support[present] += whole - without
            advance(1)
    return flipped, support
