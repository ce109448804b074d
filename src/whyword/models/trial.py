"""Holding a loaded model against its source's own way of predicting."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models.contract import Model
from whyword.text.units import Text

_PARCEL = "The parcel came 3 days late, but the lamp inside is lovely and the seller answered at once."
TEXTS = ["Not good.", _PARCEL, f"{_PARCEL} A dull, loud film! {_PARCEL} It was neither good nor bad."]
PAIR = ("Does it work?", "Only when it rains.")
WRAP_IT = "Pass a function from a list of texts to probabilities instead; docs/models.md has recipes."


def fitting(model: Model) -> list[Text]:
    """The trial texts, as far as the model sees them."""
    readings = [model.read(text, "words") for text in TEXTS]
    seen = [
        (own.units[0][0].start, own.units[-1][0].end) if own.unseen and own.units else (0, None) for own in readings
    ]
    return [text[start:end] for text, (start, end) in zip(TEXTS, seen, strict=True)]


def hold(model: Model, own_way: Callable[[Text], ArrayLike], source: str, tolerance: float) -> dict[Text, Floats]:
    """Refuse a model whose outputs are not those of `own_way`, which `source` names. Returns its raw outputs."""
    held = {text: model.run(model.encode([text])) for text in fitting(model)}
    for text, raw in held.items():
        theirs, ours = np.asarray(own_way(text), np.float64), model.outputs.values(raw)[0]
        if theirs.shape != ours.shape or not np.allclose(ours, theirs, rtol=tolerance, atol=tolerance):
            raise WhywordError(
                f"whyword would explain another model than yours. On {str(text)[:30]!r}, {source} gives "
                f"{theirs.round(4)[:6]}, and whyword's way of calling it {ours.round(4)[:6]}. {WRAP_IT}"
            )
    return {text: raw[0] for text, raw in held.items()}
