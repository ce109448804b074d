"""Checking on a few trial texts that a loaded model predicts what its source predicts."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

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


def check_against_source(
    model: Model, reference: Callable[[Text], ArrayLike], reference_name: str, tolerance: float
) -> dict[Text, Floats]:
    """Refuse a model whose values differ from `reference`, which predicts one text as the source does.

    Returns the model's raw outputs for each trial text, so that fast paths can be checked against them.
    """
    texts = [_visible_part(model, text) for text in TEXTS]
    raw_outputs = {text: model.run(model.encode([text])) for text in texts}
    for text, raw in raw_outputs.items():
        expected = np.asarray(reference(text), np.float64)
        actual = model.outputs.values(raw)[0]
        if expected.shape != actual.shape or not np.allclose(actual, expected, rtol=tolerance, atol=tolerance):
            raise WhywordError(
                f"whyword would explain another model than yours. On {str(text)[:30]!r}, {reference_name} gives "
                f"{expected.round(4)[:6]}, and whyword's way of calling it {actual.round(4)[:6]}. {WRAP_ADVICE}"
            )
    return {text: raw[0] for text, raw in raw_outputs.items()}


def _visible_part(model: Model, text: str) -> Text:
    """The text without the words that lie past the model's length limit."""
    parsed = model.read(text, "words")
    if not parsed.unseen or not parsed.units:
        return text
    first_word = parsed.units[0][0]
    last_word = parsed.units[-1][0]
    return text[first_word.start : last_word.end]
