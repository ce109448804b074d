"""How good the explanations are, on real models."""

import harness
import numpy as np
import shap

import whyword
from whyword.explainers.catalogue import METHODS
from whyword.querying.probe import Probe
from whyword.querying.settings import ProbeSettings


def of_size(args, model, least, most, count):
    texts = harness.sentences(args)
    return [text for text in texts if least <= len(model.read(text, "words").units) <= most][:count]


def means(run, metric):
    summary = run.summary().query("subset == 'all'")
    return summary[(summary.metric == metric) & (summary.evidence.fillna("all") == "all")]


def search_short(args):
    """naopc against exact bounds, on 50 SST-2 sentences of 6 to 12 units."""
    model = whyword.load(args.model)
    texts = of_size(args, model, 6, 12, 50)
    run = whyword.evaluate(model, texts, methods=["search", "omission", "random"], metrics=["naopc"], repeats=0)
    print(means(run, "naopc")[["method", "mean", "low", "high", "n"]].round(4).to_string())


def search_long(args):
    """Every method on 100 held-out reviews with the IMDB BiLSTM, with types and padding."""
    model, texts = harness.bilstm(args)
    entered = [*METHODS, whyword.Lime(budget=5000)]
    run = whyword.evaluate(model, texts[:100], methods=entered, units="types", removal="pad", repeats=0)
    print(means(run, "aopc").pivot(index="method", columns="k", values="mean").round(3).to_string())
    print("most queries of search:", max(explanation.queries for explanation in run.explanations("search")))
    print(run.verdict(), run.verdict().leaderboard.round(3).to_string(), sep="\n")


def shapley(args):
    """Leverage SHAP and shap's KernelExplainer at 500 queries against exact values, on 8 sentences of 12-14 units."""
    model = whyword.load(args.model)
    ours, theirs, covered = [], [], []
    for text in of_size(args, model, 12, 14, 8):
        # One probe, so that every estimate reads the outputs that the exact values rest on.
        probe = Probe(model, model.read(text, "words"), ProbeSettings())
        truth = whyword.Shapley(budget=2 ** len(probe))(probe, np.random.default_rng(0)).values
        for seed in range(10):
            estimate = whyword.Shapley(budget=500)(probe, np.random.default_rng(seed))
            ours.extend(estimate.values - truth)
            covered.extend(abs(estimate.values - truth) <= 1.96 * estimate.errors)
            np.random.seed(seed)  # noqa: NPY002
            kernel = shap.KernelExplainer(probe, np.zeros((1, len(probe))))
            theirs.extend(kernel.shap_values(np.ones(len(probe)), nsamples=498, l1_reg=False, silent=True) - truth)
    ours, theirs = (np.sqrt(np.mean(np.square(errors))) for errors in (ours, theirs))
    print(f"root mean square error {ours:.5f} against {theirs:.5f}; 95% intervals cover {np.mean(covered):.1%}")


def gap(args):
    """Integrated Gradients' completeness gap on 100 SST-2 sentences."""
    model = whyword.load(args.model)
    for method in (whyword.IntegratedGradients(), whyword.IntegratedGradients(steps=50)):
        all_details = [whyword.explain(model, text, method=method).details for text in harness.sentences(args)[:100]]
        gaps, points = np.array([(details["gap"], details["points"]) for details in all_details]).T
        print(f"{method}: {np.sum(gaps > 0.01)} above 0.01, worst {gaps.max():.4f}, {points.mean():.1f} points")


def plausibility(args):
    """Agreement with the rationales of Yelp-HAT (Sen et al., 2020), on 100 reviews with the IMDB BiLSTM."""
    model, _ = harness.bilstm(args)
    data = whyword.read_data(args.data / "yelp_hat_rationales.csv.gz", rationale_column="rationale", sample=100)
    run = whyword.evaluate(model, data.texts, rationales=data.rationales, reference=False, repeats=0)
    table = run.summary().query("metric in ('token_f1', 'iou', 'auprc')")
    print(table.pivot(index="method", columns="metric", values="mean").round(3).to_string())
    print("texts without a rationale:", table.missing.max())


if __name__ == "__main__":
    harness.run(search_short, search_long, shapley, gap, plausibility)
