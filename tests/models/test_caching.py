import json
import pickle
import sqlite3
import zlib
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyword

TEXTS = ["a good lamp", "a dull lamp", "good \ud83d"]


def good(texts):
    return np.array([0.8 if "good" in text else 0.3 for text in texts])


SHAPES = {
    "array": (lambda texts: np.column_stack([1 - good(texts), good(texts)]).astype(np.float32), {}),
    "tensor": (lambda texts: torch.tensor(good(texts)), {}),
    "series": (lambda texts: pd.Series(good(texts)), {}),
    "labels": (lambda texts: np.where(good(texts) > 0.5, "yes", "no"), {"classes": ["no", "yes"]}),
    "numbered labels": (lambda texts: (good(texts) > 0.5) * 2, {"classes": ["a", "b", "c"]}),
    "dicts": (lambda texts: [{"yes": score, "no": 1 - score} for score in good(texts)], {}),
    "table": (lambda texts: pd.DataFrame({"yes": good(texts), "no": 1 - good(texts)}), {}),
    "unnamed table": (lambda texts: pd.DataFrame(np.column_stack([1 - good(texts), good(texts)])), {}),
    "table per label": (
        lambda texts: [np.column_stack([1 - good(texts) / k, good(texts) / k]) for k in (1, 2, 3)],
        {"outputs": "multilabel"},
    ),
}


def counted(function, asked):
    def model(texts):
        asked.extend(texts)
        return function(texts)

    return model


@pytest.mark.parametrize("shape", SHAPES)
def test_kept_answers_are_the_function_s_and_none_is_asked_twice(shape, tmp_path):
    function, options = SHAPES[shape]
    plain = whyword.load(function, **options)
    asked = []
    for texts in (TEXTS[:1], TEXTS, TEXTS):
        cached = whyword.load(counted(function, asked), cache=tmp_path, **options)
        assert cached.predict(texts).tolist() == plain.predict(texts).tolist()
        assert (cached.classes, cached.labels_only) == (plain.classes, plain.labels_only)
    assert sorted(asked) == sorted(TEXTS)


def test_a_repeated_explanation_asks_nothing(tmp_path):
    asked = []
    first = whyword.explain(whyword.load(counted(good, asked), cache=tmp_path), TEXTS[0])
    asked.clear()
    second = whyword.explain(whyword.load(counted(good, asked), cache=tmp_path), TEXTS[0])
    assert (second.scores.tolist(), asked) == (first.scores.tolist(), [])


def test_other_code_or_other_bound_arguments_do_not_share_answers(tmp_path):
    def constant(texts, score):
        return [score] * len(texts)

    sources = [good, partial(constant, score=0.1), partial(constant, score=0.6)]
    assert [whyword.load(source, cache=tmp_path).predict(TEXTS[:1])[0, 1] for source in sources] == [0.8, 0.1, 0.6]


def test_closures_lambdas_and_bound_lists_do_not_share_answers(tmp_path):
    def having(word):
        return lambda texts: [float(word in text) for text in texts]

    def any_of(texts, words):
        return [float(any(word in text for word in words)) for text in texts]

    pairs = [
        (having("good"), having("dull")),
        (partial(any_of, words=["good"]), partial(any_of, words=["dull"])),
        (lambda texts: [1.0], lambda texts: [0.0]),
    ]
    for pair in pairs:
        assert [whyword.load(source, cache=tmp_path).predict(TEXTS[:1])[0, 1] for source in pair] == [1, 0]


def test_an_error_message_in_an_answer_s_place_is_not_kept(tmp_path):
    answers = [["Error 429"], ["yes"]]
    model = whyword.load(lambda texts: answers.pop(0), classes=["no", "yes"], cache=tmp_path)
    with pytest.raises(whyword.WhywordError, match="429"):
        model.predict(TEXTS[:1])
    assert model.predict(TEXTS[:1])[0, 1] == 1


def test_a_missing_answer_is_asked_again(tmp_path):
    answers = [[np.nan], [0.7]]
    model = whyword.load(lambda texts: answers.pop(0), cache=tmp_path)
    with pytest.raises(whyword.WhywordError, match="NaN"):
        model.predict(TEXTS[:1])
    assert model.predict(TEXTS[:1])[0, 1] == 0.7


def test_too_few_answers_are_an_error_and_are_not_kept(tmp_path):
    model = whyword.load(lambda texts: [0.5], cache=tmp_path)
    for _ in range(2):
        with pytest.raises(whyword.WhywordError, match="one row per text"):
            model.predict(TEXTS)


def test_a_model_that_may_be_trained_again_is_not_cached(tmp_path):
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression()).fit(TEXTS[:2], [1, 0])
    with pytest.warns(whyword.WhywordWarning, match="cache does nothing"):
        whyword.load(pipeline, cache=tmp_path).predict(TEXTS[:1])
    assert not list(tmp_path.iterdir())


def test_a_pipeline_s_method_is_asked_again_once_it_is_trained_again(tmp_path):
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    for labels in ([1, 0], [0, 1]):
        pipeline.fit(TEXTS[:2], labels)
        assert whyword.load(pipeline.predict_proba, cache=tmp_path).predict(TEXTS[:1]).argmax() == labels[0]


def run_sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchall()


def asked_with_cache(folder):
    asked = []
    assert whyword.load(counted(good, asked), cache=folder).predict(TEXTS[:2])[:, 1].tolist() == [0.8, 0.3]
    return asked


@pytest.mark.parametrize(
    "damage", ["substr(value, 1, 4)", "NULL", "0.5", "'0.5'", "CAST(x'ff' AS TEXT)", "zeroblob(9)"]
)
def test_a_damaged_answer_is_asked_again_once(damage, tmp_path):
    asked_with_cache(tmp_path)
    run_sql(tmp_path / "answers.db", f"UPDATE answers SET value = {damage} WHERE rowid = 1")
    assert [asked_with_cache(tmp_path) for _ in range(2)] == [TEXTS[:1], []]


def test_a_damaged_file_is_named_and_deleting_it_helps(tmp_path):
    (tmp_path / "answers.db").write_text("no database " * 99)
    with pytest.raises(whyword.WhywordError, match=r"answers\.db is damaged, delete"):
        asked_with_cache(tmp_path)
    (tmp_path / "answers.db").unlink()
    assert asked_with_cache(tmp_path) == TEXTS[:2]


def test_the_answers_of_version_0_3_are_found_and_no_pickle_among_them_runs(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    asked_with_cache(tmp_path / "new")
    rows = run_sql(tmp_path / "new/answers.db", "SELECT key FROM answers ORDER BY rowid")
    keys = [zlib.compress(json.dumps(key).encode(), 1) for (key,) in rows]
    earlier = tmp_path / "cache.db"
    run_sql(earlier, "CREATE TABLE Cache (key, mode, value)")
    run_sql(earlier, "INSERT INTO Cache VALUES (?, 1, ?)", keys[0], zlib.compress(b"0.8", 1))
    run_sql(earlier, "INSERT INTO Cache VALUES (?, 4, ?)", keys[1], pickle.dumps(Trap()))
    assert [asked_with_cache(tmp_path) for _ in range(2)] == [TEXTS[1:2], []]
    assert not (tmp_path / "ran").exists()
