import numpy as np
import pytest
import tiny
import torch

import whyword
from whyword.models.fast import tuning

TEXT = "Loud fan, good screen"


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        *((family, {}) for family in ("llama", "qwen2", "gemma", "xlnet", "longformer", "t5")),
        ("bart", {"tie_word_embeddings": False}),
    ],
)
@pytest.mark.parametrize("rounded", [False, True])
def test_integrated_gradients_add_up(family, changes, rounded, monkeypatch):
    monkeypatch.setattr(tuning, "has_bfloat16", lambda device: rounded)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    explanation = whyword.explain(tiny.build(family, **changes), TEXT, method="ig")
    assert explanation.details["gap"] < 0.01
    assert 0 < abs(explanation.scores).max() < 2


@pytest.mark.parametrize(("family", "baseline"), [("llama", "."), ("qwen2", "."), ("gpt2", None), ("bert", None)])
def test_the_baseline_is_zeros_only_where_the_model_can_read_them(family, baseline):
    assert whyword.load(tiny.shared(family)).internals.baseline == baseline


def test_the_path_starts_at_the_text_of_baseline_tokens():
    network, tokenizer = tiny.shared("llama")
    explanation = whyword.explain(
        whyword.load((network, tokenizer), precision="float32"), "Loud fan", method="ig", target=1
    )
    stops = torch.tensor([tokenizer.encode(".") * len(tokenizer.encode("Loud fan"))])
    start = network(stops).logits.softmax(1)[0, 1].item()
    assert explanation.details["change"] == pytest.approx(explanation.probability - start, abs=1e-5)


def test_padding_on_a_model_that_embeds_the_length_first():
    network, tokenizer = tiny.shared("xlnet")
    inputs = tokenizer("Loud fan", return_tensors="pt")
    inputs.input_ids[0, 1], inputs.attention_mask[0, 1] = tokenizer.pad_token_id, 0
    without = network(**inputs).logits.softmax(1)[0, 1].item()
    model = whyword.load((network, tokenizer), precision="float32")
    explanation = whyword.explain(model, "Loud fan", method="omission", removal="pad", target=1)
    assert np.isclose(explanation.probability - explanation.scores[0], without, atol=1e-5)
