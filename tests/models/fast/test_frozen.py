import pytest
import tiny
import torch

from whyword.models.fast import products, tuning
from whyword.models.sentence_encoder import SentenceEncoder

TEXTS = ["Loud", "A good film, but a loud fan"]


@pytest.mark.parametrize("shape", [(4,), (0, 4), (2, 0, 4), (2, 3, 5, 4)])
def test_a_layer_takes_any_shape_as_an_idle_expert_must(shape):
    network = torch.nn.ModuleList([torch.nn.Linear(4, 3)]).requires_grad_(False)
    forward = products.build_frozen_forward(network, network[0], torch.float32)
    torch.testing.assert_close(forward(torch.ones(shape)), network[0](torch.ones(shape)))


def test_a_network_that_is_no_classifier_is_checked_too(monkeypatch):
    network = torch.nn.ModuleList([torch.nn.Linear(4, 3)]).requires_grad_(False)
    assert tuning.fastest_forward(network, network[0], torch.ones(2, 4)) is not network[0]
    monkeypatch.setattr(products, "_build_replacement", lambda *_: lambda x: x[:, :3] + 9)
    assert tuning.fastest_forward(network, network[0], torch.ones(2, 4)) is network[0]


def test_the_sentence_encoder_gives_the_plain_mean_in_float32(monkeypatch, tmp_path):
    monkeypatch.setattr("whyword.models.fast.products.has_bfloat16", lambda device: False)
    network, tokenizer = tiny.shared("bert")
    network.bert.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    with torch.no_grad():
        means = [network.bert(**tokenizer(text, return_tensors="pt"))[0].mean(dim=1) for text in TEXTS]
    expected = torch.nn.functional.normalize(torch.cat(means)).numpy()
    assert SentenceEncoder(str(tmp_path)).encode(TEXTS) == pytest.approx(expected, abs=1e-5)
