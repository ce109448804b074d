import json
import shutil
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import embedded, text_on_page
from toys import figure, results, reviews, total

import whyword
from whyword.cli import main
from whyword.options import RuleName
from whyword.studies.rules import Rule, invent_words
from whyword.text.units import clean

TEXTS = [text.rsplit(" ", 1)[0] for text in reviews(1500)]
LABELS = ["good" if total(text) > 0.1 else "bad" if total(text) < -0.1 else "mixed" for text in TEXTS]
OPTIONS = {"methods": ["omission", "random"], "length": 12, "epochs": 25, "share": 0.4, "learning_rate": 0.01}
OPTIONS |= {"budget": 20, "explained": 100, "reference": False, "repeats": 0, "progress": False}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return whyword.plant("cnn", TEXTS, LABELS, out=tmp_path_factory.mktemp("planted"), **OPTIONS)


def test_omission_finds_the_single_rule_and_random_is_at_chance(trained):
    assert figure(trained, "omission", "precision").mean > 0.95
    # Each text has ten words and a planted one.
    for metric, chance in (("precision", 1 / 11), ("rank", 6)):
        measured = figure(trained, "random", metric)
        assert measured.low < chance < measured.high
    for metric in ("precision", "rank"):
        assert trained.verdict(metric=metric).leaders == ["omission"]


def test_the_options_given_are_kept(trained):
    training = json.loads((trained.folder / "model" / "whyword.json").read_bytes())["training"]
    assert training["settings"]["learning_rate"] == 0.01
    assert training["figures"]["train_size"] == 25 * (len(TEXTS) - training["figures"]["test_size"])


def test_the_page_marks_the_planted_words(trained):
    words = json.loads((trained.folder / "planting.json").read_bytes())["words"]
    explained = {explanation.text: explanation.words for explanation in trained.explanations()}
    page_texts = embedded(trained.to_html())["texts"]
    assert len(page_texts) == 100
    for text in page_texts:
        (unit,) = text["planted"]
        assert explained[text_on_page(text)][unit] in words


def test_it_continues_with_a_custom_method_and_trains_nothing_again(trained, tmp_path, monkeypatch):
    def last(probe, rng):
        return np.arange(len(probe))

    folder = shutil.copytree(trained.folder, tmp_path / "run")
    monkeypatch.setattr("whyword.studies.planting.train", None)
    run = whyword.plant("cnn", TEXTS, LABELS, out=folder, **OPTIONS | {"methods": ["omission", "random", last]})
    assert results(trained)[1].items() <= results(run)[1].items()
    assert figure(run, "last", "precision").mean < 0.25
    with pytest.raises(whyword.WhywordError, match="other rule"):
        whyword.plant("cnn", TEXTS, LABELS, out=folder, rule="ordered", **OPTIONS)


def test_the_report_command_judges_by_any_metric(trained, tmp_path):
    assert main(["report", str(trained.folder), "--metric", "rank", "--out", str(tmp_path / "page.html")]) == 0
    assert "omission: it looks best by rank" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_defaults_learn_a_rule_of_two_words_from_few_texts_and_the_run_continues(tmp_path, monkeypatch):
    texts, labels = TEXTS[:400], LABELS[:400]
    options = {"rule": "ordered", "methods": ["omission"], "explained": 3, "metrics": ["naopc"], "progress": False}
    run = whyword.plant("cnn", texts, labels, out=tmp_path, **options)
    assert json.loads((tmp_path / "planting.json").read_bytes())["checks"]["follows the rule"] >= 0.95
    assert figure(run, "omission", "naopc").n == 3
    # Each text has ten words and two planted ones.
    assert json.loads((tmp_path / "model" / "whyword.json").read_bytes())["length"] == 12
    monkeypatch.setattr("whyword.studies.planting.train", None)
    assert results(whyword.plant("cnn", texts, labels, out=tmp_path, **options)) == results(run)


def test_a_rule_that_was_not_learnt_gives_no_verdict(tmp_path):
    with pytest.raises(whyword.WhywordError, match=r"did not learn the ordered rule.*more epochs"):
        whyword.plant("cnn", TEXTS[:200], LABELS[:200], rule="ordered", out=tmp_path, **OPTIONS | {"epochs": 1})
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("count", "extra", "options", "cause"),
    [
        (60, 0, {}, "Too few texts"),
        (500, 4, {}, "class rare is too small"),
        (500, 0, {"vocabulary": 5}, "Raise vocabulary"),
        (500, 0, {"rule": "double"}, "double"),
        (500, 0, {"methods": ["lyme"]}, "lyme"),
        (500, 0, {"share": 1}, "share"),
        (500, 0, {"metrics": ["area_infill"]}, "as a judge"),
        (500, 0, {"verdict_metric": "token_f1"}, "needs rationales"),
    ],
)
def test_what_cannot_be_planted_is_refused_before_training(count, extra, options, cause, tmp_path):
    labels = [*LABELS[:count], *["rare"] * extra]
    with pytest.raises(whyword.WhywordError, match=cause):
        whyword.plant("cnn", TEXTS[: len(labels)], labels, out=tmp_path / "run", **OPTIONS | options)
    assert not (tmp_path / "run").exists()


@given(st.text("ab ,.<>/r\n'", max_size=30).filter(clean), st.sampled_from(get_args(RuleName)), st.integers(0, 99))
def test_planted_words_survive_cleaning_and_leave_the_others(text, name, seed):
    rng = np.random.default_rng(seed)
    rule = Rule(name, invent_words(4, (), rng), max_position=3)
    planted, spans = rule.plant(text, 1, rng)
    words = [planted[start:end] for start, end in spans]
    assert rule.words[1] in words
    assert name != "ordered" or words[0] == rule.words[1]
    cleaned = clean(planted).split(" ")
    assert [word for word in cleaned[:5] if word in rule.words] == words
    assert [word for word in cleaned if word not in rule.words] == clean(text).split(" ")


def test_invented_words_are_not_in_the_data():
    first = invent_words(3, (), np.random.default_rng(0))
    assert not {*first} & {*invent_words(30, first, np.random.default_rng(0))}


@pytest.mark.parametrize("metric", ["precison", "raopc"])
def test_a_wrong_metric_is_refused_before_training(metric, tmp_path, capsys):
    data = tmp_path / "data.csv"
    data.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in zip(TEXTS, LABELS, strict=True)))
    assert main(["plant", "cnn", str(data), "--out", str(tmp_path / "run"), "--metric", metric]) == 2
    assert f"Unknown metric '{metric}'" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
