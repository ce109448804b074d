"""A function from a list of texts to their outputs."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from whyword.arrays import Floats
from whyword.display.progress import count_rows
from whyword.errors import LimitError, TextError, WhywordError, blame, warn
from whyword.models.adapters.returned import read_returned
from whyword.models.contract import Model
from whyword.models.outputs import Outputs, describe_text
from whyword.models.parsing import ParsedText, Row, parse_visible
from whyword.text.units import Span, Splitter, Text, from_segments, is_blank, segments

# Enough to hide a function's cost per call, and few enough for a network behind it to fit in memory.
BATCH_SIZE = 128
# What a model that cannot answer an empty text gets instead: the shortest text that means nothing.
_STAND_IN = "."


class FunctionModel(Model):
    """A model that is called with a list of texts. If the source cuts long texts, its adapter sets `find_unseen`."""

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
        self.find_unseen: Callable[[Text], Sequence[Span]] | None = None
        self.function = function
        # A cache sets this, so that an error message in an answer's place is not kept.
        self.on_unusable_answers: Callable[[list[Text]], None] = lambda texts: None
        self._batch_size = batch_size or BATCH_SIZE
        self._expected_labels: set[str] = set()
        self._has_given_scores = False
        self._fails_on_empty = False

    def expect_labels(self, labels: Iterable[str | None]) -> None:
        """Take these as the classes, if those have no names yet and the function's first label is among them."""
        self._expected_labels = {str(label) for label in labels if label is not None}

    def vocabulary(self) -> list[str]:
        return self.known_words

    def _read(self, text: Text, units: str | Splitter) -> ParsedText:
        with blame("The tokenizer"):
            unseen = self.find_unseen(text) if self.find_unseen else ()
        return parse_visible(text, unseen, units)

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        return list(texts)

    def as_asked(self, texts: Sequence[Text]) -> list[Text]:
        """Return the texts as the function gets them, with a stand-in for an empty text if it needs one."""
        return [_fill_empty(text) if self._fails_on_empty else text for text in texts]

    def _run(self, rows: Sequence[Row]) -> Floats:
        # Texts of like length go together, so that a function that pads wastes little.
        order = np.argsort([len(row) for row in rows], kind="stable")
        batches = [
            self._answer([rows[index] for index in order[start : start + self._batch_size]])
            for start in range(0, len(rows), self._batch_size)
        ]
        return _stack(batches)[np.argsort(order)]

    def _answer(self, texts: list[Text]) -> Floats:
        """Call the function on a batch. If it fails on the empty text, ask about the other texts separately."""
        empty = [index for index, text in enumerate(texts) if _fill_empty(text) != text]
        if not empty:
            return self._call(texts)
        if not self._fails_on_empty and (raw := self._try_call(texts)) is not None:
            return raw
        others = [index for index in range(len(texts)) if index not in empty]
        # The others first, so that a fault of theirs or of the set-up is raised as it is.
        batches = [self._call([texts[index] for index in others])] if others else []
        batches += [self._answer_empty(texts[index]) for index in empty]
        return _stack(batches)[np.argsort(others + empty)]

    def _answer_empty(self, text: Text) -> Floats:
        """Ask about an empty text. If that fails, use the answer to a stand-in, or else an even chance."""
        if (raw := self._try_call([text])) is not None:
            return raw
        raw = self._try_call([_fill_empty(text)])
        if raw is None and (self.outputs.regression or not self.classes or not is_blank(text)):
            # No even chance can stand in here, so the function's own error is raised.
            return self._call([text])
        instead = "an even chance for every class" if raw is None else f"its answer to {_STAND_IN!r}"
        self._fails_on_empty = True
        warn(f"The model cannot answer an empty text, which remains with every word removed. It counts as {instead}.")
        return self._undecided() if raw is None else raw

    def _try_call(self, texts: list[Text]) -> Floats | None:
        """Call the function, and return None if it fails. Reaching a limit still ends the work."""
        try:
            return self._call(texts)
        except LimitError:
            raise
        except WhywordError:
            return None

    def _undecided(self) -> Floats:
        even_output = {"probabilities": 1 / len(self.classes), "multilabel": 0.5}.get(self.outputs.kind, 0.0)
        return np.full((1, len(self.classes)), even_output)

    def _call(self, texts: list[Text]) -> Floats:
        others = f" and {len(texts) - 1:,} more" if len(texts) > 1 else ""
        with blame(f"On {describe_text(texts[0])}{others}, the model"):
            # A copy, since the function may change its argument.
            returned = self.function(list(texts))
        count_rows(len(texts))
        if self.labels_only and isinstance(returned, list) and any(label is None for label in returned):
            raise TextError("The model returned no label for a text.")
        try:
            reading = read_returned(returned, len(texts), self.outputs, self.classes, self._expected_labels)
            raw = self.outputs.checked(reading.numbers, len(texts), texts)
        except WhywordError as error:
            # A batch with a text's fault is halved until that text stands alone, and the others' answers are good.
            if len(texts) == 1 or not isinstance(error, TextError):
                self.on_unusable_answers(texts)
            raise
        self.classes = reading.classes
        # A function that gives scores may give a plain 0 or 1 for some texts.
        self._has_given_scores |= not reading.labels_only
        self.labels_only = not self._has_given_scores
        return raw


def _fill_empty(text: Text) -> Text:
    return from_segments([part if part.strip() else _STAND_IN for part in segments(text)])


def _stack(batches: Sequence[Floats]) -> Floats:
    if len({batch.shape[1] for batch in batches}) > 1:
        raise WhywordError("The model's number of columns changed from one call to the next.")
    return np.vstack(batches)
