"""The real DistilBERT."""

import numpy as np
import pytest
import tiny
import torch
from scipy.stats import spearmanr
from toys import SST2
from transformers import pipeline

import whyword
from whyword.models.fast.products import has_bfloat16

needs_bfloat16 = pytest.mark.skipif(not has_bfloat16(torch.device("cpu")), reason="auto is float32 on this CPU")

TEXTS = ["Loud fan", "Unputdownable 🦉 novella, with a [MASK] and a [SEP].", "plain " * 600 + "dreadful", ""]


def test_float32_equals_the_plain_model_and_its_pipeline(distilbert32):
    classifier = pipeline("text-classification", SST2, top_k=None, device="cpu")
    expected = np.array([tiny.plain_logits(classifier.model, classifier.tokenizer, text) for text in TEXTS])
    assert distilbert32.run(distilbert32.encode(TEXTS)) == pytest.approx(expected, abs=1e-4)
    explanation = whyword.explain(whyword.load(classifier, precision="float32"), "A lovely fan", method="omission")
    best = classifier("A lovely fan")[0][0]
    assert (explanation.target, explanation.probability) == (best["label"], pytest.approx(best["score"], abs=1e-5))


def test_scores_do_not_depend_on_other_texts_or_methods(distilbert):
    methods = ["omission", "lime", "shap", "ig", "wordsworth"]
    run = whyword.evaluate(distilbert, ["quiet but loud", "Loud fan"], methods=methods, budget=20, repeats=0)
    for beside in list(run.explanations())[5:]:
        alone = whyword.explain(distilbert, "Loud fan", method=beside.method, budget=20)
        assert beside.scores == pytest.approx(alone.scores, abs=1e-6)


@needs_bfloat16
def test_auto_precision_holds_on_long_rows(distilbert, distilbert32):
    texts = [f"{'a plain scene, ' * 15}{word}" for word in ("lovely", "dull", "fine", "odd")]
    assert distilbert.run(distilbert.encode(texts)) == pytest.approx(
        distilbert32.run(distilbert.encode(texts)), abs=0.05
    )


@needs_bfloat16
def test_gates_rank_words_in_bfloat16_as_in_float32(distilbert, distilbert32):
    text = "The first hour is slow and grey, and the jokes fall flat, but the long drive at night is simply wonderful."
    rounded, exact = (whyword.explain(model, text, method="gates").scores for model in (distilbert, distilbert32))
    assert spearmanr(rounded, exact).statistic >= 0.99


@needs_bfloat16
def test_auto_precision_ranks_words_as_float32_does(distilbert, distilbert32, sentences):
    correlations = [
        spearmanr(*(whyword.explain(model, text, method="omission").scores for model in (distilbert, distilbert32)))[0]
        for text in sentences[:20]
    ]
    assert np.mean(correlations) >= 0.99
