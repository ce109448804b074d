"""What an error advises works when it is followed."""

import numpy as np
import pytest
import tiny
import torch
import transformers

import whyword
from whyword.models.masked import load_masked_model

TEXT = "invoice page crash"


def top_label(texts, otherwise="praise"):
    labels = ["billing" if "invoice" in text else "outage" if "crash" in text else otherwise for text in texts]
    return [{"label": label, "score": 0.8} for label in labels]


def scores(source, **options):
    return whyword.explain(whyword.load(source, **options), TEXT, method="omission").scores.tolist()


def test_a_top_label_and_its_score():
    classes = ["billing", "outage", "praise"]
    for options in ({}, {"classes": classes}):
        with pytest.raises(whyword.WhywordError, match="returns labels without scores"):
            scores(top_label, **options)
        assert scores(lambda texts: [row["label"] for row in top_label(texts)], **options) == [1, 0, 0]
    assert scores(lambda texts: top_label(texts, "outage"), classes=classes[:2]) == pytest.approx([0.6, 0, 0])


def test_a_predict_proba_that_gives_logits():
    class Scorer:
        def predict_proba(self, texts):
            return np.array([[-np.log(3), 0]] * len(texts))

    with pytest.raises(whyword.WhywordError, match='outputs="logits"'):
        whyword.load(Scorer()).predict([TEXT])
    assert whyword.load(Scorer(), outputs="logits").predict([TEXT])[0] == pytest.approx([0.25, 0.75])


def test_a_masked_model_with_pickled_weights_is_to_be_saved_again(tmp_path):
    network, tokenizer = tiny.shared("bert")
    masked = transformers.BertForMaskedLM(transformers.BertConfig.from_dict(network.config.to_dict()))
    masked.config.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    torch.save(masked.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(whyword.WhywordError, match="save_pretrained"):
        load_masked_model(str(tmp_path))
    transformers.AutoModelForMaskedLM.from_pretrained(tmp_path).save_pretrained(tmp_path)
    assert "good" in load_masked_model(str(tmp_path)).words


def test_missing_weights_are_not_called_pickled(tmp_path):
    tiny.shared("bert")[0].config.save_pretrained(tmp_path)
    (tmp_path / "training_args.bin").touch()
    with pytest.raises(whyword.WhywordError, match=r"^Cannot load the model"):
        whyword.load(tmp_path)
