"""The models that whyword chooses are pinned, and those that the user names are not."""

import re
from pathlib import Path

import pytest
import transformers

import whyword
from whyword.cli import main
from whyword.models import defaults
from whyword.models.adapters import hub
from whyword.models.loading import load_default
from whyword.models.masked import MaskedModel
from whyword.models.sentence_encoder import SentenceEncoder, encoder_for

ALL = [model for model in vars(defaults).values() if isinstance(model, defaults.DefaultModel)]
TEXTS, LABELS = [f"lamp {number}" for number in range(40)], ["no", "yes"] * 20
USES = {
    "entailment": (lambda _: load_default(defaults.ENTAILMENT), defaults.ENTAILMENT.revision),
    "encoder": (lambda _: SentenceEncoder(defaults.SENTENCE_ENCODER.name), defaults.SENTENCE_ENCODER.revision),
    "multilingual": (lambda _: encoder_for(["Wo ist meine Karte?"]), defaults.MULTILINGUAL_ENCODER.revision),
    "own encoder": (lambda _: encoder_for(TEXTS, "own/encoder"), None),
    "masked": (lambda _: MaskedModel(defaults.DISTILBERT.name, "cpu"), defaults.DISTILBERT.revision),
    "base": (lambda out: whyword.train("distilbert", TEXTS, LABELS, out=out), defaults.DISTILBERT.revision),
    "own masked": (lambda _: MaskedModel("own/masked", "cpu"), None),
    "own base": (lambda out: whyword.train("distilbert", TEXTS, LABELS, out=out, base="own/base"), None),
}


@pytest.mark.parametrize("use", USES)
def test_weights_and_tokenizer_are_asked_for_at_the_revision(use, monkeypatch, tmp_path):
    asked = []

    def network(source, revision, **_):
        asked.append(revision)
        return None, {}

    def tokenizer(source, revision, **_):
        asked.append(revision)
        raise OSError("offline")

    for name in ("AutoModel", "AutoModelForMaskedLM", "AutoModelForSequenceClassification"):
        monkeypatch.setattr(getattr(transformers, name), "from_pretrained", network)
    monkeypatch.setattr(transformers.AutoTokenizer, "from_pretrained", tokenizer)
    monkeypatch.setattr(hub, "get_hf_file_metadata", None)
    action, revision = USES[use]
    with pytest.raises(whyword.WhywordError, match="offline"):
        action(tmp_path / "out")
    assert asked == [revision, revision]


@pytest.mark.parametrize("model", ALL, ids=lambda model: model.name)
def test_a_revision_is_a_commit_and_the_manual_states_the_licence(model):
    assert re.fullmatch("[0-9a-f]{40}", model.revision)
    manual = (Path(__file__).parents[2] / "docs/models.md").read_text().replace("**", "")
    assert re.search(rf"`{re.escape(model.name)}` \|.*\| {re.escape(model.licence)} \|", manual)


@pytest.mark.parametrize(
    ("command", "model"),
    [("audit", defaults.ENTAILMENT), ("explain", defaults.DISTILBERT), ("train", defaults.DISTILBERT)],
)
def test_the_help_states_the_licence(command, model, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert "".join(str(model).split()) in "".join(capsys.readouterr().out.split())
