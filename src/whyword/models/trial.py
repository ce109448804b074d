"""The texts on which whyword tries a model, to see how to call it and that it predicts what its source does."""

_SENTENCE = "The parcel came 3 days late, but the lamp inside is lovely and the seller answered at once."
# From short to long, since some faults show only at some lengths.
TEXTS = ["Not good.", _SENTENCE, f"{_SENTENCE} A dull, loud film! {_SENTENCE} It was neither good nor bad."]
# A few whole words, for trials that must be quick.
SHORT_TEXT = _SENTENCE[:28]
PAIR = ("Does it work?", "Only when it rains.")
WRAP_ADVICE = "Pass a function from a list of texts to probabilities instead; docs/models.md has recipes."
