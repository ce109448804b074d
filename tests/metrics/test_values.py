"""Every metric on a model whose outputs can be added up by hand."""

from itertools import permutations
from math import log

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from toys import Spy, additive, figure, logistic, reviews

import whyword
from whyword.metrics.agreement import rank_correlation

# p = 0.48 + 0.1 - 0.08 + 0.2 + 0 + 0.05. From the top, the removals leave 0.55, 0.45, 0.40, 0.40 and 0.48.
TEXT = "good dull great plot fine"
EFFECTS = [0.1, -0.08, 0.2, 0, 0.05]


@pytest.fixture(scope="module")
def run():
    return whyword.evaluate(additive, [TEXT], methods=["omission", "random"], k=(1, 2, 20), metrics=["naopc"])


@pytest.mark.parametrize(
    ("evidence", "k", "left", "removed"),
    [
        ("all", 1, 0.55, 0.2),
        ("all", 2, 0.45, 0.3),
        ("all", 20, 0.48, 0.43),
        ("positive", 2, 0.45, 0.3),
        ("positive", 20, 0.40, 0.35),
        ("negative", 1, 0.83, 0.08),
        ("negative", 20, 0.83, 0.08),
    ],
)
def test_the_metrics_at_each_k(run, evidence, k, left, removed):
    assert figure(run, "omission", "aopc", evidence, k).mean == pytest.approx(0.75 - left)
    assert figure(run, "omission", "log_odds", evidence, k).mean == pytest.approx(log(left / 0.75))
    assert figure(run, "omission", "raopc", evidence, k).mean == pytest.approx((0.75 - left) * removed / 0.43)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("area", (0.2 + 0.3 + 0.35 + 0.35 + 0.27) / 5),
        ("switching_point", 2 / 5),
        ("switched", 1),
        ("comprehensiveness", (4 * 0.2 + 0.35) / 5),
        ("sufficiency", (4 * 0.07 - 0.08) / 5),
        ("naopc", 1),
        ("identity", 0),
        ("stability", 1),
        ("queries", 6),
    ],
)
def test_the_metrics_without_k(run, metric, expected):
    assert figure(run, "omission", metric).mean == pytest.approx(expected)


def test_naopc_lies_between_the_worst_and_the_best_order(run):
    drops = [np.cumsum(order).mean() for order in permutations(EFFECTS)]
    random_drop = np.cumsum(np.array(EFFECTS)[np.argsort(-next(run.explanations("random")).scores)]).mean()
    assert figure(run, "random", "naopc").mean == pytest.approx((random_drop - min(drops)) / (max(drops) - min(drops)))


def test_an_undefined_value_is_missing_and_counted(run):
    flat = whyword.evaluate(additive, ["the plot", TEXT], methods=["omission"], metrics=["naopc"])
    for row in (
        figure(flat, "omission", "raopc", "all", 2),
        *(figure(flat, "omission", name) for name in ("stability", "naopc")),
    ):
        assert (row.n, row.missing) == (1, 1)
    row = figure(run, "random", "raopc", "all", 2)
    assert (np.isnan(row.mean), row.n, row.missing) == (True, 0, 1)


def test_a_prediction_that_never_switches():
    run = whyword.evaluate(additive, ["awful plot"], methods=["omission"])
    assert (figure(run, "omission", "switching_point").mean, figure(run, "omission", "switched").mean) == (1, 0)


def test_ties_rank_by_position_and_the_switch_search_stops_early():
    spy = Spy(lambda texts: [0.9 if "w29 " in text else 0.1 for text in texts])
    text = " ".join(f"w{number}" for number in range(400))
    run = whyword.evaluate(spy, [text], methods=[lambda probe, rng: np.ones(400)], reference=False, repeats=0)
    assert figure(run, "<lambda>", "switching_point").mean == 30 / 400
    # The other rows are the random control's.
    assert 30 < sum(map(text.endswith, spy.seen)) < 60


def test_log_odds_stay_finite_and_a_clip_is_counted():
    sure = whyword.load(lambda texts: [1000 if "a" in text else -1000 for text in texts], outputs="logits")
    assert figure(whyword.evaluate(sure, ["a b"], methods=["omission"]), "omission", "log_odds", "all", 2).mean == -1000
    run = whyword.evaluate(lambda texts: [float("a" in text) for text in texts], ["a b"], methods=["omission"])
    assert figure(run, "omission", "log_odds", "all", 2).mean == pytest.approx(log(1e-12))
    assert figure(run, "omission", "clipped", "all", 2).mean == 1


def test_the_second_explanation_has_a_separate_stream_and_cache():
    run = whyword.evaluate(logistic, reviews(5), methods=["lime", "random"], repeats=3)
    assert (figure(run, "lime", "identity").mean, figure(run, "lime", "identity").n) == (1, 3)
    noise = np.random.default_rng(0)
    noisy = whyword.evaluate(lambda texts: noise.random(len(texts)), [TEXT], methods=["omission", "wordsworth"])
    assert figure(noisy, "omission", "identity").mean == figure(noisy, "wordsworth", "identity").mean == 1


def test_intervals_and_subsets():
    texts = ["great plot", "good plot", "fine plot", "awful plot", "dull plot"]
    run = whyword.evaluate(additive, texts, [1, 1, 0, 0, None], methods=["omission"], k=[1])
    drops = [0.2, 0.1, 0.05, 0.25, 0.08]
    everything, right, wrong = (figure(run, "omission", "aopc", "all", 1, name) for name in ("all", "right", "wrong"))
    assert (everything.low, everything.high) == pytest.approx(stats.ttest_1samp(drops, 0).confidence_interval())
    assert (right.mean, right.n, wrong.mean, wrong.n) == pytest.approx((0.55 / 3, 3, 0.05, 1))
    tenfold = figure(whyword.evaluate(additive, texts * 10, methods=["omission"], k=[1]), "omission", "aopc", "all", 1)
    assert (tenfold.n, tenfold.low, tenfold.high) == pytest.approx((50, everything.low, everything.high))


def test_an_independent_label_switches_by_crossing_one_half():
    model = whyword.load(
        lambda texts: [[0.6, 0.95 - 0.4 * ("a" not in t) - 0.3 * ("b" not in t)] for t in texts], outputs="multilabel"
    )
    run = whyword.evaluate(model, ["a b c d"], [[0, 1]], methods=["omission"])
    assert figure(run, "omission", "switching_point").mean == 2 / 4


def test_a_regression_explains_its_value_and_refuses_class_metrics():
    model = whyword.load(lambda texts: [len(text.replace(" ", "")) for text in texts], outputs="regression")
    run = whyword.evaluate(model, ["a bbb cc"], k=[1])
    assert figure(run, "shap", "aopc", "all", 1).mean == 3
    assert not {"log_odds", "switching_point", "switched"} & set(run.summary().metric)
    with pytest.raises(whyword.WhywordError, match="log_odds needs classes"):
        whyword.evaluate(model, ["a"], metrics=["log_odds"])


def test_plausibility_equals_scikit_learn_s():
    run = whyword.evaluate(additive, [TEXT, "no marks"], methods=["omission"], rationales=[[[0, 2], [16, 25]], []])
    marked, top = [1, 0, 0, 1, 1], [1, 0, 1, 0, 1]
    expected = {
        "token_f1": metrics.f1_score(marked, top),
        "iou": metrics.jaccard_score(marked, top),
        "auprc": metrics.average_precision_score(marked, EFFECTS),
    }
    for name, value in expected.items():
        assert (figure(run, "omission", name).mean, figure(run, "omission", name).missing) == (pytest.approx(value), 1)
    with pytest.raises(whyword.WhywordError, match="inside its text"):
        whyword.evaluate(additive, [TEXT], rationales=[[[0, 99]]])


def test_agreement():
    other = whyword.Imported({TEXT: [(0, 4, 3), (5, 9, 2), (10, 15, 1)]})
    table = whyword.evaluate(additive, [TEXT], methods=["omission", other], k=(1, 2)).agreement()
    assert table["mean"].tolist() == pytest.approx([stats.spearmanr(EFFECTS, [3, 2, 1, 0, 0])[0], 0, 0.5])


def test_rank_correlation_equals_scipy_s_with_ties():
    for first, second in np.random.default_rng(0).integers(0, 6, (20, 2, 15)):
        assert rank_correlation(first, second) == pytest.approx(stats.spearmanr(first, second)[0])


@pytest.mark.parametrize("deciding", [99, 100, 137, 1500])
def test_a_late_switch_takes_few_rows(deciding):
    spy = Spy(lambda texts: [0.9 if f"w{deciding} " in text else 0.1 for text in texts])
    text = " ".join(f"w{number}" for number in range(2000))
    run = whyword.evaluate(spy, [text], methods=[lambda probe, rng: np.ones(2000)], reference=False, repeats=0)
    assert figure(run, "<lambda>", "switching_point").mean == (deciding + 1) / 2000
    assert 100 < sum(map(text.endswith, spy.seen)) < 170


def test_a_pair_s_rationale_lies_in_its_first_text():
    run = whyword.evaluate(additive, [("great plot", "some cast")], methods=["omission"], rationales=[[[0, 5]]])
    assert figure(run, "omission", "token_f1").mean == figure(run, "omission", "auprc").mean == 1
