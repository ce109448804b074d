"""Models of other packages, each against the answer of the real package."""

import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, OneHotEncoder
from sklearn.svm import LinearSVC

import whyword
from whyword.cli import main
from whyword.models.adapters import hub
from whyword.models.contract import Capability

# These packages take seconds to import.
pytestmark = pytest.mark.slow

TEXTS = ["good sound", "loud fan", "a cat naps", "good screen", "loud music", "an animal rests"]
NAMES = ["praise", "noise", "animal"] * 2
FLAGS = np.array([[1, 0], [0, 1], [0, 0], [1, 0], [1, 1], [0, 1]])
LONG = "plain " * 99 + "dreadful"
FRAME = pd.DataFrame({"id": range(6), "body": TEXTS, "age": [1, 5, 2, 1, 6, 3], "plan": ["free", "paid"] * 3})


def frame_pipeline(*others):
    columns = ColumnTransformer([("words", TfidfVectorizer(), "body"), *others])
    return make_pipeline(columns, LogisticRegression()).fit(FRAME, NAMES)


def test_a_pipeline_over_a_data_frame_needs_only_the_columns_that_it_reads():
    pipeline = frame_pipeline()
    assert whyword.load(pipeline).predict(TEXTS) == pytest.approx(pipeline.predict_proba(FRAME))
    assert "sound" in whyword.load(pipeline).vocabulary()


def test_the_other_columns_are_held_fixed():
    pipeline = frame_pipeline(("age", "passthrough", ["age"]), ("plan", OneHotEncoder(), ["plan"]))
    expected = pipeline.predict_proba(FRAME.assign(age=5, plan="paid"))
    for fixed in ({"age": 5, "plan": "paid"}, FRAME.iloc[1]):
        assert whyword.load(pipeline, fixed=fixed).predict(TEXTS) == pytest.approx(expected)
    with pytest.raises(whyword.WhywordError, match=r"DataFrame.*'plan'.*fixed="):
        whyword.load(pipeline, fixed={"age": 5})
    with pytest.raises(whyword.WhywordError, match="fixed is only for"):
        whyword.load(len, fixed={"age": 5})


def test_a_skops_file_is_no_pickle_and_its_columns_are_given_as_flags(tmp_path, capsys):
    skops = pytest.importorskip("skops.io")
    pipeline = frame_pipeline(("age", "passthrough", ["age"]), ("plan", OneHotEncoder(), ["plan"]))
    skops.dump(pipeline, tmp_path / "model.skops")
    main(["explain", str(tmp_path / "model.skops"), "loud fan", "--fixed", "age=5", "--fixed", "plan=paid", "--json"])
    assert f"{pipeline.predict_proba(FRAME)[1].max():.8f}"[:7] in capsys.readouterr().out


def test_a_skops_file_with_untrusted_types_is_refused(tmp_path):
    skops = pytest.importorskip("skops.io")
    skops.dump(make_pipeline(FunctionTransformer(frame_pipeline)), tmp_path / "model.skops")
    with pytest.raises(whyword.WhywordError, match=r"does not trust.*frame_pipeline"):
        whyword.load(tmp_path / "model.skops", allow_pickle=True)


def test_a_missing_package_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "skops.io", None)
    (tmp_path / "model.skops").touch()
    with pytest.raises(whyword.WhywordError, match=r"\[skops\]"):
        whyword.load(tmp_path / "model.skops")


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    from sentence_transformers import SentenceTransformer

    folder = tmp_path_factory.mktemp("encoder")
    network, tokenizer = tiny.shared("bert")
    network.bert.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    encoder = SentenceTransformer(str(folder), device="cpu")
    encoder.max_seq_length = 32
    return encoder


@pytest.mark.parametrize(
    ("head", "has_gates"),
    [
        (LogisticRegression(), True),
        (make_pipeline(Normalizer(), LogisticRegression()), True),
        (make_pipeline(Normalizer("l1"), LogisticRegression()), False),
        (KNeighborsClassifier(3), False),
    ],
)
def test_a_sentence_encoder_with_a_head(encoder, head, has_gates):
    head.fit(encoder.encode(TEXTS), NAMES)
    model = whyword.load((encoder.train(), head), precision="float32")
    values = model.predict([*TEXTS, LONG])
    assert encoder.training
    assert values == pytest.approx(head.predict_proba(encoder.encode([*TEXTS, LONG])), abs=1e-5)
    assert model.classes == ("animal", "noise", "praise")
    assert (model.has(Capability.GATES), model.has(Capability.ATTENTION)) == (has_gates, False)
    with pytest.warns(whyword.WhywordWarning, match="cut"):
        assert whyword.explain(model, LONG, method="random").words == ["plain"] * 30


def test_a_saved_encoder_and_head_serve_the_command_line(encoder, tmp_path, capsys):
    head = LogisticRegression().fit(encoder.encode(TEXTS), NAMES)
    joblib.dump((encoder, head), tmp_path / "pair.joblib")
    main(["explain", str(tmp_path / "pair.joblib"), "loud fan", "--allow-pickle", "--precision", "float32", "--json"])
    assert f"{head.predict_proba(encoder.encode(['loud fan'])).max():.8f}"[:6] in capsys.readouterr().out


def test_a_closed_gate_takes_a_word_out_of_the_mean(encoder):
    head = LinearSVC().fit(encoder.encode(TEXTS), FLAGS[:, 0])
    model = whyword.load((encoder, head), precision="float32")
    features = dict(encoder.tokenizer(["good loud fan"], return_tensors="pt"))
    features["attention_mask"][0, 2] = 0
    with torch.no_grad():
        expected = head.decision_function(encoder.eval()(features)["sentence_embedding"].numpy())
    logits, slopes = model.internals.gates(model.read("good loud fan", "words"), np.array([[1.0, 0, 1]]), 1)
    assert logits == pytest.approx(expected, abs=1e-4)
    assert slopes.all()


def test_a_prompt_counts_toward_the_length_limit(encoder, monkeypatch):
    monkeypatch.setattr(encoder, "prompts", {"query": "a story "})
    monkeypatch.setattr(encoder, "default_prompt_name", "query")
    head = LogisticRegression().fit(encoder.encode(TEXTS), NAMES)
    model = whyword.load((encoder, head))
    assert model.predict(TEXTS) == pytest.approx(head.predict_proba(encoder.encode(TEXTS)), abs=1e-5)
    assert len(model.read(LONG, "words").units) == 28


def test_a_cross_encoder_shows_its_length_limit(tmp_path):
    from sentence_transformers import CrossEncoder

    for part in tiny.build("bert", num_labels=1):
        part.save_pretrained(tmp_path)
    model = whyword.load(CrossEncoder(str(tmp_path), max_length=20, device="cpu"))
    assert model.read(("loud fan", LONG), "words").words == ["loud", "fan", *["plain"] * 15]


@pytest.mark.parametrize("kind", ["strings", "numbers", "multi-output", "torch"])
def test_setfit(encoder, kind):
    setfit = pytest.importorskip("setfit")
    from sklearn.multioutput import MultiOutputClassifier

    labels = NAMES[:3]
    if kind == "torch":
        source = setfit.SetFitModel(encoder, setfit.SetFitHead(32, 3, temperature=2, device="cpu"), labels=labels)
    elif kind == "multi-output":
        source = setfit.SetFitModel(encoder, MultiOutputClassifier(LogisticRegression()), kind, labels=labels[:2])
        source.fit(TEXTS, FLAGS, 1)
    else:
        source = setfit.SetFitModel(encoder, LogisticRegression(C=100), normalize_embeddings=True, labels=labels)
        source.fit(TEXTS, NAMES if kind == "strings" else [0, 1, 2] * 2, 1)
    model = whyword.load(source, precision="float32")
    values = model.predict(TEXTS)
    expected = source.predict_proba(TEXTS, as_numpy=True)
    assert model.has(Capability.GATES)
    if kind == "multi-output":
        assert (model.classes, values) == (("praise", "noise"), pytest.approx(expected[..., 1], abs=1e-5))
    else:
        assert values == pytest.approx(expected, abs=1e-5)
        assert [model.classes[column] for column in values.argmax(axis=1)] == list(source.predict(TEXTS))
    if kind == "strings":
        with pytest.raises(whyword.WhywordError, match="mixed up"):
            whyword.load(source, classes=labels)


def test_a_saved_setfit_model_is_a_pickle(encoder, tmp_path, monkeypatch):
    setfit = pytest.importorskip("setfit")
    source = setfit.SetFitModel(encoder, LogisticRegression(), normalize_embeddings=True)
    source.fit(TEXTS, NAMES, 1)
    monkeypatch.setattr(source, "create_model_card", lambda **_: None)
    source._save_pretrained(tmp_path)
    with pytest.raises(whyword.WhywordError, match=r"SetFit.*--allow-pickle"):
        whyword.load(tmp_path)
    model = whyword.load(tmp_path, allow_pickle=True, precision="float32")
    assert model.predict(TEXTS) == pytest.approx(source.predict_proba(TEXTS, as_numpy=True), abs=1e-5)
    # On the hub, it shows as a checkpoint without a head, beside which the pickle lies.
    (tmp_path / "model_head.pkl").unlink()
    monkeypatch.setattr(hub, "has_file", lambda *_: True)
    with pytest.raises(whyword.WhywordError, match=r"SetFit.*--allow-pickle"):
        whyword.load(tmp_path)


@pytest.mark.parametrize("component", ["textcat", "textcat_multilabel"])
def test_spacy(component, tmp_path):
    spacy = pytest.importorskip("spacy")
    from spacy.training import Example

    nlp = spacy.blank("en")
    with pytest.raises(whyword.WhywordError, match="no textcat"):
        whyword.load(nlp)
    network = {"@architectures": "spacy.TextCatBOW.v3", "ngram_size": 1, "no_output_layer": False}
    nlp.add_pipe(component, config={"model": network | {"exclusive_classes": component == "textcat"}})
    examples = [
        Example.from_dict(nlp.make_doc(text), {"cats": {name: name == true for name in NAMES}})
        for text, true in zip(TEXTS, NAMES, strict=True)
    ]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(5):
        nlp.update(examples, sgd=optimizer)
    nlp.to_disk(tmp_path)
    for source in (nlp, tmp_path):
        model = whyword.load(source)
        assert dict(zip(model.classes, model.predict(["loud fan"])[0], strict=True)) == pytest.approx(
            nlp("loud fan").cats
        )
        assert model.outputs.multilabel == (component != "textcat")
        assert model.predict([""])[0] == pytest.approx(model.predict(["", "fan"])[0])
    if component == "textcat_multilabel":
        nlp.get_pipe(component).cfg["threshold"] = 0.01
        assert whyword.load(nlp).decide(["loud fan"]).all()


class Exported(torch.nn.Module):
    def __init__(self, network, output):
        super().__init__()
        self.network = network
        self.output = output

    def forward(self, input_ids, attention_mask, token_type_ids):
        return self.network(input_ids, attention_mask, token_type_ids)[self.output]


def export(folder, headless=False, batch_axis=True):
    pytest.importorskip("onnxruntime")
    pytest.importorskip("onnx")
    network, tokenizer = tiny.build("bert", id2label={0: "urgent", 1: "calm"})
    inputs = tokenizer(["good sound", "loud fan is loud"][: 1 + batch_axis], padding=True, return_tensors="pt")
    names = ["input_ids", "attention_mask", "token_type_ids"]
    module = Exported(network.bert, "last_hidden_state") if headless else Exported(network, "logits")
    (folder / "onnx").mkdir()
    torch.onnx.export(
        module.eval(),
        tuple(inputs[name] for name in names),
        folder / "onnx" / "model.onnx",
        input_names=names,
        output_names=[module.output],
        dynamic_axes=dict.fromkeys(names, {0: "batch", 1: "length"} if batch_axis else {1: "length"}),
        dynamo=False,
    )
    network.config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network, tokenizer


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("batch_axis", [True, False])
def test_an_onnx_folder(tmp_path, batch_axis):
    network, tokenizer = export(tmp_path, batch_axis=batch_axis)
    model = whyword.load(tmp_path)
    texts = [*TEXTS, LONG, ("loud fan", "good sound")]
    assert model.classes == ("urgent", "calm")
    assert model.predict(texts) == pytest.approx(np.array([tiny.plain(network, tokenizer, t) for t in texts]), abs=1e-5)
    assert model.read(LONG, "words").unseen == whyword.load((network, tokenizer)).read(LONG, "words").unseen


@pytest.mark.filterwarnings("ignore")
def test_onnx_files_may_be_links_and_lie_beside_a_trainer_s_settings(tmp_path):
    snapshot = tmp_path / "snapshots" / "0a1b"
    snapshot.mkdir(parents=True)
    network, tokenizer = export(snapshot)
    expected = pytest.approx(tiny.plain(network, tokenizer, TEXTS[0]), abs=1e-5)
    (tmp_path / "latest.onnx").symlink_to(snapshot / "onnx" / "model.onnx")
    assert whyword.load(tmp_path / "latest.onnx").predict(TEXTS)[0] == expected

    (snapshot / "training_args.bin").touch()
    (tmp_path / "blobs").mkdir()
    for file in list(snapshot.rglob("*.*")):
        file.symlink_to(file.rename(tmp_path / "blobs" / file.stem))
    assert whyword.load(snapshot).predict(TEXTS)[0] == expected


@pytest.mark.filterwarnings("ignore")
def test_an_onnx_encoder_is_no_classifier(tmp_path):
    export(tmp_path, headless=True)
    with pytest.raises(whyword.WhywordError, match="not a sequence classifier"):
        whyword.load(tmp_path / "onnx" / "model.onnx")
