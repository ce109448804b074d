"""Checking on a few trial texts that a loaded model predicts what its source predicts."""

from typing import Any

import numpy as np

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models.contract import Model
from whyword.text.units import Text

_SENTENCE = "The parcel came 3 days late, but the lamp inside is lovely and the seller answered at once."
# From short to long, since some faults show only at some lengths.
TEXTS = ["Not good.", _SENTENCE, f"{_SENTENCE} A dull, loud film! {_SENTENCE} It was neither good nor bad."]
# A few whole words, for trials that must be quick.
SHORT_TEXT = _SENTENCE[:28]
PAIR = ("Does it work?", "Only when it rains.")
WRAP_ADVICE = "Pass a function from a list of texts to probabilities instead; docs/models.md has recipes."
# How far whyword's values may lie from the source's. One in half precision rounds at every step, and whyword does not.
_TOLERANCE = 1e-4
_HALF_PRECISION_TOLERANCE = 0.1


def check_against_source(model: Model, predict: Any, name: str, network: Any = None) -> dict[Text, Floats]:
    """Refuse a model whose values differ from those of `predict`, which takes one text and may call a `network`.

    Returns the model's raw outputs for each trial text, so that fast paths can be checked against them.
    """
    is_half = network is not None and any(weight.itemsize == 2 for weight in network.parameters())
    tolerance = _HALF_PRECISION_TOLERANCE if is_half else _TOLERANCE
    texts = [_visible_part(model, text) for text in TEXTS]
    raw_outputs = {text: model.run(model.encode([text])) for text in texts}
    for text, raw in raw_outputs.items():
        expected = np.ravel(predict(text))
        actual = model.outputs.values(raw)[0]
        if expected.shape != actual.shape or not np.allclose(actual, expected, rtol=tolerance, atol=tolerance):
            raise WhywordError(
                f"whyword would explain another model than yours. On {str(text)[:30]!r}, {name} gives "
                f"{expected.round(4)[:6]}, and whyword's way of calling it {actual.round(4)[:6]}. {WRAP_ADVICE}"
            )
    return {text: raw[0] for text, raw in raw_outputs.items()}


def _visible_part(model: Model, text: str) -> Text:
    """The text without the words that lie past the model's length limit."""
    parsed = model.read(text, "words")
    return text[parsed.units[0][0].start : parsed.units[-1][0].end] if parsed.unseen and parsed.units else text
