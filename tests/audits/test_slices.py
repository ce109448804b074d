"""Slices by pattern, class and column, calibration, blank texts, pairs and wrong labels."""

import json

import numpy as np
import pandas as pd
import pytest
from invented import audit, by_rule, english_reviews, fires_on, problems_of, row_of, texts_with
from scipy.special import expit

import whyword
from whyword.audits.slicing import Unusable, group_by

SPLENDID = by_rule(lambda text: "splendid" in text)


def test_a_real_slice_and_its_words(tmp_path):
    texts = [text if "zorp" in text else f"{text} wab" for text in texts_with("zorp", share=0.2)[0]]
    result = audit(fires_on("zorp|waa"), texts, [int("waa" in text) for text in texts], out=tmp_path)
    wrong = [row for row, text in enumerate(texts) if "zorp" in text and "waa" not in text]
    assert result.slices.iloc[0].tolist() == ["zorp", 60, len(wrong) / 60, True, ""]
    assert "zorp" not in " ".join(result.slices.pattern[1:])
    assert problems_of(result, "slice").set_index("subject").harm["zorp"] == pytest.approx(len(wrong) / 300)
    words = pd.read_csv(tmp_path / "mistake_words.csv").iloc[0]
    assert (words.label, words.predicted, words.word, words.texts) == (0, 1, "zorp", len(wrong))
    assert sorted(pd.read_csv(tmp_path / "mistakes.csv").row) == wrong
    confusion = json.loads((tmp_path / "confusion.json").read_text())
    assert {"label": "0", "predicted": "1", "texts": len(wrong)} in confusion


def test_a_length_can_be_a_slice():
    texts = [text if row % 4 else f"{text} {text}" for row, text in enumerate(texts_with()[0])]
    labels = [int("waa" in text) ^ (len(text) > 60 and row % 8 == 0) for row, text in enumerate(texts)]
    assert audit(fires_on("waa"), texts, labels, budget=100).slices.iloc[0].tolist()[:2] == ["[more than 12 words]", 75]


def test_negations_are_one_slice():
    texts, labels = english_reviews()
    negations = ["Not", "Never", "It isn't", "Hardly", "No"]
    texts[:25] = [f"{negations[row % 5]} {text}" for row, text in enumerate(texts[:25])]
    labels[:25] ^= 1
    row = row_of(audit(SPLENDID, texts, labels, budget=100).slices, "[negation]")
    assert (row.texts, row.error_rate, row.real) == (25, 1, True)


@pytest.mark.slow
def test_chance_gives_no_real_slice_or_column_even_where_texts_repeat():
    alarms = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        texts, labels = texts_with("zorp", count=100, seed=seed)
        labels ^= rng.random(100) < 0.15
        columns = {"shop": [*rng.choice(list("abcd"), 100)] * 5, "price": [*rng.random(100)] * 5}
        result = audit(fires_on("zorp"), texts * 5, [*labels] * 5, columns=columns, budget=100)
        alarms += result.slices.real.any() or "column" in set(result.problems.kind)
    assert alarms <= 1


def test_each_class_has_its_precision_and_recall_and_a_weak_one_is_a_problem(tmp_path):
    texts, labels = english_reviews()
    labels[:60:2] = 1
    result = audit(SPLENDID, texts, labels, budget=100, out=tmp_path)
    classes = pd.read_csv(tmp_path / "classes.csv").to_numpy()
    assert classes == pytest.approx(np.array([[1, 180, 1, 150 / 180], [0, 120, 120 / 150, 1]]))
    assert "wrong on 17% of the 180 texts labelled class 1" in " ".join(result.problems.sentence)


def test_each_label_of_a_multi_label_model_is_listed(tmp_path):
    texts, _ = texts_with()
    truth = np.array([[word in text for word in ("waa", "wab")] for text in texts]).astype(int)
    model = whyword.load(
        lambda texts: [[0.9 * ("waa" in text), 0.1] for text in texts], classes=["a", "b"], outputs="multilabel"
    )
    audit(model, texts, truth, budget=100, out=tmp_path)
    assert pd.read_csv(tmp_path / "classes.csv").set_index("class").recall.to_dict() == {"b": 0, "a": 1}


@pytest.mark.parametrize(("logit", "is_too_sure"), [(np.log(4), False), (6, True)])
def test_calibration(logit, is_too_sure, tmp_path):
    texts, labels = english_reviews(400)
    labels[np.arange(400) % 10 < 2] ^= 1
    result = audit(
        lambda texts: expit([logit if "splendid" in text else -logit for text in texts]),
        texts,
        labels,
        budget=100,
        out=tmp_path,
    )
    assert pd.read_csv(tmp_path / "calibration.csv").iloc[0].tolist() == pytest.approx([expit(logit), 400, 0.8])
    assert ("calibration" in set(result.problems.subject)) == is_too_sure
    assert "The probability of the decision" in result.to_html()


@pytest.mark.parametrize(("blank_labels", "is_reported"), [([1] * 12, True), ([0, 1] * 6, False)])
def test_blank_texts_with_one_label(blank_labels, is_reported):
    texts, labels = english_reviews()
    result = audit(SPLENDID, [*texts, *[" "] * 12], [*labels, *blank_labels], budget=100)
    assert ("[blank text]" in set(result.problems.subject)) == is_reported


def test_what_a_model_gets_right_from_one_text_of_a_pair():
    seconds, labels = english_reviews()
    pairs = list(zip(texts_with()[0], seconds, strict=True))
    result = audit(lambda pairs: SPLENDID([second for _, second in pairs]), pairs, labels)
    harms = problems_of(result, "slice").set_index("subject").harm
    assert harms.to_dict() == {"second text alone": 0.5}


def test_wrong_labels_rank_first_and_are_counted():
    texts, labels = english_reviews()
    flipped = [7, 20, 133, 298]
    labels[flipped] ^= 1
    result = audit(SPLENDID, ["", *texts], [None, *labels], budget=100)
    assert sorted(result.labels.row[:4]) == [row + 1 for row in flipped]
    assert result.labels.doubt.tolist() == pytest.approx([0.95] * 4 + [0.05] * 296)
    assert result.labels.doubted.tolist() == [True] * 4 + [False] * 296
    assert sorted(result.labels.text[:4]) == sorted(texts[row] for row in flipped)
    assert problems_of(result, "labels").harm.tolist() == [4 / 300]


@pytest.mark.parametrize("answer", [lambda text: 0.3, lambda text: 0.9 + len(text) % 7 / 100])
def test_a_model_that_tells_no_classes_apart_doubts_no_label(answer):
    result = audit(lambda texts: list(map(answer, texts)), *english_reviews(), budget=100)
    assert not result.labels.doubted.any()
    assert problems_of(result, "labels").empty


def test_an_unsure_model_doubts_no_label():
    texts, labels = english_reviews()
    labels[:90] ^= 1
    assert problems_of(
        audit(lambda texts: [0.4 + 0.2 * ("splendid" in text) for text in texts], texts, labels, budget=100), "labels"
    ).empty


def test_a_source_with_more_mistakes_and_a_column_that_gives_the_label_away():
    texts, labels = english_reviews()
    labels[:20] ^= 1
    columns = pd.DataFrame(
        {"source": ["forum"] * 50 + ["shop"] * 250, "stars": 1 + 4 * labels, "id": range(300), "title": texts}
    )
    result = audit(SPLENDID, texts, labels, columns=columns.set_axis(range(900, 1200)), budget=100)
    assert row_of(result.slices, "forum")[2:] == (50, 0.4, True, "source")
    sentences = problems_of(result, "column").set_index("subject").sentence
    assert 'wrong on 40% of the 50 texts whose source is "forum", against 0%' in sentences["source"]
    assert "gives the label away: it alone gets 100%" in sentences["stars"]
    assert all(f'The column "{name}" was passed over' in str(result) for name in ("id", "title"))


def test_a_word_whose_meaning_changes_between_sources():
    texts, labels = english_reviews(400)
    sources = np.where(np.arange(400) < 200, "films", "phones")
    has_word = (labels == 1) == (sources == "films")
    texts = [f"{text} unpredictable" if has else text for text, has in zip(texts, has_word, strict=True)]
    (sentence,) = problems_of(
        audit(SPLENDID, texts, labels, columns={"source": sources}, budget=100), "column"
    ).sentence
    assert 'The meaning of "unpredictable" changes with the column "source"' in sentence


DAYS = pd.date_range("2020-01-01", periods=100)


@pytest.mark.parametrize(
    "values",
    [
        DAYS,
        DAYS.strftime("%Y-%m-%d"),
        DAYS.strftime("%B %d, %Y "),
        DAYS.strftime("%d.%m.%Y"),
        DAYS.strftime("%m/%d/%Y"),
    ],
)
def test_dates_are_cut_into_ranges_however_they_are_written(values):
    grouping = group_by("day", [*values, None])
    assert grouping.names[::4] == ["2020-01-01 to 2020-01-20", "2020-03-21 to 2020-04-09"]
    assert grouping.names[grouping.groups[-1]] == "(empty)"


def test_numbers_from_a_csv_are_cut_into_ranges():
    assert group_by("price", [f"{number / 2}" for number in range(100)]).names[0] == "0 to 9.5"


def test_dates_that_could_be_read_two_ways_are_not_guessed():
    with pytest.raises(Unusable, match="day or the month"):
        group_by("day", [f"{day}/{month}/2020" for day in range(1, 9) for month in range(1, 9)])


def test_ranges_within_one_day_are_named_by_their_times():
    names = group_by("time", list(pd.date_range("2024-01-01", periods=200, freq="5min"))).names
    assert names[0] == "2024-01-01 00:00:00 to 2024-01-01 03:15:00"


def test_repeats_do_not_make_a_constant_model_seem_to_read_one_text():
    pairs = list(zip(texts_with(count=100)[0], texts_with(count=100, seed=1)[0], strict=True))
    result = audit(lambda pairs: [0.2] * len(pairs), pairs + pairs[-1:] * 60, [0] * 80 + [1] * 80)
    assert not result.problems.subject.str.endswith("alone").any()
