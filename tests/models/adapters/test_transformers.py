import copy
from functools import cache

import numpy as np
import pytest
import tiny
import torch
from toys import probe_of

import whyword
from whyword.explainers.catalogue import METHODS
from whyword.models.fast import bert, tuning
from whyword.models.fast.products import has_bfloat16
from whyword.querying.settings import removals_of

TEXT = "Loud fan, unputdownable novella!"
PAIR = ("A cat naps indoors", "An animal rests")
FUSED = ("bert", "distilbert", "roberta", "xlm-roberta")
every_family = pytest.mark.parametrize("family", tiny.FAMILIES)


@cache
def loaded(family, batch_size=None):
    return whyword.load(tiny.shared(family), precision="float32", batch_size=batch_size)


@every_family
def test_nothing_removed_equals_a_plain_call(family):
    model = loaded(family)
    assert model.path == ("fused" if family in FUSED else "frozen")
    for removal in removals_of(model):
        explanation = whyword.explain(model, TEXT, method="random", removal=removal, target=1)
        assert explanation.probability == pytest.approx(tiny.plain(*tiny.shared(family), TEXT)[1], abs=1e-5)


@every_family
def test_batched_deletions_equal_single_plain_calls(family):
    words = ["Loud", "fan", "unputdownable", "novella"]
    texts = [" ".join(words), *(" ".join(words[:index] + words[index + 1 :]) for index in range(4))]
    whole, *without = (tiny.plain(*tiny.shared(family), text)[1] for text in texts)
    scores = whyword.explain(loaded(family), texts[0], method="omission", target=1).scores
    assert scores == pytest.approx(whole - np.array(without), abs=1e-5)


@every_family
@pytest.mark.parametrize("method", METHODS)
def test_every_method_works_whatever_the_batch_size(family, method):
    if (family, method) == ("bart", "attention"):
        pytest.skip("an encoder-decoder has no one attention over the text")
    models = loaded(family), loaded(family, batch_size=1)
    batched, alone = (whyword.explain(model, "Loud fan, good sound", method=method) for model in models)
    assert batched.words == ["Loud", "fan", ",", "good", "sound"]
    assert batched.scores == pytest.approx(alone.scores, abs=1e-5)
    assert method != "ig" or batched.details["gap"] <= 0.01


@every_family
@pytest.mark.parametrize("units", ["words", "tokens"])
@pytest.mark.parametrize(
    "text",
    [
        "Unputdownable 🦉 novella",
        "Tasty 🥟 for 5€",
        "Ġobon is a cheese",
        "खाना अच्छा",
        "น้ำ ร้อน",
        "这汤太咸了",
        "a [MASK] b [SEP] <mask>",
    ],
)
def test_units_are_slices_of_the_text(family, units, text):
    for method in ("omission", "ig"):
        explanation = whyword.explain(loaded(family), text, method=method, units=units)
        assert "".join(explanation.words) == text.replace(" ", "")
        assert not {word[0] for word in explanation.words} & set("ा्้ำ")
    assert explanation.probability == pytest.approx(tiny.plain(*tiny.shared(family), text).max(), abs=1e-5)


def test_deleting_a_token_drops_its_id():
    network, tokenizer = tiny.shared("bert")
    explanation = whyword.explain(loaded("bert"), "unputdownable", method="omission", units="tokens", target=1)
    assert explanation.words == ["un", "put", "down", "able"]
    ids = tokenizer("unputdownable", return_tensors="pt").input_ids[:, [0, 2, 3, 4, 5]]
    without = network(ids).logits.softmax(-1)[0, 1].item()
    assert explanation.scores[0] == pytest.approx(explanation.probability - without, abs=1e-5)


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("removal", ["mask", "unk", "pad"])
@pytest.mark.parametrize("fuse", [True, False])
def test_a_replaced_token_keeps_every_position(family, removal, fuse, monkeypatch):
    network, tokenizer = tiny.shared(family)
    if not fuse:
        monkeypatch.setattr(tuning, "FAST_PATHS", {})
    inputs = tokenizer("Loud fan good", return_tensors="pt")
    positions = torch.arange(inputs.input_ids.shape[1])[None] + 2 * (family == "roberta")
    inputs.input_ids[0, 2] = getattr(tokenizer, f"{removal}_token_id")
    inputs.attention_mask[0, 2] = removal != "pad"
    expected = network(**inputs, position_ids=positions).logits.softmax(-1).detach().numpy()
    probe = probe_of(whyword.load((network, tokenizer), precision="float32"), "Loud fan good", removal=removal)
    assert probe.outputs([[True, False, True], [False, False, False]])[:1] == pytest.approx(expected, abs=1e-5)


def test_a_removal_without_its_token_is_refused_with_the_choices():
    with pytest.raises(whyword.WhywordError, match=r"no mask token.*delete"):
        whyword.explain(loaded("gpt2"), TEXT, removal="mask")


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_decoder_with_a_pad_token_on_either_side(side):
    network, tokenizer = tiny.build("gpt2", pad_token_id=0)
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.eos_token, side
    texts = ["Loud", "Loud fan, good screen", "good sound"]
    expected = [tiny.plain(network, tokenizer, text) for text in texts]
    assert whyword.load((network, tokenizer), precision="float32").predict(texts) == pytest.approx(
        np.array(expected), abs=1e-5
    )


@every_family
@pytest.mark.parametrize("side", ["right", "left"])
def test_no_removal_brings_a_cut_part_into_view(family, side):
    network, tokenizer = tiny.build(family)
    tokenizer.truncation_side = side
    model = whyword.load((network, tokenizer), precision="float32")
    seen = "plain " * 600
    texts = [seen + end if side == "right" else f"{end} {seen}" for end in ("dreadful", "good")]
    with pytest.warns(whyword.WhywordWarning, match="cut"):
        first, second = (whyword.explain(model, text, method="shap", budget=40) for text in texts)
    assert set(first.words) == {"plain"}
    assert "dreadful" in texts[0][first.unseen[0].start : first.unseen[0].end]
    assert np.array_equal(first.scores, second.scores)
    assert first.probability == pytest.approx(tiny.plain(network, tokenizer, texts[0]).max(), abs=1e-5)


@pytest.mark.parametrize("family", ["bert", "roberta", "bart"])
def test_a_pair_keeps_its_separators_and_segments(family):
    explanation = whyword.explain(loaded(family), PAIR, method="omission", target=1)
    assert [unit[0].segment for unit in explanation.spans] == [0, 0, 0, 0, 1, 1, 1]
    whole, without = (tiny.plain(*tiny.shared(family), text)[1] for text in (PAIR, (PAIR[0], "An rests")))
    assert explanation.scores[5] == pytest.approx(whole - without, abs=1e-5)
    for method in METHODS.keys() - {"attention"}:
        assert whyword.explain(loaded(family), PAIR, method=method).words == " ".join(PAIR).split()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
@pytest.mark.parametrize("family", ["bert", "gpt2"])
@pytest.mark.slow
def test_the_caller_s_model_is_never_changed(family, dtype):
    network, tokenizer = tiny.build(family)
    network.to(dtype).train()

    def state():
        weights = [(w.dtype, w.device, w.requires_grad, w.grad, w.tolist()) for w in network.parameters()]
        layers = [(m.training, len(m._forward_hooks), sorted(vars(m))) for m in network.modules()]
        return weights, layers, copy.deepcopy(network.config.to_dict()), tokenizer.backend_tokenizer.to_str()

    before = state()
    first, second = (whyword.explain((network, tokenizer), "plain " * 99, method="ig").scores for _ in range(2))
    with pytest.raises(whyword.WhywordError, match="ZeroDivisionError"):
        whyword.explain((network, tokenizer), TEXT, method=lambda probe, rng: (probe.gradients([0.5]), 1 / 0))
    assert state() == before
    assert np.isfinite(first).all()
    assert np.array_equal(first, second)


def test_weights_that_change_after_loading_are_noticed():
    network, tokenizer = tiny.build("bert")
    model = whyword.load((network, tokenizer))
    with torch.no_grad():
        network.bert.encoder.layer[0].output.dense.weight.add_(1)
    with pytest.raises(whyword.WhywordError, match="Load it again"):
        whyword.explain(model, TEXT)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")])
def test_the_caller_s_torch_mode_changes_nothing(mode):
    expected = whyword.explain(loaded("bert"), TEXT, method="ig").scores
    with mode():
        model = whyword.load(tiny.shared("bert"), precision="float32")
        assert whyword.explain(model, TEXT, method="ig").scores == pytest.approx(expected, abs=1e-6)


def test_names_follow_the_output_columns():
    pair = tiny.build("bert", id2label={1: "calm", 0: "urgent"})
    explanation = whyword.explain(whyword.load(pair, precision="float32"), TEXT, target="urgent")
    assert explanation.probability == pytest.approx(tiny.plain(*pair, TEXT)[0], abs=1e-5)


@pytest.mark.parametrize(
    ("problem", "labels", "link"),
    [
        ("multi_label_classification", 3, torch.sigmoid),
        ("regression", 1, torch.clone),
        (None, 4, lambda z: z.softmax(0)),
    ],
)
def test_the_config_says_what_the_outputs_are(problem, labels, link):
    pair = tiny.build("bert", problem_type=problem, num_labels=labels)
    model = whyword.load(pair, precision="float32")
    whole, baseline = (link(tiny.plain_logits(*pair, text))[0].item() for text in ("good fan", "[PAD] [PAD]"))
    explanation = whyword.explain(model, "good fan", method=whyword.IntegratedGradients(steps=200), target=0)
    assert explanation.probability == pytest.approx(whole, abs=1e-5)
    assert explanation.scores.sum() == pytest.approx(whole - baseline, abs=1e-3)


@pytest.mark.skipif(not has_bfloat16(torch.device("cpu")), reason="this CPU has no bfloat16")
@every_family
def test_auto_precision_stays_close(family):
    model = whyword.load(tiny.shared(family))
    assert (model.precision, model.path) == ("bfloat16", "fused" if family in FUSED else "frozen")
    for method in ("omission", "ig"):
        fast = whyword.explain(model, TEXT, method=method, target=1).scores
        exact = whyword.explain(loaded(family), TEXT, method=method, target=1).scores
        assert fast == pytest.approx(exact, abs=0.02)


def test_a_fast_path_that_disagrees_is_not_used(monkeypatch):
    right = bert.FusedForward.__call__
    monkeypatch.setattr(bert.FusedForward, "__call__", lambda *arguments: right(*arguments) + 0.5)
    model = whyword.load(tiny.shared("bert"), precision="float32")
    assert (model.path, model.precision) == ("frozen", "float32")
    assert model.predict([TEXT])[0] == pytest.approx(tiny.plain(*tiny.shared("bert"), TEXT), abs=1e-5)


def test_without_bfloat16_hardware_auto_is_float32(monkeypatch):
    monkeypatch.setattr(tuning, "has_bfloat16", lambda device: False)
    assert whyword.load(tiny.shared("bert")).precision == "float32"


def test_running_out_of_memory_shrinks_the_batch(monkeypatch):
    model = whyword.load(tiny.shared("bert"), precision="float32")
    logits = model.logits

    def cramped(batch):
        if len(batch.ids) > 3:
            raise torch.OutOfMemoryError
        return logits(batch)

    monkeypatch.setattr(model, "logits", cramped)
    assert whyword.explain(model, TEXT).scores == pytest.approx(whyword.explain(loaded("bert"), TEXT).scores, abs=1e-5)


def test_a_short_text_does_not_get_the_position_scaling_of_a_long_neighbour():
    factors = {"type": "longrope", "short_factor": [1.0] * 8, "long_factor": [8.0] * 8}
    lengths = {"max_position_embeddings": tiny.LIMIT, "original_max_position_embeddings": 20}
    pair = tiny.build("phi3", rope_scaling=factors, **lengths)
    # With the two special tokens, these lie just before, at and just past the switch.
    texts = [" ".join(["good"] * count) for count in (17, 18, 19)]
    model = whyword.load(pair, precision="float32")
    assert model.predict(texts) == pytest.approx(np.array([tiny.plain(*pair, text) for text in texts]), abs=1e-5)
