"""Our numbers against Captum's, lime's and shap's, on the real model with the same units and removal."""

from functools import cache

import numpy as np
import pytest
import shap
import tiny
import torch
from captum.attr import FeatureAblation, LayerIntegratedGradients
from lime.lime_text import LimeTextExplainer
from toys import SST2, brute_force_shapley, probe_of, tangled
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import whyword

TEXTS = ["a slow start but a wonderful ending", "the unwatchable sequel is never truly funny"]


@pytest.fixture(scope="module")
def pair():
    return AutoModelForSequenceClassification.from_pretrained(SST2).eval(), AutoTokenizer.from_pretrained(SST2)


@pytest.fixture(scope="module")
def predict(pair):
    one = cache(lambda words: tiny.plain(*pair, " ".join(words)))
    return lambda texts: np.array([one(tuple(text.replace("∅", "").split())) for text in texts])


def captum_input(pair, text):
    network, tokenizer = pair
    encoding = tokenizer(text, return_tensors="pt")
    words = torch.tensor([[-1 if word is None else word for word in encoding.word_ids()]])
    return (lambda ids: network(ids).logits.softmax(-1)), encoding.input_ids, words


@pytest.mark.parametrize("text", TEXTS)
def test_omission_equals_captum_s_feature_ablation(pair, distilbert32, text):
    forward, ids, words = captum_input(pair, text)
    masked = torch.where(words < 0, ids, pair[1].mask_token_id)
    expected = FeatureAblation(forward).attribute(ids, masked, target=1, feature_mask=words + 1)
    explanation = whyword.explain(distilbert32, text, method="omission", removal="mask", target=1)
    assert explanation.scores == pytest.approx(
        [expected[words == word][0].item() for word in range(len(explanation.words))], abs=1e-4
    )


@pytest.mark.parametrize("text", TEXTS)
def test_fixed_step_ig_equals_captum_s(pair, distilbert32, text):
    forward, ids, words = captum_input(pair, text)
    captum = LayerIntegratedGradients(forward, pair[0].get_input_embeddings())
    expected = captum.attribute(ids, ids * (words < 0), target=1, n_steps=20).sum(-1)
    explanation = whyword.explain(distilbert32, text, method=whyword.IntegratedGradients(steps=20), target=1)
    assert explanation.scores == pytest.approx(
        [expected[words == word].sum().item() for word in range(len(explanation.words))], abs=1e-4
    )


def test_lime_correlates_with_the_lime_package(predict, distilbert32):
    text = TEXTS[0]
    explainer = LimeTextExplainer(bow=False, mask_string="", feature_selection="none", random_state=0)
    expected = dict(explainer.explain_instance(text, predict, num_samples=5000).as_map()[1])
    explanation = whyword.explain(distilbert32, text, method="lime", budget=5000, target=1)
    assert np.corrcoef(explanation.scores, [expected[word] for word in range(len(expected))])[0, 1] >= 0.95


@pytest.mark.parametrize("text", [TEXTS[0], "a lovely cast , but dull . skip it"])
def test_shap_correlates_with_the_partition_explainer(predict, distilbert32, text):
    masker = shap.maskers.Text(r"\s+", mask_token="∅")
    expected = shap.PartitionExplainer(predict, masker)([text], max_evals=500, silent=True).values[0, :, 1]
    assert np.corrcoef(whyword.explain(distilbert32, text, method="shap", target=1).scores, expected)[0, 1] >= 0.9


@pytest.mark.parametrize(
    "text", ["it is a warm and often moving story .", "sharp jokes keep it light and keep us glad ."]
)
@pytest.mark.slow
def test_shap_s_tree_is_the_partition_explainer_s_on_plain_sentences(text):
    def model(texts):
        return tangled([str(text).replace("∅", "") for text in texts])

    expected = shap.PartitionExplainer(model, shap.maskers.Text(r"\s+", "∅"))([text], max_evals=500, silent=True)
    assert whyword.explain(tangled, text, method="shap", target=1).scores == pytest.approx(expected.values[0], abs=1e-6)


@pytest.mark.slow
def test_shapley_errs_no_more_than_the_kernel_explainer():
    shapley_errors, kernel_errors = [], []
    for size in (12, 13, 14):
        text = " ".join(f"w{number * size}" for number in range(size))
        probe = probe_of(tangled, text)
        truth = brute_force_shapley(probe)
        for seed in range(15):
            np.random.seed(seed)  # noqa: NPY002
            kernel = shap.KernelExplainer(probe, np.zeros((1, size)))
            kernel_errors.append(kernel.shap_values(np.ones(size), nsamples=498, l1_reg=False, silent=True) - truth)
            shapley_errors.append(whyword.explain(tangled, text, method="shapley", seed=seed).scores - truth)
    assert np.mean(np.concatenate(shapley_errors) ** 2) <= np.mean(np.concatenate(kernel_errors) ** 2)


def test_adaptive_ig_closes_its_gap_on_real_sentences(distilbert, distilbert32, sentences):
    gaps = []
    for text in sorted(sentences[:100], key=len)[:6]:
        explanation = whyword.explain(distilbert, text, method="ig")
        probe = probe_of(distilbert32, text, target=explanation.target)
        ends, _ = probe.gradients([0, 1])
        gaps.append(abs(explanation.scores.sum() - (probe.whole - ends[0])))
        assert explanation.details["gap"] == pytest.approx(gaps[-1], abs=1e-4)
    assert max(gaps) <= 0.01
