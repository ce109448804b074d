"""The figures that the two papers publish.

The thesis is E. Gücükbel, "Evaluating the Explanation of Black Box Decision for Text Classification", Freie
Universität Berlin, 2023. The WordsWorth paper is "Local vs. Global Interpretations for NLP" (anonymous).
"""

from importlib.resources import files
from typing import Any, NamedTuple

import pandas as pd

THESIS_CITATION = "Gücükbel, Evaluating the Explanation of Black Box Decision for Text Classification (FU Berlin, 2023)"
WORDSWORTH_CITATION = "Local vs. Global Interpretations for NLP (anonymous)"


class TrainingFigures(NamedTuple):
    train_size: int
    test_size: int
    train_accuracy: float
    test_accuracy: float


# The thesis's Table 3.6, by model and data set.
TRAINING = {
    ("bilstm", "sms"): TrainingFigures(4421, 1106, 1.0, 0.988),
    ("bilstm", "imdb"): TrainingFigures(39970, 9993, 0.995, 0.864),
    ("bilstm", "yelp"): TrainingFigures(40000, 10000, 0.993, 0.928),
    ("bilstm", "fake_news"): TrainingFigures(35394, 8849, 0.999, 0.999),
    ("distilbert", "sms"): TrainingFigures(4145, 1382, 0.972, 0.989),
    ("distilbert", "imdb"): TrainingFigures(37500, 12500, 0.892, 0.916),
    ("distilbert", "yelp"): TrainingFigures(37509, 12491, 0.931, 0.955),
    ("distilbert", "fake_news"): TrainingFigures(33182, 11061, 0.9958, 0.9989),
}
METHODS = ("shap", "lime", "ig", "omission", "random")
# Table 4.7: seconds per text, in the order of METHODS.
SECONDS = {
    ("bilstm", "sms"): (1.93, 1.08, 1.56, 0.85, 0.05),
    ("bilstm", "imdb"): (4.10, 2.37, 3.01, 10.28, 0.04),
    ("bilstm", "yelp"): (4.00, 2.18, 6.74, 5.76, 0.04),
    ("bilstm", "fake_news"): (4.69, 3.72, 4.22, 18.03, 0.04),
    ("distilbert", "sms"): (34.44, 0.01, 0.18, 1.14, 0.004),
    ("distilbert", "imdb"): (170.37, 0.07, 0.31, 5.38, 0.01),
    ("distilbert", "yelp"): (111.95, 0.05, 0.18, 7.73, 0.007),
    ("distilbert", "fake_news"): (99.03, 0.07, 0.15, 9.82, 0.004),
}
# Table 4.8: the share of scores that differ between two explanations, in the order of METHODS but without random.
IDENTITY = {
    ("bilstm", "sms"): (0.0026, 1.0, 0.0, 0.0),
    ("bilstm", "imdb"): (0.0, 1.0, 0.0, 0.0),
    ("bilstm", "yelp"): (0.00011, 1.0, 0.0, 0.0),
    ("bilstm", "fake_news"): (0.1168, 1.0, 0.0, 0.0),
}
# Section 4.2.4: omission's switching point on SMS, over those of its 500 texts that switched.
SMS_SWITCHING_POINT = 0.392
SMS_SWITCHED_TEXTS = 108

# The rest is from the WordsWorth paper.
CNN_ACCURACY = 0.867
# Table 1: the most positive words, each alone in the last position.
POSITIVE_ALONE = "refreshing perfect excellent superb unexpected perfectly rare enjoyable delightful blake"
# Table 2: the mean output over all positions.
HIGHEST_MEANS = {
    "perfect": 0.756, "excellent": 0.756, "refreshing": 0.755, "superb": 0.749, "perfectly": 0.734,
    "unexpected": 0.733, "rare": 0.728, "enjoyable": 0.721, "delightful": 0.719, "blake": 0.716,
}  # fmt: skip
LOWEST_MEANS = {
    "awful": 0.255, "worst": 0.256, "waste": 0.264, "poorly": 0.278, "fails": 0.283,
    "disappointing": 0.297, "disappointment": 0.301, "forgettable": 0.305, "unfunny": 0.310, "unwatchable": 0.325,
}  # fmt: skip
# Table 3: the words whose output varies least with their position.
MOST_STABLE = "hugh face zombie thomas walls dickens carter soderbergh clown fairy"


def read_faithfulness() -> dict[tuple[Any, ...], float]:
    """The thesis's Tables 4.3, 4.5 and 4.6, by model, data, texts, metric, method and K."""
    with (files(__package__) / "thesis_faithfulness.csv").open("rb") as file:
        table = pd.read_csv(file, index_col=["model", "data", "texts", "metric", "method"])
    return {(*key, k): value for k in (2, 5, 10, 20) for key, value in zip(table.index, table[str(k)], strict=True)}
