import time
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from whyword.explainers.contract import Scores
from whyword.probe.front import Probe
from whyword.text.units import Text, from_segments, segments


@dataclass(frozen=True, kw_only=True)
class WordsWorth:
    """Score each word by the output on that word alone, minus the output on nothing.

    A run keeps these outputs in one table, whose cost `details` gives apart from the text's. With
    `positional`, which needs a model of fixed length, the word stands alone at its own position instead.
    """

    positional: bool = False
    name: str = "wordsworth"

    def __call__(self, probe: Probe, rng: Generator) -> Scores:
        return _in_place(probe) if self.positional else _from_table(probe)


def _from_table(probe: Probe) -> Scores:
    model, table = probe._model, probe._table
    texts = [_alone(probe, word, unit[0].segment) for word, unit in zip(probe.words, probe.spans, strict=True)]
    texts.append(_alone(probe, "", 0))
    if table is None:
        outputs = probe._scaled(probe._direct(model.alone(texts)))
        return Scores(outputs[:-1] - outputs[-1])
    started = time.perf_counter()
    new = [text for text in dict.fromkeys(texts) if text not in table]
    rows = model.alone(new)
    # A network rounds by its batch, so a word's value would depend on the text that first held it.
    batches = [rows] if model.path == "function" else [[row] for row in rows]
    table.update(zip(new, (raw for batch in batches for raw in model.run(batch)), strict=True))
    cost = {"table_queries": len(new), "table_seconds": time.perf_counter() - started}
    outputs = probe._scaled(np.array([table[text] for text in texts]))
    return Scores(outputs[:-1] - outputs[-1], details=cost)


def _alone(probe: Probe, word: str, segment: int) -> Text:
    return from_segments([word if at == segment else "" for at in range(len(segments(probe.text)))])


def _in_place(probe: Probe) -> Scores:
    only_each = np.eye(len(probe) + 1, len(probe), dtype=bool)
    outputs = probe._scaled(probe._direct(probe._model.rows(probe._reading, only_each, "pad")))
    return Scores(outputs[:-1] - outputs[-1])
