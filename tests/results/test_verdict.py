import numpy as np
import pytest
import tiny
from toys import additive, figure, logistic, reviews

import whyword
from whyword.results import sentences
from whyword.results.statistics import Contest


def simulated(seed, lead, texts=40, methods="ab"):
    """Skewed areas that share each text's difficulty."""
    rng = np.random.default_rng(seed)
    shared = rng.beta(0.5, 0.5, texts)
    areas = {name: shared - rng.exponential(0.15, texts) for name in methods}
    areas["a"] += lead
    return Contest(areas, np.ones(texts)).leaders(list(methods))


@pytest.mark.parametrize(("texts", "methods"), [(10, "ab"), (40, "ab"), (40, "abcd")])
def test_equal_methods_seldom_have_a_winner(texts, methods):
    assert np.mean([len(simulated(seed, 0, texts, methods)) < len(methods) for seed in range(2000)]) <= 0.07


def test_a_planted_difference_is_found():
    assert np.mean([simulated(seed, 0.15) == ["a"] for seed in range(200)]) >= 0.95


def noise(probe, rng):
    return rng.random(len(probe))


def backwards(probe, rng):
    return probe(~np.eye(len(probe), dtype=bool)) - probe.whole


def test_the_verdict_of_a_run():
    run = whyword.evaluate(additive, reviews(40), methods=["omission", "shap", noise, backwards])
    verdict = run.verdict()
    assert sorted(verdict.leaders) == ["omission", "shap"]
    for expected in (
        "are tied for the lead on 40 texts",
        "noise cannot be told from random",
        "backwards does worse than random",
        "omission 100%",
        "The cheapest of the leaders is",
        "not checked under a second removal",
    ):
        assert expected in str(verdict)
    board = verdict.leaderboard.set_index("method")
    assert board.area["omission"] == pytest.approx(figure(run, "omission", "area").mean)
    assert (board.share["random"], board.share["search"]) == (0, 1)


def test_search_never_competes_and_its_line_takes_the_best_order_of_each_text():
    run = whyword.evaluate(logistic, reviews(12, length=30), methods=[whyword.Search(budget=4), "omission", "random"])
    areas = run.by_text().query("metric == 'area'").pivot(index="row", columns="method", values="value")
    verdict = run.verdict()
    assert verdict.leaders == ["omission"]
    assert verdict.leaderboard.area[0] == pytest.approx(areas.max(axis=1).mean())
    assert verdict.leaderboard.area[0] > areas.search.mean()


def test_too_few_texts_give_no_verdict_however_often_they_repeat():
    verdict = whyword.evaluate(additive, reviews(4) * 10, methods=["omission", noise]).verdict()
    assert verdict.leaders == []
    assert "Too few texts" in str(verdict)


def test_the_second_removal_judges_the_same_scores():
    model, texts = whyword.load(tiny.shared("bert"), precision="float32"), reviews(10, length=2)
    by_deletion = whyword.evaluate(model, texts, methods=["random", noise, "omission"], reference=False)
    by_mask = whyword.evaluate(model, texts, methods=["random"], removal="mask", reference=False)
    second = by_deletion._results.dense("random", ("second_area", None, None))
    assert second.mean() == pytest.approx(figure(by_mask, "random", "area").mean, abs=1e-6)
    assert "Under a second removal (mask)" in str(by_deletion.verdict())


@pytest.mark.parametrize(
    ("lead", "expected"), [(1, "the order holds"), (0, "but a and b lead"), (-1, "not hold: b beats a")]
)
def test_what_is_said_of_a_second_removal(lead, expected):
    wobble, ones = np.tile([0.1, -0.1], 10), np.ones(20)
    main, second = (Contest({"a": gap + wobble, "b": 0 * ones}, ones) for gap in (1, lead))
    assert expected in sentences.second_opinion(main, second, ["a", "b"], "mask")
