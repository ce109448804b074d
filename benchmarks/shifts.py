"""The natural shifts: tables with one task from several sources. A model is trained on the first source."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from whyword.patterns.index import pattern_named
from whyword.patterns.shapes import built_in_shapes, case_patterns

FIRST_SOURCES = {
    "short_spam": "sms",
    "clickbait": "chakraborty",
    "sentiment": "imdb",
    "topics": "ag_news",
    "hate": "hateval_train",
    "fake_news": "isot",
    "covid_claims": "constraint",
    "harmful_request": "advbench_alpaca",
}
TUNED_ON = list(FIRST_SOURCES)[:4]
REPORTED = list(FIRST_SOURCES)[4:]


def sources(data, table):
    """The rows of each source, that to train on first."""
    rows = pd.read_csv(data / "shifts" / f"{table}.csv.gz", keep_default_na=False, dtype=str)
    rows = rows[rows.text.str.strip() != ""]
    return {name: rows[rows.source == name] for name in dict.fromkeys([FIRST_SOURCES[table], *rows.source])}


def tfidf():
    return make_pipeline(TfidfVectorizer(min_df=2, sublinear_tf=True), LogisticRegression(class_weight="balanced"))


def holds(rows, feature, label):
    """Whether the feature goes with the label in these rows, by two standard errors."""
    is_held = rows.text.map(pattern_named(feature, [*built_in_shapes(), *case_patterns()]).is_in)
    return is_held.nunique() > 1 and np.corrcoef(is_held, rows.label == label)[0, 1] * np.sqrt(len(rows)) > 2
