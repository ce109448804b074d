"""The papers' own figures.

The thesis is E. Gücükbel, "Evaluating the Explanation of Black Box Decision for Text Classification", Freie
Universität Berlin, 2023. The WordsWorth paper is "Local vs. Global Interpretations for NLP" (anonymous).
"""

from importlib.resources import files

import pandas as pd

THESIS = "Gücükbel, Evaluating the Explanation of Black Box Decision for Text Classification (FU Berlin, 2023)"
PAPER = "Local vs. Global Interpretations for NLP (anonymous)"

# Table 3.6: train size, test size, train accuracy, test accuracy.
TRAINING = {
    ("bilstm", "sms"): (4421, 1106, 1.0, 0.988),
    ("bilstm", "imdb"): (39970, 9993, 0.995, 0.864),
    ("bilstm", "yelp"): (40000, 10000, 0.993, 0.928),
    ("bilstm", "fake_news"): (35394, 8849, 0.999, 0.999),
    ("distilbert", "sms"): (4145, 1382, 0.972, 0.989),
    ("distilbert", "imdb"): (37500, 12500, 0.892, 0.916),
    ("distilbert", "yelp"): (37509, 12491, 0.931, 0.955),
    ("distilbert", "fake_news"): (33182, 11061, 0.9958, 0.9989),
}
METHODS = ("shap", "lime", "ig", "omission", "random")
# Table 4.7, in the order of METHODS.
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
# Table 4.8, likewise.
IDENTITY = {
    ("bilstm", "sms"): (0.0026, 1.0, 0.0, 0.0),
    ("bilstm", "imdb"): (0.0, 1.0, 0.0, 0.0),
    ("bilstm", "yelp"): (0.00011, 1.0, 0.0, 0.0),
    ("bilstm", "fake_news"): (0.1168, 1.0, 0.0, 0.0),
}
# Section 4.2.4: omission's switching point on SMS, over the 108 of 500 texts that switched.
SMS_SWITCHING = (0.392, 108)

CNN_ACCURACY = 0.867
# The WordsWorth paper's Table 1, then the means of its Table 2, then its Table 3.
POSITIVE_ALONE = "refreshing perfect excellent superb unexpected perfectly rare enjoyable delightful blake"
HIGHEST = {
    "perfect": 0.756, "excellent": 0.756, "refreshing": 0.755, "superb": 0.749, "perfectly": 0.734,
    "unexpected": 0.733, "rare": 0.728, "enjoyable": 0.721, "delightful": 0.719, "blake": 0.716,
}  # fmt: skip
LOWEST = {
    "awful": 0.255, "worst": 0.256, "waste": 0.264, "poorly": 0.278, "fails": 0.283,
    "disappointing": 0.297, "disappointment": 0.301, "forgettable": 0.305, "unfunny": 0.310, "unwatchable": 0.325,
}  # fmt: skip
MOST_STABLE = "hugh face zombie thomas walls dickens carter soderbergh clown fairy"


def faithfulness() -> dict[tuple[str, str, int, str, str, int], float]:
    """The thesis's Tables 4.3, 4.5 and 4.6, by model, data, texts, metric, method and K."""
    with (files(__package__) / "thesis_faithfulness.csv").open("rb") as file:
        return {tuple(key): value for *key, value in pd.read_csv(file).itertuples(index=False)}
