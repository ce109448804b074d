"""whyword explains the user's very model, or says why it cannot."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import peft
import pytest
import tiny
import torch
import transformers
from safetensors.torch import save_file
from torch.nn.utils import prune
from toys import logistic

import whyword

TEXT = "Loud fan, good screen"
LONG = "good screen, not good sound. " * 8


def exact(source, **options):
    return whyword.load(source, precision="float32", **options)


def assert_same(model, network, tokenizer, text=TEXT):
    assert model.predict([text])[0] == pytest.approx(tiny.plain(network, tokenizer, text), abs=1e-5)


def test_a_wrapper_keeps_the_head_s_names_and_kind():
    network, tokenizer = tiny.build(
        "bert", id2label={0: "a", 1: "b", 2: "c"}, problem_type="multi_label_classification"
    )

    class Wrapper(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.inner, self.config = network, network.config

        def forward(self, input_ids, attention_mask):
            return self.inner(input_ids, attention_mask).logits

    expected = tiny.plain_logits(network, tokenizer, TEXT).sigmoid().numpy()
    for wrapper in (torch.nn.DataParallel(network), Wrapper()):
        assert exact((wrapper, tokenizer)).predict([TEXT])[0] == pytest.approx(expected, abs=1e-5)
    assert exact((torch.nn.DataParallel(network), tokenizer)).classes == ("a", "b", "c")


@pytest.mark.parametrize("change", ["hook", "subclass", "pruned", "one type", "prompt tuning"])
def test_a_changed_network_is_explained_as_it_is(change):
    network, tokenizer = tiny.build("bert", type_vocab_size=1 + (change != "one type"), max_position_embeddings=64)
    if change == "hook":
        late = lambda layer, args, out: out * (1 - (torch.arange(out.shape[1]) >= 50) / 2)[:, None]  # noqa: E731
        network.bert.encoder.layer[0].register_forward_hook(late)
    elif change == "subclass":

        class BertForSequenceClassification(type(network)):
            def forward(self, input_ids, attention_mask=None, token_type_ids=None):
                states = self.bert(input_ids, attention_mask).last_hidden_state
                return transformers.modeling_outputs.SequenceClassifierOutput(logits=self.classifier(states[:, 0]))

        network.__class__ = BertForSequenceClassification
    elif change == "pruned":
        prune.l1_unstructured(network.bert.encoder.layer[0].output.dense, "weight", 0.5)
    elif change == "prompt tuning":
        network = peft.get_peft_model(
            network, peft.PromptTuningConfig(task_type="SEQ_CLS", num_virtual_tokens=5)
        ).eval()
    model = exact((network, tokenizer))
    assert_same(model, network, tokenizer, LONG)
    assert whyword.explain(model, LONG * 2, method="ig").unseen


def test_a_network_that_changes_itself_stays_as_it_was():
    network, tokenizer = tiny.build("big_bird")
    model = exact((network, tokenizer))
    model.predict(["good"])
    assert network.bert.attention_type == "block_sparse"
    assert_same(model, network, tokenizer, LONG)
    assert whyword.explain(model, TEXT, method="ig").details["gap"] < 0.01


@pytest.mark.filterwarnings("ignore")
def test_a_quantised_network_runs_without_gradients():
    network, tokenizer = tiny.build("bert")
    network = torch.ao.quantization.quantize_dynamic(network, {torch.nn.Linear}, dtype=torch.qint8)
    run = whyword.evaluate((network, tokenizer), [TEXT], budget=20)
    assert "ig" not in run.methods
    whole, without = (tiny.plain(network, tokenizer, text) for text in (TEXT, TEXT[5:]))
    assert next(run.explanations()).scores[0] == pytest.approx((whole - without)[whole.argmax()], abs=1e-5)


def test_a_pipeline_s_tokenizer_options_count():
    network, tokenizer = tiny.shared("bert")
    for options in ({"add_special_tokens": False}, {"max_length": 9, "truncation": True}, {"padding": "max_length"}):
        pipeline = transformers.pipeline("text-classification", network, tokenizer=tokenizer, device="cpu", **options)
        expected = {row["label"]: row["score"] for row in pipeline(LONG, top_k=None)}
        assert exact(pipeline).predict([LONG])[0, 1] == pytest.approx(expected["LABEL_1"], abs=1e-5)


def test_a_pipeline_that_predicts_otherwise_is_refused():
    class Shouting(transformers.TextClassificationPipeline):
        def preprocess(self, inputs, **options):
            return super().preprocess(f"loud {inputs}", **options)

    network, tokenizer = tiny.shared("bert")
    with pytest.raises(whyword.WhywordError, match=r"another model than yours.*the pipeline gives"):
        whyword.load(Shouting(model=network, tokenizer=tokenizer, device="cpu"))


def test_zero_shot_cuts_only_the_text():
    network, tokenizer = tiny.build("bert", id2label={0: "contradiction", 1: "entailment"}, label2id={"entailment": 1})
    pipeline = transformers.pipeline("zero-shot-classification", network, tokenizer=tokenizer, device="cpu")
    labels = ["fan", "cat " * 40]
    answer = pipeline(LONG, labels)
    expected = answer["scores"][answer["labels"].index("fan")]
    assert exact(pipeline, classes=labels).predict([LONG])[0, 0] == pytest.approx(expected, abs=1e-5)


def test_what_is_no_sequence_classifier_is_refused(tmp_path):
    network, tokenizer = tiny.shared("modernbert")
    tagger = transformers.AutoModelForTokenClassification.from_config(network.config)
    tagger.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    for source, cause in (
        (tmp_path, "ForTokenClassification, not a sequence"),
        ((tagger, tokenizer), "for each token"),
        ((network.model, tokenizer), "no classification head"),
    ):
        with pytest.raises(whyword.WhywordError, match=cause):
            whyword.load(source)


def test_weights_that_would_be_dropped(tmp_path):
    network, tokenizer = tiny.shared("bert")
    tokenizer.save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps(network.config.to_dict()))

    def load_with(name):
        save_file(network.state_dict() | {name: torch.ones(3)}, tmp_path / "model.safetensors", {"format": "pt"})
        whyword.load(tmp_path)

    with pytest.raises(whyword.WhywordError, match=r"leaves out, such as bert\.encoder\.extra"):
        load_with("bert.encoder.extra.weight")
    with pytest.warns(whyword.WhywordWarning, match="does not use, such as second_head"):
        load_with("second_head.weight")


def test_an_adapter_s_folder_has_a_head_or_is_refused(tmp_path):
    network, tokenizer = tiny.build("bert")
    network.bert.save_pretrained(tmp_path / "base")
    for name, task in (("whole", "SEQ_CLS"), ("headless", None)):
        base = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "base", num_labels=3)
        adapted = peft.get_peft_model(base, peft.LoraConfig(task_type=task)).eval()
        adapted.save_pretrained(tmp_path / name)
        tokenizer.save_pretrained(tmp_path / name)
        if task:
            assert_same(exact(tmp_path / name), adapted, tokenizer)
    with pytest.raises(whyword.WhywordError, match="not a trained sequence classifier"):
        whyword.load(tmp_path / "headless")


def test_loading_never_asks_the_hub_to_convert(monkeypatch):
    def from_pretrained(*_, **__):
        raise OSError(f"conversion off: {os.environ.get('DISABLE_SAFETENSORS_CONVERSION')}")

    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr(transformers.AutoModelForSequenceClassification, "from_pretrained", from_pretrained)
    with pytest.raises(whyword.WhywordError, match="conversion off: 1"):
        whyword.load("owner/model")
    assert "DISABLE_SAFETENSORS_CONVERSION" not in os.environ


def test_training_on_is_noticed_by_every_call():
    network, tokenizer = tiny.build("bert")
    model = whyword.load((network, tokenizer))
    network(**tokenizer(TEXT, return_tensors="pt"), labels=torch.tensor([0])).loss.backward()
    torch.optim.AdamW(network.parameters(), fused=True).step()
    for call in (model.predict, lambda texts: whyword.evaluate(model, texts)):
        with pytest.raises(whyword.WhywordError, match=r"^The model's weights changed"):
            call([TEXT] * 9)


@pytest.mark.parametrize("family", [*tiny.FAMILIES, "llama", "gemma", "t5"])
def test_half_precision_weights_are_shared_and_computed_in_float32(family):
    network, tokenizer = tiny.build(family)
    half, wide = exact((network.bfloat16(), tokenizer)), exact((tiny.build(family)[0].bfloat16().float(), tokenizer))
    addresses = {weight.data_ptr() for weight in network.parameters()}
    sizes = np.array([(weight.numel(), weight.data_ptr() in addresses) for weight in half.network.parameters()])
    assert np.average(sizes[:, 1], weights=sizes[:, 0]) > 0.45
    assert half.fingerprint() == wide.fingerprint()
    method = whyword.IntegratedGradients(steps=4)
    actual, expected = (whyword.explain(model, TEXT, method=method, target=1).scores for model in (half, wide))
    assert actual == pytest.approx(expected, abs=0.02 if family == "t5" else 1e-4)


def test_threads_share_a_model():
    model = exact(tiny.shared("bert"))
    with ThreadPoolExecutor(3) as pool:
        scores = list(pool.map(lambda _: whyword.explain(model, LONG * 2, method="omission").scores.tolist(), range(6)))
    assert scores == scores[:1] * 6


def test_an_end_token_in_a_text_does_not_spoil_a_batch():
    network, tokenizer = tiny.shared("bart")
    explanation = whyword.explain(exact((network, tokenizer)), "good </s> fan", method="omission", target=1)
    whole, without = (tiny.plain(network, tokenizer, text)[1] for text in ("good </s> fan", "good fan"))
    assert explanation.scores[1] == pytest.approx(whole - without, abs=1e-5)


def test_an_object_that_has_probabilities_is_not_asked_for_labels():
    class Classifier:
        predict_proba = staticmethod(logistic)

        def __call__(self, texts):
            return logistic(texts).round()

    assert whyword.load(Classifier()).predict(["good"])[0, 1] == pytest.approx(logistic(["good"])[0])
    with pytest.warns(whyword.WhywordWarning, match="only 0 and 1"):
        whyword.explain(Classifier().__call__, "good great film", method="omission")


def test_a_function_s_buffer_and_rounding_do_no_harm():
    buffer = np.zeros(128)

    def reusing(texts):
        buffer[: len(texts)] = [len(text) / 10 for text in texts]
        return buffer[: len(texts)]

    model = whyword.load(reusing, outputs="regression", batch_size=1)
    assert whyword.explain(model, "a bb ccc", method="omission").scores == pytest.approx([0.2, 0.3, 0.4])
    assert whyword.load(lambda texts: [[1.00001, 0.00001]]).predict(["a"])[0, 0] == 1
