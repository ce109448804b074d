import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from toys import figure

import whyword

TOPICS = [["goal", "match", "team"], ["soup", "bake", "salt"], ["vote", "law", "senate"]]
RNG = np.random.default_rng(0)
TEXTS = [" ".join(RNG.choice(TOPICS[index % 3], 3)) for index in range(60)]
NAMES = np.array(["sport", "food", "politics"] * 20)
FLAGS = RNG.integers(0, 2, (60, 3))
MIXED = [" ".join([*(RNG.choice(TOPICS[index]) for index in row.nonzero()[0]), "the"]) for row in FLAGS]


def fitted(classifier, texts=TEXTS, labels=NAMES):
    return make_pipeline(TfidfVectorizer(), classifier).fit(texts, labels)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "classifier",
    [
        RidgeClassifier(),
        GridSearchCV(OneVsRestClassifier(LinearSVC()), {}, cv=2),
        MultiOutputClassifier(LogisticRegression()),
        ClassifierChain(LogisticRegression()),
        KNeighborsClassifier(3),
        MLPClassifier((8,), solver="lbfgs", random_state=0),
    ],
    ids=lambda classifier: type(classifier).__name__,
)
def test_independent_labels_are_those_of_predict(classifier):
    estimator = fitted(classifier, MIXED, FLAGS)
    assert np.array_equal(whyword.load(estimator).predict(MIXED) > 0.5, estimator.predict(MIXED))


def test_a_threshold_decides_the_target_the_switch_and_what_is_right():
    estimator = fitted(FixedThresholdClassifier(LogisticRegression(), threshold=0.2), labels=NAMES == "sport")
    text = "goal soup"
    assert estimator.predict_proba([text])[0, 1] < 0.5
    assert estimator.predict([text, "soup", "goal"]).tolist() == [True, False, True]
    with pytest.warns(whyword.WhywordWarning, match="rule of its own"):
        run = whyword.evaluate(estimator, [text], [True], methods=["omission"])
    assert next(run.explanations()).target == "True"
    assert figure(run, "omission", "switching_point", subset="right").mean == 0.5


def test_classes_may_be_renamed_or_renumbered_but_not_moved():
    stars = fitted(LogisticRegression(), labels=[0, 1, 2] * 20)
    assert whyword.load(stars, classes=["1", "2", "3"]).classes == ("1", "2", "3")
    topics = fitted(LogisticRegression())
    assert whyword.load(topics, classes=["eating", "pol", "sports"]).classes == ("eating", "pol", "sports")
    for estimator, classes in ((stars, ["2", "1", "0"]), (topics, ["sports", "pol", "eating"])):
        with pytest.raises(whyword.WhywordError, match="mixed up"):
            whyword.load(estimator, classes=classes)


def test_columns_that_are_not_the_classes_are_refused():
    class Backwards(LogisticRegression):
        def predict_proba(self, rows):
            return np.roll(super().predict_proba(rows), 1, axis=1)

    for estimator, options, cause in (
        (fitted(Backwards()), {}, "names another class"),
        (fitted(SVC(decision_function_shape="ovo")), {}, '"ovr"'),
        (fitted(LogisticRegression()), {"classes": ["Sport", "Food", "Politics"]}, "which is: food, politics, sport"),
        (fitted(LogisticRegression())[-1], {}, "its vectorizer"),
    ):
        with pytest.raises(whyword.WhywordError, match=cause):
            whyword.load(estimator, **options)
