"""The model's outputs on single words, which all texts of a run share."""

import time
from collections.abc import Sequence

from whyword.arrays import Floats
from whyword.models.contract import Model
from whyword.querying.querier import Querier
from whyword.text.units import Text

# The raw output on each one-word text.
WordTable = dict[Text, Floats]


def fill_word_table(table: WordTable, model: Model, texts: Sequence[Text]) -> dict[str, float]:
    """Add the texts that the table lacks, and say what that cost."""
    started = time.perf_counter()
    new_texts = [text for text in dict.fromkeys(texts) if text not in table]
    rows = model.alone(new_texts)
    querier = Querier(model)
    # A network rounds by its batch, so a word's value would depend on the text that first held it.
    batches = [rows] if model.path == "function" else [[row] for row in rows]
    outputs = [raw for batch in batches for raw in querier.outputs(batch)]
    table.update(zip(new_texts, outputs, strict=True))
    return {"table_queries": len(new_texts), "table_seconds": time.perf_counter() - started}
