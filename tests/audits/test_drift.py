"""What an audit says of live texts that have no labels."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.feature_extraction.text import HashingVectorizer

import whyword
from whyword.audits.live.comparison import Comparison
from whyword.models.sentence_encoder import encoder_for

FILLERS = ["lamp", "chair", "table", "door", "window", "garden", "street", "paper", "river", "stone", "cloud", "bread"]
RECIPES = ["zucchini", "paprika", "oregano", "skillet", "simmer", "garlic"]
TRAVEL = ["quillfeather", "airport", "luggage", "boarding", "passport", "runway"]
WEIGHTS = {"prize": 6, "offer": 6, "xylocoin": 6}


def model(texts):
    joined = [text if isinstance(text, str) else " ".join(text) for text in texts]
    return [expit(sum(WEIGHTS.get(word, 0) for word in text.split()) - 3) for text in joined]


def written(count, seed, words=FILLERS, **shares):
    rng = np.random.default_rng(seed)
    shares = shares or {"prize": 0.2, "offer": 0.05}
    return [
        " ".join([*rng.choice(words, 6), *(word for word, share in shares.items() if rng.random() < share)])
        for _ in range(count)
    ]


AUDITED = written(300, 0)


def audit(live, texts=AUDITED, **options):
    return whyword.audit(model, texts, live=live, second_opinion=None, budget=1500, progress=False, **options)


def drift_of(result):
    return result.problems.query("kind == 'drift'").set_index("subject")


def share_with(word, texts):
    return np.mean([word in text.split() for text in texts])


@pytest.mark.parametrize(
    "live",
    [
        written(300, 1),
        AUDITED * 3,
        written(300, 1) + ["zucchini prize", "Zucchini  PRIZE"] * 500,
        written(1, 1),
    ],
    ids=["fresh", "the audited texts", "a flood of one text", "one text"],
)
def test_without_a_shift_it_says_so(live):
    result = audit(live)
    assert drift_of(result).empty
    assert "No drift was found" in str(result)
    assert sorted(result.novel.row) == list(range(len(live)))
    assert set(result.novel.group) == {-1}


def test_texts_that_repeat_at_their_natural_rates_show_no_difference_between_samples_of_two_sizes():
    alarms = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        ranks = rng.zipf(1.3, 2200)
        comparison = Comparison(list(map(str, ranks[:200])), list(map(str, ranks[200:])), rng)
        alarms += comparison.difference(ranks <= 30).is_significant(2)
    assert alarms <= 2


def test_the_shift_in_predictions_its_words_and_the_features_that_vanished_or_spread(tmp_path):
    live = written(400, 1, offer=0.6)
    problems = drift_of(audit(live, out=tmp_path))
    rise = np.mean(np.array(model(live)) > 0.5) - np.mean(np.array(model(AUDITED)) > 0.5)
    assert problems.loc["predictions", "harm"] == pytest.approx(rise)
    assert '"offer"' in problems.loc["predictions", "sentence"]
    assert "vanished" in problems.loc["prize", "sentence"]
    assert "spread" in problems.loc["offer", "sentence"]
    assert problems.loc["prize", "low"] < share_with("prize", AUDITED) < problems.loc["prize", "high"]
    assert ((problems.low <= problems.harm) & (problems.harm <= problems.high)).all()
    word = pd.read_csv(tmp_path / "drift_words.csv").iloc[0]
    change = share_with("offer", live) - share_with("offer", AUDITED)
    assert (word.word, word.contribution) == ("offer", pytest.approx(change * (expit(3) - expit(-3))))


@pytest.fixture
def with_new_topics(tmp_path):
    live = ["", *written(200, 1), *written(80, 2, RECIPES, xylocoin=1), *written(50, 3, TRAVEL, offer=0)]
    return audit(live, out=tmp_path)


def test_new_topics_come_first_and_are_grouped_with_their_words(with_new_topics, tmp_path):
    novel = with_new_topics.novel
    assert list(novel.columns) == ["row", "novelty", "group"]
    assert set(novel.row[:130]) == set(range(201, 331))
    groups = novel.set_index("row").group.sort_index()
    assert (set(groups.loc[201:280]), set(groups.loc[281:])) == ({1}, {2})
    words = pd.read_csv(tmp_path / "novel_groups.csv").words.str.split(", ")
    assert words[0][0] == "xylocoin"
    assert set(words[1]) <= set(TRAVEL)
    assert drift_of(with_new_topics).loc["novel texts", "harm"] == pytest.approx(130 / 330, abs=0.05)


def test_live_words_are_shown_but_stay_out_of_the_files_to_commit(with_new_topics, tmp_path):
    assert 'New words behind it: "xylocoin"' in str(with_new_topics)
    assert "quillfeather" in (tmp_path / "audit.html").read_text()
    committed = [tmp_path / "audit.json", *tmp_path.glob("audit-*")]
    content = "".join(file.read_text() for file in committed)
    assert not [word for word in ("xylocoin", *RECIPES, *TRAVEL) if word in content]
    pd.testing.assert_frame_equal(whyword.load_audit(tmp_path).novel, with_new_topics.novel)

    for file in set(tmp_path.iterdir()) - set(committed):
        file.unlink()
    checkout = whyword.load_audit(tmp_path)
    assert checkout.findings == with_new_topics.findings
    with pytest.raises(whyword.WhywordError, match=r"novel\.json"):
        _ = checkout.novel


def test_what_the_training_texts_cover_is_not_novel():
    live = written(200, 1) + written(100, 2, RECIPES)
    assert "novel texts" in drift_of(audit(live)).index
    assert "novel texts" not in drift_of(audit(live, train=(written(300, 3, RECIPES), None))).index


def test_auditing_the_training_texts_does_not_make_all_others_novel():
    assert drift_of(audit(written(300, 1), train=(AUDITED, None))).empty


def test_pairs():
    live = list(zip(written(200, 2), written(200, 3, RECIPES, offer=0.8), strict=True))
    result = audit(live, list(zip(AUDITED, written(300, 1), strict=True)))
    assert {"predictions", "novel texts"} <= set(drift_of(result).index)


@pytest.mark.parametrize("kind", ["folder", "error", "shape"])
def test_without_an_encoder_the_audit_goes_on_and_says_what_is_missing(kind, tmp_path):
    (tmp_path / "private").mkdir()
    encoder = {"folder": str(tmp_path / "private"), "error": lambda texts: 1 / 0, "shape": lambda texts: [1.0]}[kind]
    with pytest.warns(UserWarning, match="encoder"):
        result = audit(written(300, 1, offer=0.6), encoder=encoder, out=tmp_path / "audit")
    assert result.novel.empty
    assert "predictions" in drift_of(result).index
    assert any("Novel live texts were not looked for" in note for note in result.notes)
    assert not any(str(tmp_path) in file.read_text() for file in (tmp_path / "audit").glob("audit*"))


def test_the_folder_keeps_an_encoders_id(tmp_path, monkeypatch):
    asked = []

    def record(texts, name):
        asked.append(name)
        return encoder_for(texts, lambda some: HashingVectorizer(n_features=64).transform(some).toarray())

    monkeypatch.setattr("whyword.audits.live.comparison.encoder_for", record)
    audit(written(20, 1), encoder="own/encoder", out=tmp_path)
    audit(written(20, 1), out=tmp_path)
    assert asked == ["own/encoder"] * 2
    assert json.loads((tmp_path / "audit-judgements.json").read_text())["encoder"] == "own/encoder"


@pytest.mark.slow
def test_the_default_encoder_puts_like_texts_close_in_any_order():
    texts = [
        "I have lost my card and need a new one",
        "What is the weather?",
        "my card is gone",
        ("Is it raining?", "No"),
    ]
    vectors = encoder_for(texts).encode(texts)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert (vectors @ vectors.T - np.eye(4)).argmax(axis=1).tolist() == [2, 3, 0, 1]
