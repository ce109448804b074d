import numpy as np
import pytest
import tiny
import torch
import transformers
from toys import probe_of

import whyword

TEXT = "Loud fan good screen"
GATED = [*tiny.FAMILIES, "llama", "qwen2", "electra", "albert", "mpnet", "xlnet"]


def exact(source, **options):
    return whyword.load(source, precision="float32", **options)


def attention_off(network, tokenizer, text, word):
    """The logit of class 1 with no attention toward the word's tokens."""
    inputs = tokenizer(*([text] if isinstance(text, str) else text), return_tensors="pt")
    for place, token in enumerate(inputs.input_ids[0]):
        inputs.attention_mask[0, place] = tokenizer.decode(token).strip() != word
    assert not word or not inputs.attention_mask.all()
    if network.config.is_encoder_decoder:
        inputs["decoder_attention_mask"] = inputs.attention_mask.roll(1, 1)
    return network(**inputs).logits[0].double().softmax(0)[1].logit().item()


@pytest.mark.parametrize("family", GATED)
def test_open_gates_are_the_plain_model_and_a_closed_one_is_attention_off(family):
    network, tokenizer = tiny.shared(family)
    probe = probe_of(exact((network, tokenizer)), TEXT, target=1)
    logits, slopes = probe.gates([[1, 1, 1, 1], [1, 0, 1, 1], [1, 1, 0.49, 1], [1, 1, 0.5, 1], [1, 1, 0.51, 1]])
    assert logits[:2] == pytest.approx(
        [attention_off(network, tokenizer, TEXT, word) for word in (None, "fan")], abs=1e-4
    )
    assert slopes[3, 2] == pytest.approx((logits[4] - logits[2]) / 0.02, abs=2e-3)
    assert all(weight.grad is None for weight in network.parameters())


def test_closed_gates_without_slopes_cost_no_work_and_give_the_same_logits(monkeypatch):
    model = exact(tiny.shared("bert"))
    probe = probe_of(model, TEXT, target=1)
    gates = [[0, 0, 0, 0], [1, 0, 1, 1]]
    expected, _ = probe.gates(gates)
    forward, tokens_computed = model.forward, []
    monkeypatch.setattr(model, "forward", lambda batch: tokens_computed.append(batch.attended.sum()) or forward(batch))
    assert probe.gates(gates, slopes=False)[0] == pytest.approx(expected, abs=1e-5)
    assert tokens_computed == [2, 5]


@pytest.mark.parametrize("family", ["bert", "llama"])
def test_gates_in_bfloat16_make_no_product_in_float32_and_keep_their_scores(family, monkeypatch):
    expected = whyword.explain(exact(tiny.shared(family)), TEXT, method="gates", scale="logit").scores
    monkeypatch.setattr("whyword.models.fast.tuning.has_bfloat16", lambda device: True)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    model = whyword.load(tiny.shared(family))
    assert model.precision == "bfloat16"
    whyword.explain(model, "Loud", method="gates")
    # A property goes before what an instance has cached.
    monkeypatch.setattr("whyword.models.fast.products.FrozenLinear.in_float32", property(pytest.fail))
    scores = whyword.explain(model, TEXT, method="gates", scale="logit").scores
    assert scores == pytest.approx(expected, abs=0.05 * abs(expected).max())


def test_gates_on_a_pair_and_on_eager_attention():
    network, tokenizer = tiny.build("bert", attn_implementation="eager", hidden_act="relu")
    pair = ("A cat naps", "An animal rests")
    (logit,), _ = probe_of(exact((network, tokenizer)), pair, target=1).gates([1, 1, 1, 1, 0, 1])
    assert logit == pytest.approx(attention_off(network, tokenizer, pair, "animal"), abs=1e-4)


@pytest.mark.parametrize("scale", ["probability", "logit"])
def test_many_points_close_the_gap(scale):
    model = exact(tiny.shared("bert"))
    explanation = whyword.explain(model, TEXT, method=whyword.Gates(points=40), scale=scale)
    probe = probe_of(model, TEXT, removal="pad", scale=scale)
    assert explanation.scores.sum() == pytest.approx(probe.whole - probe(np.zeros(4))[0], abs=1e-4)
    assert explanation.details["gap"] < 1e-4 < abs(explanation.details["change"])


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_zero_shot_model_s_gates_add_up(multi_label):
    network, tokenizer = tiny.build("bart", id2label={0: "contradiction", 1: "entailment"}, label2id={"entailment": 1})
    pipeline = transformers.pipeline("zero-shot-classification", network, tokenizer=tokenizer, multi_label=multi_label)
    model = exact(pipeline, classes=["sport", "cooking", "music"])
    explanation = whyword.explain(model, TEXT, method=whyword.Gates(points=40), scale="logit")
    assert explanation.words == TEXT.split()
    assert explanation.details["gap"] < abs(explanation.details["change"]) / 100
    margin = whyword.explain(model, TEXT, method="gates", scale="logit", target="music", versus="sport")
    pair = whyword.explain(exact(pipeline, classes=["sport", "music"]), TEXT, method="gates", scale="logit", target=1)
    rival = whyword.explain(model, TEXT, method="gates", scale="logit", target="sport").scores if multi_label else 0
    assert margin.scores == pytest.approx(pair.scores - rival, abs=1e-6)


@pytest.mark.parametrize("family", ["longformer", "big_bird"])
def test_other_attention_is_refused_by_name(family):
    with pytest.raises(
        whyword.WhywordError,
        match=r"(?i)gates needs attention that can be gated.*" + family.replace("_", "") + ".*Use auto",
    ):
        whyword.explain(tiny.shared(family), TEXT, method="gates")


@pytest.mark.parametrize("family", ["bert", "gpt2", "deberta-v2"])
def test_the_baselines_equal_plain_torch(family):
    network, tokenizer = tiny.build(family, attn_implementation="eager")
    inputs = tokenizer(TEXT, return_tensors="pt")
    embedded = network.get_input_embeddings()(inputs.input_ids).detach().requires_grad_()
    returned = network(inputs_embeds=embedded, output_attentions=True)
    (gradient,) = torch.autograd.grad(returned.logits[0].diff(), embedded)
    words = slice(None) if family == "gpt2" else slice(1, -1)
    expected = {
        "gradient": gradient[0].norm(dim=1),
        "gradient_x_input": (gradient * embedded)[0].sum(dim=1),
        "attention": returned.attentions[-1][0].mean(dim=0)[-1 if family == "gpt2" else 0],
    }
    model = exact(tiny.shared(family))
    for method, values in expected.items():
        explanation = whyword.explain(model, TEXT, method=method, target=1)
        assert explanation.scores == pytest.approx(values[words].detach().numpy(), rel=1e-3, abs=1e-5)
        shown_as_support = 'class="shade supports"' in explanation.to_html()
        assert shown_as_support == (method == "gradient_x_input")
