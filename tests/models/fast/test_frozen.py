import numpy as np
import pytest
import tiny
import torch

import whyword
from whyword.models.fast import deberta, frozen, tuning
from whyword.models.sentence_encoder import SentenceEncoder

# DeBERTa-v3's settings, with so few buckets that a short text reaches the logarithmic ones.
V3 = {
    "relative_attention": True,
    "share_att_key": True,
    "pos_att_type": ["p2c", "c2p"],
    "position_buckets": 16,
    "max_relative_positions": 32,
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
}
TEXTS = ["Loud", "A good film, but a loud fan", "the plain story is not good " * 10]


@pytest.mark.parametrize("changes", [{}, {"position_buckets": -1}, {"share_att_key": False}, {"pos_att_type": ["c2p"]}])
def test_deberta_equals_the_plain_model_at_every_length(changes):
    pair = tiny.build("deberta-v2", **V3 | changes)
    model = whyword.load(pair, precision="float32")
    assert model.path == "frozen"
    expected = np.array([tiny.plain(*pair, text) for text in TEXTS])
    assert model.predict(TEXTS) == pytest.approx(expected, abs=1e-5)
    assert model.predict(TEXTS[1:2]) == pytest.approx(expected[1:2], abs=1e-5)
    for network in (pair[0], model.network):
        assert not any({"forward", "disentangled_attention_bias"} & set(vars(layer)) for layer in network.modules())


def test_a_wrong_bias_is_not_used_and_the_right_one_keeps_the_gradients(monkeypatch):
    pair = tiny.build("deberta-v2", **V3)
    fast = whyword.load(pair, precision="float32")
    with monkeypatch.context() as patch:
        patch.setattr(deberta.RelativeBias, "__call__", lambda *_: 0)
        plain = whyword.load(pair, precision="float32")
    assert (fast.path, plain.path) == ("frozen", "plain")
    for method in ("gates", "ig"):
        scores, expected = (whyword.explain(model, TEXTS[1], method=method).scores for model in (fast, plain))
        assert scores == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("shape", [(4,), (0, 4), (2, 0, 4), (2, 3, 5, 4)])
def test_a_layer_takes_any_shape_as_an_idle_expert_must(shape):
    network = torch.nn.ModuleList([torch.nn.Linear(4, 3)]).requires_grad_(False)
    forward = frozen.build_frozen_forward(network, network[0], torch.float32)
    torch.testing.assert_close(forward(torch.ones(shape)), network[0](torch.ones(shape)))


def test_a_network_that_is_no_classifier_is_checked_too(monkeypatch):
    network = torch.nn.ModuleList([torch.nn.Linear(4, 3)]).requires_grad_(False)
    assert tuning.fastest_forward(network, network[0], torch.ones(2, 4)) is not network[0]
    monkeypatch.setattr(frozen, "_build_replacement", lambda *_: lambda x: x[:, :3] + 9)
    assert tuning.fastest_forward(network, network[0], torch.ones(2, 4)) is network[0]


def test_the_sentence_encoder_gives_the_plain_mean_in_float32(monkeypatch, tmp_path):
    monkeypatch.setattr("whyword.models.fast.products.has_bfloat16", lambda device: False)
    network, tokenizer = tiny.shared("bert")
    network.bert.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    with torch.no_grad():
        means = [network.bert(**tokenizer(text, return_tensors="pt"))[0].mean(dim=1) for text in TEXTS[:2]]
    expected = torch.nn.functional.normalize(torch.cat(means)).numpy()
    assert SentenceEncoder(str(tmp_path)).encode(TEXTS[:2]) == pytest.approx(expected, abs=1e-5)
