"""A function from a list of texts to their outputs, and the objects that are called as one."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from whyword.arrays import Floats
from whyword.display.progress import count_rows
from whyword.errors import LimitError, TextError, WhywordError, blame, warn
from whyword.models.adapters.returned import ResultReader
from whyword.models.adapters.tokenizing import FastTokenizer
from whyword.models.contract import LoadOptions, Model
from whyword.models.outputs import describe_text
from whyword.models.parsing import ParsedText, Row, parse_visible
from whyword.text.units import Splitter, Text, check_single_texts, from_segments, is_blank, replace_surrogates, segments

# Enough to hide a function's cost per call, and few enough for a network behind it to fit in memory.
_BATCH_SIZE = 128
# What a model that cannot answer an empty text gets instead: the shortest text that means nothing.
_STAND_IN = "."


class FunctionModel(Model):
    """A model that is called with a list of texts. If the source cuts long texts, its adapter sets `tokenizer`."""

    def __init__(
        self, function: Any, name: str, options: LoadOptions, kind: str = "probabilities", classes: Sequence[str] = ()
    ) -> None:
        super().__init__(name, options, kind, classes)
        self.function = function
        self.known_words: list[str] = []
        self.tokenizer: FastTokenizer | None = None
        self.batch_size = options.batch_size or _BATCH_SIZE
        # A cache sets this, so that an error message in an answer's place is not kept.
        self.on_unusable_answers: Callable[[list[Text]], None] = lambda texts: None
        self._expected_labels: set[str] = set()
        self._has_given_scores = False
        self._fails_on_empty = False

    def expect_labels(self, labels: Iterable[str | None]) -> None:
        """Take these as the classes, if those have no names yet and the function's first label is among them."""
        self._expected_labels = {str(label) for label in labels if label is not None}

    def vocabulary(self) -> list[str]:
        return self.known_words

    def _read(self, text: Text, units: str | Splitter) -> ParsedText:
        return parse_visible(text, self.tokenizer.tokenize(text).unseen if self.tokenizer else (), units)

    def as_asked(self, texts: Sequence[Text]) -> list[Text]:
        """Return the texts as the function gets them, with a stand-in for an empty text if it needs one."""
        return [_fill_empty(text) if self._fails_on_empty else text for text in texts]

    def _run(self, rows: Sequence[Row]) -> Floats:
        # Texts of like length go together, so that a function that pads wastes little.
        order = np.argsort([len(row) for row in rows], kind="stable")
        batches = [
            self._answer([rows[index] for index in order[start : start + self.batch_size]])
            for start in range(0, len(rows), self.batch_size)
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
        raw, instead = self._try_call([_fill_empty(text)]), f"its answer to {_STAND_IN!r}"
        if raw is None:
            if self.outputs.regression or not self.classes or not is_blank(text):
                # No even chance can stand in here, so the function's own error is raised.
                return self._call([text])
            even_output = {"probabilities": 1 / len(self.classes), "multilabel": 0.5}.get(self.outputs.kind, 0.0)
            raw, instead = np.full((1, len(self.classes)), even_output), "an even chance for every class"
        self._fails_on_empty = True
        warn(f"The model cannot answer an empty text, which remains with every word removed. It counts as {instead}.")
        return raw

    def _try_call(self, texts: list[Text]) -> Floats | None:
        """Call the function, and return None if it fails. Reaching a limit still ends the work."""
        try:
            return self._call(texts)
        except LimitError:
            raise
        except WhywordError:
            return None

    def _call(self, texts: list[Text]) -> Floats:
        others = f" and {len(texts) - 1:,} more" if len(texts) > 1 else ""
        with blame(f"On {describe_text(texts[0])}{others}, the model"):
            # A copy, since the function may change its argument.
            returned = self.function(list(texts))
        count_rows(len(texts))
        reader = ResultReader(self.outputs, self.classes, self._expected_labels)
        try:
            raw = self.outputs.checked(reader.read(returned), len(texts), texts)
        except WhywordError as error:
            # A batch with a text's fault is halved until that text stands alone, and the others' answers are good.
            if len(texts) == 1 or not isinstance(error, TextError):
                self.on_unusable_answers(texts)
            raise
        self.classes = reader.classes
        # A function that gives scores may give a plain 0 or 1 for some texts.
        self._has_given_scores |= not reader.labels_only
        self.labels_only = not self._has_given_scores
        return raw


def from_method(source: Any, method: str, options: LoadOptions) -> FunctionModel:
    """Wrap an object's `predict_proba` or `predict` as a model. SetFit marks independent labels by a strategy."""
    kind = "multilabel" if getattr(source, "multi_target_strategy", None) else "probabilities"
    return FunctionModel(getattr(source, method), type(source).__name__, options, kind, own_class_names(source))


def own_class_names(source: Any) -> list[str]:
    """An object's names for its output columns, if it has any. SetFit's follow its head's sorted classes."""
    classes = getattr(getattr(source, "model_head", source), "classes_", None)
    # A model with several outputs lists the values of each.
    classes = [] if classes is None or any(map(np.ndim, classes)) else list(classes)
    # SetFit's `labels` name only classes that are numbers.
    labels = getattr(source, "labels", None) if hasattr(source, "multi_target_strategy") else None
    if labels is not None and not any(isinstance(name, str) for name in classes):
        is_by_column = not classes or source.multi_target_strategy
        classes = labels if is_by_column else [labels[int(number)] for number in classes]
    return [str(name) for name in classes]


def from_spacy(nlp: Any, options: LoadOptions) -> FunctionModel:
    from spacy.pipeline import TextCategorizer

    categorizers = [part for _, part in nlp.pipeline if isinstance(part, TextCategorizer) and part.labels]
    if len(categorizers) != 1:
        raise WhywordError(
            f"This spaCy pipeline has {len(categorizers) or 'no'} textcat components with labels, among "
            f"{nlp.pipe_names}. It needs exactly one. Turn others off with nlp.disable_pipe."
        )
    (categorizer,) = categorizers
    labels = list(categorizer.labels)

    def scores(texts: Sequence[str]) -> Floats:
        check_single_texts("A spaCy pipeline", texts)
        # A batch of nothing but empty texts gets zeros without a look at the model, so one more text joins each.
        batch = [*map(replace_surrogates, texts), "."]
        docs = list(nlp.pipe(batch, batch_size=len(batch)))[:-1]
        return np.array([[doc.cats[label] for label in labels] for doc in docs])

    # Only the categorizer of independent labels lets some be missing.
    kind = "multilabel" if categorizer.support_missing_values else "probabilities"
    model = FunctionModel(scores, f"spaCy {nlp.meta['lang']}_{nlp.meta['name']}", options, kind, labels)
    threshold = categorizer.cfg.get("threshold")
    if kind == "multilabel" and threshold not in (None, 0.5):
        model.decide = lambda texts: np.asarray(scores(texts) >= threshold)
    return model


def _fill_empty(text: Text) -> Text:
    return from_segments([part if part.strip() else _STAND_IN for part in segments(text)])


def _stack(batches: Sequence[Floats]) -> Floats:
    if len({batch.shape[1] for batch in batches}) > 1:
        raise WhywordError("The model's number of columns changed from one call to the next.")
    return np.vstack(batches)
