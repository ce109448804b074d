import numpy as np
import pytest
import tiny

import whyword
from whyword.models.fast import tuning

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


@pytest.mark.parametrize(
    ("changes", "path"),
    [
        ({}, "fused"),
        ({"position_buckets": -1}, "fused"),
        ({"share_att_key": False}, "frozen"),
        ({"pos_att_type": ["c2p"]}, "frozen"),
        ({"conv_kernel_size": 3}, "frozen"),
    ],
)
def test_deberta_equals_the_plain_model_at_every_length(changes, path):
    pair = tiny.build("deberta-v2", **V3 | changes)
    model = whyword.load(pair, precision="float32")
    assert model.path == path
    expected = np.array([tiny.plain(*pair, text) for text in TEXTS])
    assert model.predict(TEXTS) == pytest.approx(expected, abs=1e-5)
    assert model.predict(TEXTS[1:2]) == pytest.approx(expected[1:2], abs=1e-5)
    for network in (pair[0], model.network):
        assert not any("forward" in vars(layer) for layer in network.modules())


@pytest.mark.parametrize("options", [{"method": "gates"}, {"method": "ig"}, {"method": "omission", "removal": "pad"}])
def test_gradients_and_holes_equal_those_of_the_plain_model(monkeypatch, options):
    pair = tiny.build("deberta-v2", **V3)
    fast = whyword.load(pair, precision="float32")
    monkeypatch.setattr(tuning, "FAST_PATHS", {})
    plain = whyword.load(pair, precision="float32")
    assert (fast.path, plain.path) == ("fused", "plain")
    for text in TEXTS[1:]:
        scores, expected = (whyword.explain(model, text, **options).scores for model in (fast, plain))
        assert scores == pytest.approx(expected, abs=1e-4)
