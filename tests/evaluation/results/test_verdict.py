import numpy as np
import pytest
import tiny
from toys import additive, figure, logistic, reviews

import whyword
from whyword.cli.evaluate import print_run
from whyword.evaluation.results.paired_tests import PairedTests


def noise(probe, rng):
    return rng.random(len(probe))


def backwards(probe, rng):
    return probe(~np.eye(len(probe), dtype=bool)) - probe.whole


@pytest.mark.slow
def test_the_verdict_of_a_run():
    run = whyword.evaluate(additive, reviews(200), methods=["omission", "shap", noise, backwards], budget=60)
    verdict = run.verdict()
    assert sorted(verdict.leaders) == ["omission", "shap"]
    assert verdict.leaderboard.query("front").method.tolist() == verdict.leaders
    significant = verdict.differences.set_index(["first", "second"]).real
    assert (significant["omission", "shap"], significant["noise", "random"]) == (False, False)
    assert significant["omission", "noise"] and significant["backwards", "random"]
    assert "--judge infill" in str(verdict)
    board = verdict.leaderboard.set_index("method")
    assert board.area["omission"] == pytest.approx(figure(run, "omission", "area").mean)
    assert (board.share["random"], board.share["search"]) == (0, 1)


def test_search_never_competes_and_its_line_takes_the_best_order_of_each_text():
    run = whyword.evaluate(logistic, reviews(12, length=30), methods=[whyword.Search(budget=4), "omission", "random"])
    areas = run.by_text().query("metric == 'area'").pivot(index="row", columns="method", values="value")
    verdict = run.verdict()
    assert verdict.leaderboard.query("role == 'method'").method.tolist() == ["omission"]
    assert verdict.leaderboard.area[0] == pytest.approx(areas.max(axis=1).mean())
    assert verdict.leaderboard.area[0] > areas.search.mean()


def test_too_few_texts_give_no_verdict_however_often_they_repeat():
    verdict = whyword.evaluate(additive, reviews(4) * 10, methods=["omission", noise]).verdict()
    assert verdict.leaders == []
    assert "Too few texts" in str(verdict)


@pytest.mark.slow
def test_the_second_removal_judges_the_same_scores():
    model, texts = whyword.load(tiny.shared("bert"), precision="float32"), reviews(40, length=2)
    by_deletion = whyword.evaluate(model, texts, methods=["random", noise, "omission"], reference=False)
    by_mask = whyword.evaluate(model, texts, methods=["random"], removal="mask", reference=False)
    second = by_deletion._results.values_by_row("random", "second")
    assert second.mean() == pytest.approx(figure(by_mask, "random", "area").mean, abs=1e-6)
    assert "removed in another way (mask)" in str(by_deletion.verdict())


def test_repeats_change_nothing_in_the_verdict_and_narrow_no_interval():
    texts = reviews(12)
    once, repeated = (
        whyword.evaluate(logistic, rows, methods=["omission", noise]) for rows in (texts, texts + texts[:1] * 100)
    )
    assert repeated.verdict().differences.equals(once.verdict().differences)
    widths = [figure(run, "noise", "area") for run in (once, repeated)]
    assert widths[1].high - widths[1].low > widths[0].high - widths[0].low


def test_a_steady_lead_on_too_few_texts_is_called_that():
    verdict = whyword.evaluate(additive, reviews(12), methods=["omission", backwards]).verdict()
    assert verdict.leaders == []
    assert verdict.sentences[0].startswith("There is no leader: omission looks most faithful")
    assert "more texts to beat random" in str(verdict)
    assert not verdict.leaderboard.leads.any()


@pytest.mark.slow
def test_the_verdict_opens_with_advice_and_says_what_the_figure_means():
    texts = [f"great good {text}" for text in reviews(40, length=10)]
    run = whyword.evaluate(additive, texts, methods=["omission", noise], k=(1, 5, 50))
    advice, meaning, *_ = run.verdict().sentences
    top_drop, noise_drop = (figure(run, name, "aopc", "all", 5).mean for name in ("omission", "noise"))
    assert advice.startswith("Use omission")
    assert meaning.startswith(f"Removing the top 5 words lowers the probability by a mean of {top_drop:.3f} for omi")
    assert float(meaning.split()[-3]) == pytest.approx(noise_drop, abs=0.1)
    assert "K = 50 is not shown" in run.to_html()


def test_without_a_method_better_than_random_there_is_no_leader_even_if_random_was_left_out():
    run = whyword.evaluate(additive, reviews(40), methods=[noise, backwards], reference=False)
    verdict = run.verdict()
    assert verdict.leaders == []
    assert verdict.sentences[0].startswith("There is no leader")
    for names in (run.methods, verdict.leaderboard.method, run.summary().method, run.to_frame().method):
        assert set(names) == {"noise", "backwards"}


def test_on_a_tie_it_says_how_many_more_texts_would_decide():
    gaps = np.tile([0.3, -0.2], 15)
    tests = PairedTests({"a": gaps, "b": 0 * gaps}, 1)
    needed = tests.texts_to_decide("a", "b")
    for count, decided in ((needed // 2, False), (needed + 10, True)):
        assert PairedTests({"a": np.resize(gaps, count), "b": np.zeros(count)}, 1).beats("a", "b") == decided


@pytest.mark.slow
def test_a_verdict_by_another_metric_follows_its_direction():
    run = whyword.evaluate(additive, reviews(60), methods=["omission", "shap", backwards], budget=60)
    assert "backwards" not in run.verdict(metric="sufficiency").leaders
    assert "shap" not in run.verdict(metric="queries").leaders
    board = run.verdict(metric="switching_point").leaderboard.set_index("method")
    assert board.switching_point["shap"] == pytest.approx(figure(run, "shap", "switching_point").mean)
    for metric in ("precision", "raopc"):
        with pytest.raises(whyword.WhywordError, match="sufficiency"):
            run.verdict(metric=metric)


def test_an_interval_stays_within_its_metric_s_bounds(capsys):
    def keyword(texts):
        return [0.999 if "good" in text else 0.45 if "so" in text else 0.001 for text in texts]

    texts = [f"good lamp {number}" for number in range(11)] + ["so lamp"]
    run = whyword.evaluate(keyword, texts, methods=["omission"], k=[1], metrics=["naopc"])
    for metric in ("area", "switched", "switching_point", "naopc"):
        board = run.verdict(metric=metric).leaderboard.round(9)
        assert 0 <= board.low.min() <= board.high.max() <= 1, metric
    area = figure(run, "omission", "area")
    assert area.mean < area.high == 1
    print_run(run)
    assert f"omission method {area.mean:.3f} {area.low:.3f} 1.000" in " ".join(capsys.readouterr().out.split())


def test_the_verdict_says_how_sure_the_advice_is():
    def twin(probe, rng):
        return -backwards(probe, rng)

    texts = [f"great good {text}" for text in reviews(60, length=10)]
    run = whyword.evaluate(additive, texts, methods=["omission", twin, noise], k=[2], reference=False)
    advice, _, standing, needed, *_ = run.verdict().sentences
    advised, other = sorted(["omission", "twin"], key=lambda name: not advice.startswith(f"Use {name}"))
    # Which of the twins is cheaper depends on the clock.
    about_the_first = " The first on the leaderboard, omission, is significantly better than noise."
    assert standing == (
        f"On 60 texts, {advised} is not significantly different from {other}, "
        f"and significantly better than noise and random.{about_the_first * (advised == 'twin')}"
    )
    assert "over 100,000 more texts to beat" in needed
