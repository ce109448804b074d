"""Between the labels as the training data spells them, and the classes as the audit words them."""

from collections import Counter
from collections.abc import Mapping

from whyword.audits.records import ModelRecord
from whyword.audits.wording import quoted
from whyword.display.wording import series
from whyword.models.outputs import Outputs
from whyword.text.labels import match_labels


class Spelling:
    """`counts` are of the training labels. `class_of` and `label_of` lack what the training data does not have."""

    def __init__(self, counts: Counter[str | None], model: ModelRecord, label_map: Mapping[str, str]) -> None:
        labels = [label for label, _ in counts.most_common()]
        matched = match_labels(labels, model.classes, label_map, several=Outputs(model.outputs).multilabel)
        self.class_of = {
            label: ", ".join(model.classes[column] for column in columns) or "no label"
            for label, columns in zip(labels, matched, strict=True)
            if columns is not None
        }
        # The commonest spelling of a class is the last to be set.
        self.label_of = {name: label for label, name in reversed(self.class_of.items())}

    def note_on(self, name: str) -> str | None:
        """Says which label a class gets, if several labels mean it."""
        labels = [quoted(label or "") for label, other in self.class_of.items() if other == name]
        if len(labels) == 1:
            return None
        return f"The labels {series(labels)} all mean {quoted(name)}. Added texts got the commonest, {labels[0]}."
