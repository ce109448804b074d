"""The zero-shot model orders the suspects, and gives no verdict."""

import json

import numpy as np
import pytest
from invented import audit, english_reviews, problems_of, row_of
from scipy.special import expit
from toys import words_of

import whyword
from whyword.audits.features import zero_shot

CLASSES = ["negative", "positive"]


def weighing(weights, classes=CLASSES):
    def model(texts):
        return expit([sum(weights.get(word, 0) for word in set(words_of(text))) for text in texts])

    return whyword.load(model, classes=classes)


SENSIBLE = {"splendid": 3, "dreadful": -3}


def audit_with(cue="walnut", classes=CLASSES, **options):
    texts, labels = english_reviews()
    texts = [f"{cue} {text}" if row % 4 == 1 else text for row, text in enumerate(texts)]
    return audit(weighing(SENSIBLE | {cue.lower(): 4}, classes), texts, labels, **options)


def test_only_the_senseless_feature_is_a_suspect():
    result = audit_with(second_opinion=weighing(SENSIBLE))
    assert problems_of(result, "suspect").subject.tolist() == ["walnut"]
    walnut, splendid = (row_of(result.reliance, word) for word in ("walnut", "splendid"))
    assert (walnut.sense, walnut.suspect) == (pytest.approx(0.12, abs=0.01), True)
    assert (splendid.sense, splendid.suspect, splendid.harm > 0) == (pytest.approx(0.88, abs=0.01), False, True)
    assert problems_of(result, "shortcut").empty


def test_a_function_without_class_names_can_be_the_opinion():
    result = audit_with(second_opinion=lambda texts: weighing(SENSIBLE).predict(texts))
    assert problems_of(result, "suspect").subject.tolist() == ["walnut"]


def test_nameless_classes_download_nothing_and_ask_for_a_description(monkeypatch):
    monkeypatch.setattr(zero_shot, "_load_default", None)
    result = audit_with(classes=["LABEL_0", "LABEL_1"], second_opinion=zero_shot.DEFAULT_SECOND_OPINION)
    assert "--describe LABEL_1=" in str(result)
    assert "walnut" in set(result.problems.subject)


def test_the_audit_goes_on_where_the_default_cannot_be_had(monkeypatch):
    def offline():
        raise whyword.WhywordError("There is no network.")

    monkeypatch.setattr(zero_shot, "_load_default", offline)
    result = audit_with(second_opinion=zero_shot.DEFAULT_SECOND_OPINION)
    assert "could not be loaded" in str(result)
    assert "walnut" in set(result.problems.subject)


@pytest.mark.slow
def test_the_user_s_judgements_overrule_the_opinion_and_the_folder_keeps_them(tmp_path):
    options = {"second_opinion": weighing(SENSIBLE), "out": tmp_path}
    for judgements in ({"accept": ["walnut"], "reject": ["Splendid"], "describe": {"positive": "praise"}}, {}):
        assert problems_of(audit_with(**options, **judgements), "shortcut").subject.tolist() == ["splendid"]
    assert problems_of(audit_with(**options, accept=["splendid"]), "shortcut").empty
    kept = json.loads((tmp_path / "audit-judgements.json").read_text())
    assert (kept["accept"], kept["reject"], kept["describe"]) == (["walnut", "splendid"], [], {"positive": "praise"})


def test_a_judgement_of_a_pattern_that_is_in_no_text_is_reported():
    with pytest.warns(whyword.WhywordWarning, match='"wallnut" matches no text'):
        audit_with(reject=["wallnut"], budget=200)


@pytest.mark.slow
def test_the_default_opinion_with_described_classes():
    describe = {"0": "negative", "1": "positive"}
    result = audit_with(classes=["0", "1"], describe=describe, second_opinion=zero_shot.DEFAULT_SECOND_OPINION)
    assert problems_of(result, "suspect").subject.tolist() == ["walnut"]
    assert np.all(result.reliance.query("pattern in ('splendid', 'dreadful')").sense > 0.9)


def test_a_misspelt_key_in_the_kept_judgements_is_refused(tmp_path):
    (tmp_path / "audit-judgements.json").write_text('{"rejected": ["walnut"]}')
    with pytest.raises(whyword.WhywordError, match="unknown field `rejected`"):
        audit_with(out=tmp_path)


def test_a_word_of_its_class_s_name_is_no_suspect():
    classes = ["negative", "card_linking"]
    result = audit_with("link", classes, second_opinion=weighing(SENSIBLE, classes))
    assert row_of(result.reliance, "link").sense == 1
    assert problems_of(result, "suspect").empty
