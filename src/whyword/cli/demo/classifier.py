"""The model that sorts the demo's tickets. It trains in a moment, and to the same weights every time."""

import io
from collections.abc import Iterable
from pathlib import Path

import joblib
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectFwe, chi2
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from whyword.models.contract import Model
from whyword.models.loading import load

# The chance of keeping any word that has nothing to do with the label. The audit would find the weight that it got.
_STRAY_WORD_RATE = 0.001


def train_classifier(texts: Iterable[object], labels: Iterable[object]) -> Pipeline:
    """A logistic regression on the words that go with a label."""
    pipeline = make_pipeline(
        CountVectorizer(stop_words="english"), SelectFwe(chi2, alpha=_STRAY_WORD_RATE), LogisticRegression()
    )
    return pipeline.fit(list(texts), list(labels))


def load_named(pipeline: Pipeline, file: Path) -> Model:
    """The pages call it by the name of its file."""
    model = load(pipeline)
    model.name = file.name
    return model


def pickled(pipeline: Pipeline) -> bytes:
    content = io.BytesIO()
    joblib.dump(pipeline, content)
    return content.getvalue()
