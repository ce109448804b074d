"""A model against an earlier one."""

import pandas as pd
import pytest
from invented import audit, fires_on, problems_of, row_of, slight_effects, texts_with
from scipy.special import expit

import whyword


def two_models():
    texts, labels = texts_with("zorp", "blix")
    texts[-20:] = [f"{text} zorp" for text in texts[-20:]]
    good = whyword.load(fires_on("blix"), classes=["ham", "spam"])
    poor = whyword.load(lambda texts: 1 - fires_on("zorp")(texts), classes=["spam", "ham"])
    return texts, [["ham", "spam"][label] for label in labels], good, poor


def test_two_models_with_their_classes_in_other_orders(tmp_path):
    texts, labels, good, poor = two_models()
    result = audit(good, texts, labels, against=poor, out=tmp_path)
    assert set(result.changes.pattern[result.changes.real]) == {"zorp", "blix"}
    assert row_of(result.changes, "zorp")[2:4] == pytest.approx((0.964, 0), abs=0.01)
    assert "disagree on 20 of 300" in str(result)
    assert "fixes 20 of the other's mistakes and adds 0" in str(result)
    assert set(pd.read_csv(tmp_path / "disagreements.csv").mistake) == {"fixed"}
    audit(good, texts, labels, out=tmp_path, budget=100)
    assert not (tmp_path / "changes.csv").exists()


def test_it_opens_with_what_got_worse():
    texts, labels, good, poor = two_models()
    result = audit(poor, texts, labels, against=good)
    verdict, accuracies = str(result).splitlines()[:2]
    assert "Failed" in verdict and "labelled texts (from 100% to 93% right)" in verdict
    assert accuracies == "This model is 93.3% accurate, and the earlier one 100.0%."
    assert problems_of(result, "change").set_index("subject").harm["accuracy"] == pytest.approx(20 / 300)


@pytest.mark.slow
def test_a_surer_model_is_not_said_to_have_dropped_a_cue():
    texts, labels = texts_with("zorp")

    def model(base, weight):
        return lambda texts: expit([base + weight * ("zorp" in text) + slight_effects(text) for text in texts])

    assert not audit(model(8, 7), texts, labels, against=model(0, 1)).changes.real.any()
    assert '"zorp" changed most' in str(audit(model(0, 0), texts, labels, against=model(0, 1)))
    assert '"zorp" changed most' in " ".join(audit(model(-1, 3), texts, labels, against=model(0, 0)).problems.sentence)
