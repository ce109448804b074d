"""`versus` explains the model that has only the two classes, whatever the method."""

import copy
import json

import numpy as np
import pytest
import torch
import transformers

import whyword
from whyword.cli import main
from whyword.explainers.catalogue import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")
CLASSES = ["lost", "late", "fee"]
WEIGHTS = {"card": [2, 2, 0], "stolen": [2, 0, 0], "waiting": [0, 1, 0], "charge": [0, 0, 1]}
TEXT = "card stolen waiting charge today"


def logits(texts):
    return [np.sum([[0, 0.1, 0], *(WEIGHTS.get(word, [0, 0, 0]) for word in text.split())], axis=0) for text in texts]


MODEL = whyword.load(logits, outputs="logits", classes=CLASSES)


@pytest.fixture(scope="module")
def networks():
    """A transformer with three classes, and the same without the second."""
    torch.manual_seed(0)
    tokenizer = transformers.BertTokenizer({word: index for index, word in enumerate(["[PAD]", "[UNK]", *WEIGHTS])})
    sizes = {"vocab_size": 16, "hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 8}
    config = transformers.BertConfig(**sizes, num_labels=3, initializer_range=0.4)
    three = transformers.BertForSequenceClassification(config).eval()
    two = copy.deepcopy(three)
    two.config.num_labels = 2
    two.classifier = torch.nn.Linear(12, 2)
    two.classifier.load_state_dict({name: value[[0, 2]] for name, value in three.classifier.state_dict().items()})
    return [whyword.load((network, tokenizer), precision="float32") for network in (three, two)]


@pytest.mark.parametrize("method", [*METHODS, whyword.Xprob(["card waiting", "a charge today", "stolen card"])])
def test_every_method_explains_the_two_classes_alone(networks, method):
    three, two = networks
    margin = whyword.explain(three, TEXT, method=method, target=0, versus=2)
    assert margin.scores == pytest.approx(whyword.explain(two, TEXT, method=method, target=0).scores, abs=1e-4)


def test_the_reason_of_gates_takes_two_queries_at_most(networks):
    assert 1 <= whyword.explain(networks[0], TEXT, method=whyword.Gates(points=1)).tested.queries <= 2


@pytest.mark.parametrize("outputs", ["logits", "multilabel_logits"])
def test_the_margin_of_a_linear_model_is_the_difference_of_its_weights(outputs):
    model = whyword.load(logits, outputs=outputs, classes=CLASSES)
    explanation = whyword.explain(model, TEXT, method="auto", versus="late", scale="logit")
    assert explanation.scores.tolist() == [0, pytest.approx(2), pytest.approx(-1), 0, 0]
    assert explanation.probabilities == pytest.approx(model.predict([TEXT])[0])


def test_the_reason_sets_the_classes_against_each_other():
    assert whyword.explain(MODEL, TEXT, versus="late").reason == (
        'The model says lost (69%) rather than late (28%), mainly because of "stolen" (without it, the answer is '
        'late), and despite "waiting".'
    )


def test_a_model_that_gives_only_labels():
    model = whyword.load(lambda texts: [CLASSES[np.argmax(row)] for row in logits(texts)], classes=CLASSES)
    explanation = whyword.explain(model, TEXT, method="auto", versus="late")
    assert (explanation.scores.argmax(), explanation.scores[-1]) == (1, 0)


@pytest.mark.parametrize(
    ("model", "versus", "message"),
    [
        (MODEL, "lost", "the class that is explained"),
        (MODEL, "lots", "lost, late, fee"),
        (whyword.load(logits, outputs="regression"), 1, "regression"),
    ],
)
def test_a_class_that_cannot_be_the_rival_is_refused(model, versus, message):
    with pytest.raises(whyword.WhywordError, match=message):
        whyword.explain(model, TEXT, versus=versus)


def test_the_command_lists_training_texts_with_the_deciding_words(tmp_path, capsys):
    train, page = tmp_path / "train.csv", tmp_path / "page.html"
    train.write_text("text,label\ncard waiting today,late\nmy <b>bag</b> was STOLEN,fee\na stolen card,lost\n")
    command = ["explain", f"{__name__}:MODEL", TEXT, "--versus", "late", "--train", str(train)]
    assert not main([*command, "--json", "--html", str(page)])
    assert json.loads(capsys.readouterr().out)["training"] == [
        {"label": "lost", "shared": ["stolen"], "text": "a stolen card"},
        {"label": "fee", "shared": ["stolen"], "text": "my <b>bag</b> was STOLEN"},
    ]
    assert "my &lt;b&gt;bag&lt;/b&gt; was STOLEN" in page.read_text()
