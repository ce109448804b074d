import json

import numpy as np
import pytest
import tiny
import torch
from toys import FILLERS, figure

import whyword
from whyword import storage
from whyword.explainers.catalogue import METHODS
from whyword.text.units import clean
from whyword.training import api as training
from whyword.training import fitting
from whyword.training.fitting import prepare_data

RAW = "The <b>FILM</b>, zebra!<br />Some music…"
QUICK = {"length": 9, "batch_size": 16, "learning_rate": 0.01, "epochs": 4, "progress": False}


def planted(count, marks=("", "zebra")):
    rng = np.random.default_rng(0)
    labels = rng.integers(len(marks), size=count)
    texts = [" ".join(rng.permutation([*rng.choice(FILLERS, rng.integers(6, 9)), marks[label]])) for label in labels]
    return texts, [f"class {label}" for label in labels]


@pytest.fixture(scope="module", params=["bilstm", "cnn", "distilbert"])
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    options = QUICK
    if request.param == "distilbert":
        for part in tiny.build("bert", num_labels=5, initializer_range=0.02):
            part.save_pretrained(folder / "base")
        options = QUICK | {"base": folder / "base", "length": 60, "epochs": 8, "learning_rate": 0.003}
    return whyword.train(request.param, *planted(400), out=folder / "model", **options)


def test_the_saved_model_has_the_accuracy_reported(trained):
    texts, labels = planted(400)
    model = whyword.load(trained.folder, precision="float32")
    predicted = np.array(model.classes)[model.predict(texts).argmax(axis=1)]
    assert (predicted == labels)[trained.test_rows].mean() == trained.test_accuracy >= 0.95
    assert {path.suffix for path in trained.folder.iterdir()} == {".json", ".safetensors"}


# Baselines need not find it, and the papers' networks have no gates.
@pytest.mark.parametrize(
    "method", sorted(METHODS.keys() - {"random", "gradient", "gradient_x_input", "attention", "gates"})
)
def test_every_method_finds_the_planted_word_in_the_raw_text(trained, method):
    explanation = whyword.explain(trained, RAW, method=method)
    assert explanation.words == ["The", "FILM", "zebra", "Some", "music"]
    assert explanation.words[explanation.scores.argmax()] == "zebra"


def test_cleaning_is_part_of_the_model(trained):
    model = whyword.load(trained, precision="float32")
    whole, without = model.predict(["the film zebra some music", "the zebra some music"])[:, 0]
    explanation = whyword.explain(model, RAW, method="omission", target=0)
    assert (explanation.probability, explanation.scores[1]) == pytest.approx((whole, whole - without), abs=1e-6)


def test_a_planted_word_is_named_as_a_shortcut(trained):
    texts, labels = planted(100)
    first = whyword.word_scores(trained, texts).iloc[0]
    assert (first.word, first["class"], first.shortcut) == ("zebra", "class 1", True)
    assert (first.texts, first.flips) == (
        labels.count("class 1"),
        pytest.approx(labels.count("class 1") / 100, abs=0.02),
    )


def test_wordsworth_is_evaluated_like_the_others(trained):
    run = whyword.evaluate(
        trained, planted(20)[0], methods=["wordsworth", "random"], units="types", removal="pad", reference=False
    )
    assert figure(run, "wordsworth", "area").mean > figure(run, "random", "area").mean
    assert figure(run, "wordsworth", "identity").mean == 0


@pytest.mark.parametrize("kind", ["bilstm", "cnn"])
def test_many_classes_and_the_position_matrix(kind, tmp_path):
    result = whyword.train(kind, *planted(400, ("ant", "bee", "cow")), out=tmp_path, **QUICK)
    assert result.test_accuracy >= 0.9
    model = whyword.load(result, device="cpu")
    ids = torch.eye(9, dtype=torch.long) * (model.vocabulary().index("bee") + 2)
    expected = model.network(model.network.embedding(ids)).softmax(1)[:, 1].numpy()
    assert whyword.position_scores(model, target=1).loc["bee"].tolist() == pytest.approx(expected, abs=1e-5)
    bee = whyword.word_scores(model).set_index("word").loc["bee"]
    assert (bee["class"], bee.score) == ("class 1", pytest.approx(expected[-1], abs=1e-5))
    in_place = whyword.explain(model, "the the bee", method=whyword.WordsWorth(positional=True), target=1)
    assert in_place.scores[2] == pytest.approx(expected[2] - model.predict([""])[0, 1], abs=1e-5)


def test_a_bilstm_scores_alike_in_large_and_small_batches(tmp_path):
    whyword.train("bilstm", *planted(100), out=tmp_path, **QUICK)
    large, small = (
        whyword.explain(whyword.load(tmp_path, batch_size=size), " ".join(["zebra", *FILLERS[:8]]), method="lime")
        for size in (None, 8)
    )
    assert large.queries > 100
    assert large.scores == pytest.approx(small.scores, abs=1e-6)


def test_wordsworth_warns_where_a_cnn_never_saw_its_last_position(tmp_path):
    result = whyword.train("cnn", *planted(50), out=tmp_path, **QUICK | {"length": 30})
    with pytest.warns(whyword.WhywordWarning, match="last position"):
        whyword.word_scores(result)


def test_the_seed_decides_the_model_and_global_state_is_untouched(tmp_path):
    before = torch.get_rng_state()
    prints = [
        whyword.load(whyword.train("cnn", *planted(50), out=tmp_path / str(index), seed=seed, **QUICK)).fingerprint()
        for index, seed in enumerate((0, 0, 1))
    ]
    assert prints[0] == prints[1] != prints[2]
    assert torch.equal(torch.get_rng_state(), before)


def test_fine_tuning_in_groups_of_like_length_gives_the_same_model(tmp_path, monkeypatch):
    for part in tiny.build("distilbert", dropout=0, attention_dropout=0, seq_classif_dropout=0):
        part.save_pretrained(tmp_path / "base")
    texts, labels = planted(40)
    texts = [" ".join([text] * (1 + row % 3)) for row, text in enumerate(texts)]
    options = QUICK | {"base": tmp_path / "base", "length": 60, "epochs": 1, "learning_rate": 0.001}
    monkeypatch.setattr(fitting, "has_bfloat16", lambda device: False)

    def outputs(tokens_per_pass):
        monkeypatch.setattr(fitting, "_TOKENS_PER_PASS", tokens_per_pass)
        result = whyword.train("distilbert", texts, labels, out=tmp_path / str(tokens_per_pass), **options)
        return whyword.load(result, precision="float32").predict(texts)

    assert outputs(0) == pytest.approx(outputs(10_000), abs=1e-4)


def test_a_batch_is_split_only_where_that_saves_padding():
    lengths = np.array([300, 20, 25, 290, 120, 110])
    groups = fitting._split_by_length(np.argsort(lengths), lengths)
    assert [lengths[group].tolist() for group in groups] == [[20, 25], [110, 120], [290, 300]]


def test_the_split_is_stratified_with_no_text_on_both_sides():
    texts = [f"text {number}" for number in range(100)] + [f"TEXT {number}!" for number in range(100)]
    labels = (["a"] * 80 + ["b"] * 20) * 2
    data = prepare_data(texts, labels, 0.25, None, seed=0)
    assert np.bincount(data.class_ids[data.test_rows]).tolist() == [40, 10]
    for split in (data, prepare_data(texts, labels, 0.25, [0, 99], seed=0)):
        assert not {clean(texts[row]) for row in split.train_rows} & {clean(texts[row]) for row in split.test_rows}


@pytest.mark.parametrize(
    ("labels", "options", "cause"),
    [
        (["a"] * 20, {}, "two classes or more, but the texts have: a"),
        (["a", "b", None, "a"] * 5, {}, "5 of 20 texts have no label"),
        (None, {}, "list of labels"),
        (["a", "b"] * 10, {"epochs": 0}, "epochs"),
        (["a", "b"] * 10, {"base": "bert"}, "does not apply"),
    ],
)
def test_bad_input_is_refused_before_training(labels, options, cause, tmp_path):
    with pytest.raises(whyword.WhywordError, match=cause):
        whyword.train("cnn", planted(20)[0], labels, out=tmp_path / "model", **options)
    assert list(tmp_path.iterdir()) == []


def test_a_folder_in_use_is_never_overwritten(tmp_path):
    with storage.writing_folder(tmp_path / "model") as draft:
        (draft / "notes.txt").write_text("mine")
        with pytest.raises(whyword.WhywordError, match="Another process"):
            whyword.train("cnn", *planted(20), out=tmp_path / "model")
    with pytest.raises(whyword.WhywordError, match="in use"):
        whyword.train("cnn", *planted(20), out=tmp_path / "model")
    assert [path.read_text() for path in (tmp_path / "model").iterdir()] == ["mine"]


def test_a_failed_training_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "write_card", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        whyword.train("cnn", *planted(20), out=tmp_path / "model", **QUICK)
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_or_newer_folder_is_refused(tmp_path):
    whyword.train("cnn", *planted(20), out=tmp_path, **QUICK)
    (tmp_path / "model.safetensors").write_bytes(b"broken")
    with pytest.raises(whyword.WhywordError, match="damaged"):
        whyword.load(tmp_path)
    (tmp_path / "whyword.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(whyword.WhywordError, match=r"format 99.*Upgrade"):
        whyword.load(tmp_path)
