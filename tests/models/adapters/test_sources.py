"""Functions, pipelines, adapters and hand-written modules."""

import gc
import json
from functools import partial

import joblib
import numpy as np
import peft
import pytest
import tiny
import torch
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from toys import Spy, additive, logistic
from transformers import pipeline

import whyword
from whyword.cli import main
from whyword.display.terminal import print_explanation
from whyword.explainers.catalogue import METHODS, unsupported_reason

TEXT = "Loud fan good sound"
TRAINING = ["good sound", "good screen", "loud fan", "loud sound"], ["yes", "yes", "no", "no"]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda texts: [[np.nan, 1]] * len(texts), "NaN"),
        (lambda texts: [[-1.5, 3]] * len(texts), 'outputs="logits"'),
        (lambda texts: [[0.9, 0.8]] * len(texts), 'sums to 1.7.*outputs="multilabel"'),
        (lambda texts: [[0.5, 0.5]], r"shape \(1, 2\) for \d+ text"),
        (lambda texts: [object()] * len(texts), "expected numbers"),
        (lambda texts: 1 / 0, "ZeroDivisionError"),
        (42, "Cannot use a int"),
        (torch.nn.Linear(1, 1), "needs its tokenizer"),
    ],
)
def test_a_wrong_model_gets_an_error_that_says_why(function, cause):
    with pytest.raises(whyword.WhywordError, match=cause):
        whyword.explain(function, TEXT)


def test_wrong_class_names_are_refused():
    with pytest.raises(whyword.WhywordError, match="2 columns, but has 3 classes"):
        whyword.explain(whyword.load(additive, classes=["a", "b", "c"]), TEXT)
    with pytest.raises(whyword.WhywordError, match="Choose from: bad, good"):
        whyword.explain(whyword.load(additive, classes=["bad", "good"]), TEXT, target="fine")


def test_a_function_gets_plain_lists_within_the_batch_size():
    spy = Spy(additive)
    whyword.explain(whyword.load(spy, batch_size=7), np.str_(TEXT * 3), method="lime")
    assert {type(call) for call in spy.calls} == {list}
    assert {type(text) for text in spy.seen} == {str}
    assert max(map(len, spy.calls)) == 7


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_one_sigmoid_column_is_two_classes(shape):
    model = whyword.load(lambda texts: logistic(texts).reshape(shape))
    assert model.predict(["good"])[0] == pytest.approx([expit(-0.9), expit(0.9)])


def test_independent_labels_do_not_compete():
    model = whyword.load(lambda texts: [[2, 2]] * len(texts), outputs="multilabel_logits")
    assert model.predict([TEXT])[0] == pytest.approx([0.881, 0.881], abs=1e-3)


def test_a_scikit_learn_pipeline():
    estimator = make_pipeline(CountVectorizer(), LogisticRegression()).fit(*TRAINING)
    explanation = whyword.explain(estimator, "good fan", method="omission", target="yes")
    assert explanation.scores[0] == pytest.approx(np.subtract(*estimator.predict_proba(["good fan", "fan"])[:, 1]))
    assert set(whyword.word_scores(estimator).word) == {"good", "sound", "screen", "loud", "fan"}


def test_a_pipeline_without_probabilities_uses_its_decision_function():
    estimator = make_pipeline(CountVectorizer(), LinearSVC()).fit(*TRAINING)
    with pytest.warns(whyword.WhywordWarning, match="decision function"):
        explanation = whyword.explain(estimator, "good fan", method="omission", target="yes", scale="logit")
    assert explanation.scores[0] == pytest.approx(np.subtract(*estimator.decision_function(["good fan", "fan"])))


def test_a_pickle_loads_only_on_request(tmp_path):
    joblib.dump(make_pipeline(CountVectorizer(), LogisticRegression()).fit(*TRAINING), tmp_path / "model.joblib")
    with pytest.raises(whyword.WhywordError, match="--allow-pickle"):
        whyword.load(tmp_path / "model.joblib")
    model = whyword.load(tmp_path / "model.joblib", allow_pickle=True)
    assert (model.name, model.classes) == ("model.joblib", ("no", "yes"))


def test_the_command_line_names_an_object_by_its_reference(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "named_rules.py").write_text("from toys import additive as model")
    assert main(["explain", "./named_rules.py:model", TEXT, "--method", "omission", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["model"] == "named_rules.py:model"


def test_pickled_weights_load_only_on_request(tmp_path):
    network, tokenizer = tiny.shared("bert")
    network.config.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    torch.save(network.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(whyword.WhywordError, match="--allow-pickle"):
        whyword.load(tmp_path)
    model = whyword.load(tmp_path, allow_pickle=True, precision="float32")
    assert model.predict([TEXT])[0] == pytest.approx(tiny.plain(network, tokenizer, TEXT), abs=1e-5)


def test_a_model_s_custom_code_runs_only_on_request(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "custom", "auto_map": {"AutoConfig": "custom.Config"}}')
    (tmp_path / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(whyword.WhywordError, match="--trust-remote-code"):
        whyword.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_an_untrained_head_is_refused(tmp_path):
    network, tokenizer = tiny.shared("bert")
    network.bert.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    with pytest.raises(whyword.WhywordError, match="not a trained sequence classifier"):
        whyword.load(tmp_path)


@pytest.mark.parametrize("method", ["omission", "ig"])
@pytest.mark.slow
def test_a_lora_model_equals_the_merged_one_and_stays_unmerged(method, tmp_path):
    network, tokenizer = tiny.build("bert")
    network.save_pretrained(tmp_path / "base")
    network.name_or_path = str(tmp_path / "base")
    adapted = peft.get_peft_model(network, peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False))
    adapted.save_pretrained(tmp_path / "lora")
    tokenizer.save_pretrained(tmp_path / "lora")

    def scores(source):
        return whyword.explain(whyword.load(source, precision="float32"), TEXT, method=method, target=1).scores

    unmerged, from_folder = scores((adapted, tokenizer)), scores(tmp_path / "lora")
    assert not any(getattr(layer, "merged", False) for layer in adapted.modules())
    assert unmerged == pytest.approx(scores((adapted.merge_and_unload(), tokenizer)), abs=1e-4)
    assert unmerged == pytest.approx(from_folder, abs=1e-5)
    assert unmerged != pytest.approx(scores(tiny.shared("bert")), abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"multi_label": True}, {"hypothesis_template": "It is {}."}])
def test_a_zero_shot_pipeline(options):
    network, tokenizer = tiny.build(
        "bert",
        id2label={0: "contradiction", 1: "neutral", 2: "entailment"},
        label2id={"contradiction": 0, "neutral": 1, "entailment": 2},
    )
    classifier = pipeline("zero-shot-classification", network, tokenizer=tokenizer, device="cpu", **options)
    model = whyword.load(classifier, classes=["sport", "cooking"], precision="float32")
    expected = classifier(TEXT, ["sport", "cooking"])
    explanation = whyword.explain(model, TEXT)
    assert explanation.words == TEXT.split()
    assert (explanation.target, explanation.probability) == (
        expected["labels"][0],
        pytest.approx(expected["scores"][0], abs=1e-5),
    )
    with pytest.warns(whyword.WhywordWarning, match="cut"):
        assert "dreadful" not in whyword.explain(model, "plain " * 99 + "dreadful", method="random").words
    with pytest.raises(whyword.WhywordError, match="classes="):
        whyword.load(classifier)


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.words = torch.nn.Embedding(300, 8, padding_idx=0)
        self.lstm = torch.nn.LSTM(8, 8, num_layers=2, dropout=0.5, batch_first=True)
        self.head = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.Linear(8, 3))

    def forward(self, ids):
        return 5 * self.head(self.lstm(self.words(ids))[0][:, -1])


def by_length(text):
    return [len(word) for word in text.split()]


@pytest.mark.parametrize(
    ("tokenizer", "ids_of"),
    [
        (by_length, by_length),
        (padded := lambda text: [99, *by_length(text), *[0] * 6][:6], padded),
        (fast := tiny.tokenizer_of("wordpiece"), fast.encode),
        (fast.backend_tokenizer, fast.encode),
    ],
    ids=["function", "padding function", "transformers", "tokenizers"],
)
@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_every_method_works_on_a_user_s_module_with_dropout_off(tokenizer, ids_of, device):
    torch.manual_seed(0)
    module = Recurrent()
    model = whyword.load((module, tokenizer), device=device)
    explained = {
        method: whyword.explain(model, TEXT, method=method, target=2)
        for method in METHODS
        if not unsupported_reason(METHODS[method](), model)
    }
    assert module.training
    whole, without = (module.eval()(torch.tensor([ids_of(text)])).softmax(1)[0, 2].item() for text in (TEXT, TEXT[5:]))
    assert explained["omission"].scores[0] == pytest.approx(whole - without, abs=1e-5)
    assert explained["ig"].details["gap"] < 0.01
    assert all(explanation.words == TEXT.split() for explanation in explained.values())


def test_a_module_s_tokenizer_that_cuts():
    with pytest.warns(whyword.WhywordWarning, match="cut"):
        explanation = whyword.explain((Recurrent(), lambda text: by_length(text)[:2]), TEXT)
    assert explanation.words == ["Loud", "fan"]


@pytest.mark.parametrize(("ending", "columns"), [(lambda z: z.softmax(1), 3), (lambda z: z[:, 0].sigmoid(), 2)])
def test_a_module_that_returns_probabilities_is_not_read_as_logits(ending, columns):
    class Finished(Recurrent):
        def forward(self, ids):
            return ending(super().forward(ids))

    torch.manual_seed(0)
    module = Finished().eval()
    model = whyword.load((module, by_length))
    assert model.predict([TEXT])[0, -1] == pytest.approx(module(torch.tensor([by_length(TEXT)])).ravel()[-1].item())
    explanation = whyword.explain(model, TEXT, method=whyword.IntegratedGradients(steps=50), target=0)
    assert len(model.classes) == columns
    assert explanation.details["gap"] < 1e-4 < abs(explanation.details["change"])


class Mean(torch.nn.Module):
    def __init__(self, padding_idx=None):
        super().__init__()
        self.words = torch.nn.Embedding(1000, 2, padding_idx=padding_idx)

    def forward(self, ids, attention_mask):
        return (self.words(ids) * attention_mask[..., None]).sum(1) / attention_mask.sum(1, keepdim=True)


def test_a_module_does_not_attend_to_its_tokenizer_s_padding():
    plain, padding = (tiny.tokenizer_of("wordpiece").backend_tokenizer for _ in range(2))
    padding.enable_padding(length=20)
    for module, tokenizers in (
        (Mean(), (plain, padding)),
        (Mean(padding_idx=0), (by_length, lambda text: [*by_length(text), *[0] * 9][:9])),
    ):
        expected, actual = (whyword.explain((module, tokenizer), TEXT) for tokenizer in tokenizers)
        assert [actual.probability, *actual.scores] == pytest.approx([expected.probability, *expected.scores], abs=1e-6)


@pytest.mark.parametrize(("padding_idx", "removal"), [(None, "delete"), (0, "delete"), (0, "pad")])
def test_to_a_module_nothing_is_no_word(padding_idx, removal):
    explanation = whyword.explain((Mean(padding_idx), by_length), "Meh", removal=removal)
    assert explanation.scores == pytest.approx([explanation.probability - 0.5])


def test_half_an_emoji_is_a_unit_like_any_other(capsys):
    text = "good \ud83d fan"
    for source in (tiny.shared("roberta"), (Mean(), tiny.tokenizer_of("bytes").backend_tokenizer), logistic):
        explanation = whyword.explain(source, text)
        print_explanation(explanation.to_dict())
        assert explanation.words == text.split()
        assert set(whyword.word_scores(source, [text]).word) == {"good", "\ufffd", "fan"}
    assert "good \\ud83d fan" in capsys.readouterr().out


def test_another_adapter_or_template_is_another_model():
    network, tokenizer = tiny.build("bert", id2label={0: "contradiction", 1: "entailment"}, label2id={"entailment": 1})
    classifiers = [
        pipeline("zero-shot-classification", network, tokenizer=tokenizer, hypothesis_template=template)
        for template in ("It is {}.", "About {}.")
    ]
    fingerprints = {whyword.load(classifier, classes=["a", "b"]).fingerprint() for classifier in classifiers}
    adapted = peft.get_peft_model(network, peft.LoraConfig(task_type="SEQ_CLS"))
    adapted.add_adapter("other", peft.LoraConfig(task_type="SEQ_CLS"))
    for name in ("default", "other"):
        adapted.set_adapter(name)
        fingerprints.add(whyword.load((adapted, tokenizer)).fingerprint())
    assert len(fingerprints) == 4


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_float32_holds_whatever_torch_is_set_to(device, request):
    model = whyword.load(tiny.shared("gpt2"), precision="float32", device=device)
    expected = model.predict([TEXT] * 20)
    backends = torch.backends
    settings = (backends.mkldnn.matmul, "bf16"), (backends.cuda.matmul, "tf32"), (backends.cudnn.conv, "ieee")
    for operation, precision in settings:
        request.addfinalizer(partial(setattr, operation, "fp32_precision", operation.fp32_precision))
        operation.fp32_precision = precision
    assert model.predict([TEXT] * 20) == pytest.approx(expected, abs=1e-7)
    assert torch.backends.mkldnn.matmul.fp32_precision == "bf16"


@pytest.mark.slow
def test_five_hundred_explanations_and_two_hundred_steps_keep_nothing():
    model = whyword.load(tiny.shared("bert"))

    def alive():
        gc.collect()
        return sum(type(thing) in (torch.Tensor, whyword.Probe) for thing in gc.get_objects())

    whyword.explain(model, TEXT, method="ig")
    before = alive()
    for number in range(500):
        whyword.explain(model, f"fan {number}", method="omission")
    whyword.explain(model, TEXT, method=whyword.IntegratedGradients(steps=200))
    assert alive() <= before


def test_a_pipeline_may_leave_token_types_to_its_tokenizer():
    network, tokenizer = tiny.shared("bert")
    classifier = pipeline("text-classification", network, tokenizer=tokenizer, device="cpu", return_token_type_ids=None)
    pair = (TEXT, "good sound")
    probabilities = whyword.load(classifier, precision="float32").predict([pair])[0]
    assert probabilities == pytest.approx(tiny.plain(network, tokenizer, pair), abs=1e-5)
