"""Models that take strings: plain functions and scikit-learn pipelines."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.errors import ModelError, WhywordError, warn
from whyword.models.contract import Model, Row
from whyword.models.options import Options
from whyword.models.outputs import Outputs
from whyword.models.reading import Reading, read_visible
from whyword.text.deletion import delete
from whyword.text.units import Splitter, Text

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

    def read(self, text: Text, units: str | Splitter) -> Reading:
        return read_visible(text, (), units)

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        return list(texts)

    def rows(self, reading: Reading, keep: Masks, removal: str) -> list[Row]:
        return delete(reading.text, reading.units, keep, reading.unseen)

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
        count = len(texts)
        try:
            returned = self._function(texts)
        except Exception as error:
            raise ModelError(f"The model raised {type(error).__name__}: {error}") from error
        if hasattr(returned, "detach"):
            returned = returned.detach().cpu().double()
        return self.outputs.checked(returned, count)


def from_sklearn(estimator: Any, options: Options) -> FunctionModel:
    from sklearn.base import is_regressor

    classes, outputs, batch_size = options.classes, options.outputs, options.batch_size
    steps = [step for _, step in getattr(estimator, "steps", [("", estimator)])]
    name = " + ".join(type(step).__name__ for step in steps)
    if is_regressor(estimator):
        return FunctionModel(estimator.predict, name, Outputs(outputs or "regression"), classes, batch_size)
    if not hasattr(estimator, "classes_"):
        raise WhywordError(f"The scikit-learn model {name} is not a fitted classifier. Call fit first.")
    multilabel = getattr(steps[-1], "multilabel_", False)
    if hasattr(estimator, "predict_proba"):
        function, kind = estimator.predict_proba, "multilabel" if multilabel else "probabilities"
    elif hasattr(estimator, "decision_function"):
        function, kind = estimator.decision_function, "multilabel_logits" if multilabel else "logits"
        name += " (decision function)"
        warn("This model has no predict_proba, so its decision function is read as logits: not calibrated.")
    else:
        raise WhywordError(f"The scikit-learn model {name} has neither predict_proba nor decision_function.")
    classes = classes or [str(label) for label in estimator.classes_]
    model = FunctionModel(function, name, Outputs(outputs or kind), classes, batch_size)
    if getattr(steps[0], "analyzer", None) == "word":
        model.known_words = sorted(word for word in getattr(steps[0], "vocabulary_", ()) if " " not in word)
    return model
