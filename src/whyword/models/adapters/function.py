"""A function from a list of texts to their outputs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from whyword.arrays import Floats
from whyword.display.progress import count_rows
from whyword.errors import WhywordError, blame
from whyword.models.contract import Model
from whyword.models.outputs import Outputs, describe_text
from whyword.models.parsing import ParsedText, Row, parse_visible
from whyword.text.units import Splitter, Text

# Enough to hide a function's cost per call, and few enough for a network behind it to fit in memory.
BATCH_SIZE = 128


class FunctionModel(Model):
    def __init__(
        self,
        function: Callable[[list[Any]], Any],
        name: str,
        outputs: Outputs,
        classes: Sequence[str] | None,
        batch_size: int | None,
    ) -> None:
        super().__init__(name, outputs, classes)
        self.known_words: list[str] = []
        self._function = function
        self._batch_size = batch_size or BATCH_SIZE

    def vocabulary(self) -> list[str]:
        return self.known_words

    def _read(self, text: Text, units: str | Splitter, html_breaks: bool) -> ParsedText:
        return parse_visible(text, (), units, html_breaks)

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        return list(texts)

    def _run(self, rows: Sequence[Row]) -> Floats:
        # Texts of like length go together, so that a function that pads wastes little.
        order = np.argsort([len(row) for row in rows], kind="stable")
        batches = [
            self._call([rows[index] for index in order[start : start + self._batch_size]])
            for start in range(0, len(rows), self._batch_size)
        ]
        if len({batch.shape[1] for batch in batches}) > 1:
            raise WhywordError("The model's number of columns changed from one call to the next.")
        return np.vstack(batches)[np.argsort(order)]

    def _call(self, texts: list[Text]) -> Floats:
        others = f" and {len(texts) - 1:,} more" if len(texts) > 1 else ""
        with blame(f"On {describe_text(texts[0])}{others}, the model"):
            # A copy, since the function may change its argument.
            returned = self._function(list(texts))
        count_rows(len(texts))
        if hasattr(returned, "detach"):
            returned = returned.detach().cpu().double()
        return self.outputs.checked(returned, len(texts), texts)
