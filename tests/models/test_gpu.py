"""The code for GPUs: on a pretended one everywhere, and on a real one where there is one."""

import numpy as np
import pytest
import tiny
import torch
import transformers
from pretended_gpu import pretended_gpus
from torch import nn

import whyword
from whyword.explainers.catalogue import METHODS, unsupported_reason
from whyword.models.masked import load_masked_model
from whyword.querying.settings import removals_of
from whyword.training.api import _seed_torch

TEXT = "Loud fan, unputdownable novella!"
LABELLED = [f"{word} film {number}" for word in ("good", "bad") for number in range(10)], ["yes"] * 10 + ["no"] * 10
needs_real_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")


@pytest.fixture
def pretended():
    with pretended_gpus() as gpus:
        yield gpus


@pytest.fixture(params=["pretended", pytest.param("real", marks=needs_real_gpu)])
def gpu(request):
    if request.param == "pretended":
        request.getfixturevalue("pretended")


def assert_same_scores(on_gpu, on_cpu, methods, tolerance=1e-4, **options):
    for method in methods:
        if not unsupported_reason(METHODS[method](), on_cpu):
            # A fixed number of steps, since a random network may take hundreds to converge.
            explainer = whyword.IntegratedGradients(steps=8) if method == "ig" else method
            expected = whyword.explain(on_cpu, TEXT, method=explainer, target=1, **options).scores
            actual = whyword.explain(on_gpu, TEXT, method=explainer, target=1, **options).scores
            assert actual == pytest.approx(expected, abs=tolerance), method


def on_both(source, precision="float32"):
    on_gpu = whyword.load(source, precision=precision, device="cuda")
    assert on_gpu.device == "cuda:0"
    return on_gpu, whyword.load(source, precision="float32", device="cpu")


def prompted(family):
    classifier, tokenizer = tiny.build(family)
    auto = transformers.AutoModelForSeq2SeqLM if family == "t5" else transformers.AutoModelForCausalLM
    torch.manual_seed(0)
    pair = auto.from_config(classifier.config).eval(), tokenizer
    return whyword.Prompted(pair, "{text} The film was", {"no": [" not good"], "yes": [" good"]})


def test_the_pretended_gpu_refuses_what_a_real_one_refuses(pretended):
    first, second, host = torch.ones(2, device="cuda"), torch.ones(2).to("cuda:1"), torch.ones(2)
    for other in (second, host):
        with pytest.raises(RuntimeError, match="same device"):
            (first * 2)[:2] + other
    with pytest.raises(TypeError, match="numpy"):
        first.numpy()
    with pytest.raises(RuntimeError, match="CPU"):
        nn.utils.rnn.pack_padded_sequence(first.view(1, 2, 1), first.long())
    assert (first.cpu() + host).numpy().tolist() == [2, 2]


@pytest.mark.parametrize(
    ("family", "precision"), [*((family, "float32") for family in tiny.FAMILIES), ("bert", "auto"), ("gpt2", "auto")]
)
@pytest.mark.slow
def test_the_gpu_gives_the_cpu_s_scores(gpu, family, precision, monkeypatch):
    if precision == "auto":
        # The pretence does not reach a backward pass, which would pack weights in bfloat16 for a CPU that may lack it.
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
    tolerance = 1e-4 if precision == "float32" else 0.02
    pair = tiny.shared(family)
    on_gpu, on_cpu = on_both(pair, precision)
    assert (on_gpu.path == "fused") == (on_cpu.path == "fused")
    assert on_gpu.precision == ("float32" if precision == "float32" else "bfloat16")
    assert pair[0].device.type == "cpu"
    assert_same_scores(on_gpu, on_cpu, ["ig", "gates", "attention", "gradient_x_input"], tolerance)
    for removal in removals_of(on_cpu):
        assert_same_scores(on_gpu, on_cpu, ["shap"], tolerance, removal=removal)


def test_weights_in_half_precision_give_the_cpu_s_scores(gpu):
    network, tokenizer = tiny.build("gpt2")
    assert_same_scores(*on_both((network.half(), tokenizer)), ["shap", "ig"])


@pytest.mark.parametrize("family", ["llama", "t5"])
def test_a_prompted_model_gives_the_cpu_s_scores(gpu, family):
    on_gpu, on_cpu = on_both(prompted(family))
    assert on_gpu.path == on_cpu.path
    assert_same_scores(on_gpu, on_cpu, ["shap", "ig", "gates"])


class Mean(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.lstm, self.head = nn.Embedding(20, 4), nn.LSTM(4, 4), nn.Linear(4, 2)

    def forward(self, ids, lengths):
        return self.head(self.embedding(ids).sum(1) / lengths.unsqueeze(1))


class Packing(Mean):
    def forward(self, ids, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(self.embedding(ids), lengths, batch_first=True)
        return self.head(self.lstm(packed)[1][0][-1])


@pytest.mark.parametrize("module", [Mean, Packing])
def test_a_module_gets_its_lengths_on_the_device_where_it_wants_them(gpu, module):
    source = module(), lambda text: [len(word) for word in text.split()]
    assert_same_scores(*on_both(source), ["omission", "ig"])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bilstm", "cnn", "distilbert"])
def test_a_model_trains_on_the_gpu_and_gives_the_cpu_s_scores(gpu, kind, masked, tmp_path):
    base = masked if kind == "distilbert" else None
    trained = whyword.train(kind, *LABELLED, out=tmp_path, base=base, length=6, epochs=1, progress=False)
    on_gpu, on_cpu = on_both(trained)
    assert_same_scores(on_gpu, on_cpu, ["omission", "ig"])
    if kind != "distilbert":
        assert on_gpu.at_every_position(["good"]) == pytest.approx(on_cpu.at_every_position(["good"]), abs=1e-4)


def test_a_model_that_was_just_trained_on_the_gpu_fetches_no_kernels(pretended, tmp_path):
    network, tokenizer = tiny.shared("bert")
    network.save_pretrained(tmp_path)
    loaded = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path).train().to("cuda")
    model = whyword.load((loaded, tokenizer), precision="float32")
    assert model.predict([TEXT])[0] == pytest.approx(tiny.plain(network, tokenizer, TEXT), abs=1e-5)
    assert loaded.training


def test_training_seeds_its_own_gpu_and_restores_the_state(pretended):
    before = [generator.initial_seed() for generator in torch.cuda.default_generators]
    with _seed_torch(7, torch.device("cuda:1")):
        assert [generator.initial_seed() for generator in torch.cuda.default_generators] == [before[0], 7]
    assert [generator.initial_seed() for generator in torch.cuda.default_generators] == before


def test_training_seeds_an_apple_gpu_and_restores_the_state(monkeypatch):
    generator = torch.Generator().manual_seed(1)
    monkeypatch.setattr(torch.mps, "_get_default_mps_generator", lambda: generator)
    monkeypatch.setattr(torch.mps, "manual_seed", generator.manual_seed)
    with _seed_torch(7, torch.device("mps")):
        assert generator.initial_seed() == 7
    assert generator.initial_seed() == 1


def test_the_masked_model_gives_the_cpu_s_numbers(gpu, masked):
    def answers(device):
        model = load_masked_model(masked, device)
        return np.vstack([*model.word_log_probs([["a", "film"]]), model.similarities("good")])

    assert answers("cuda") == pytest.approx(answers("cpu"), abs=1e-4)


@pytest.mark.parametrize("device", ["cpu", "cuda:1"])
def test_infilling_runs_on_the_model_s_device(pretended, masked, device):
    model = whyword.load(lambda texts: [0.5] * len(texts), device=device)
    whyword.explain(model, TEXT, method="omission", removal="infill", masked_model=masked)
    assert pretended.devices_used == {device} - {"cpu"}


def test_a_full_pretended_gpu_gets_smaller_batches(pretended):
    model = whyword.load(tiny.shared("bert"), precision="float32", device="cuda")
    expected = whyword.explain(model, TEXT, method="shap").scores
    before = model.batch_tokens
    pretended.max_values = 10_000
    assert whyword.explain(model, TEXT, method="shap").scores == pytest.approx(expected, abs=1e-5)
    assert model.batch_tokens < before
    pretended.max_values = 2_000
    with pytest.raises(whyword.WhywordError, match="out of memory"):
        model.predict([TEXT * 3])


@pytest.mark.parametrize("max_values", [40_000, 6_000])
def test_a_tree_of_prompts_that_does_not_fit_gives_way_to_smaller_work(pretended, max_values):
    model = whyword.load(prompted("llama"), device="cuda")
    texts = [f"{number} {TEXT}" for number in range(30)]
    expected = model.predict(texts)
    pretended.max_values = max_values
    assert model.predict(texts) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("second_layer", ["disk", "cuda:1"])
def test_a_model_that_device_map_spread_is_refused_with_the_reason(pretended, second_layer):
    from accelerate.hooks import AlignDevicesHook, add_hook_to_module

    network, tokenizer = tiny.build("bert")
    # What transformers does to each entry of a device_map.
    hook = AlignDevicesHook("cpu", offload=True) if second_layer == "disk" else AlignDevicesHook(second_layer)
    hook.place_submodules = True
    layer = network.bert.encoder.layer[1]
    add_hook_to_module(layer if second_layer == "disk" else layer.to(second_layer), hook)
    with pytest.raises(whyword.WhywordError, match="without device_map"):
        whyword.load((network, tokenizer))


@needs_real_gpu
def test_a_full_gpu_gets_smaller_batches():
    model = whyword.load(tiny.build("bert", intermediate_size=32768), precision="float32", device="cuda")
    text = " ".join(f"{number}" for number in range(30))
    expected = whyword.explain(model, text, method="lime", budget=2000).scores
    before = model.batch_tokens
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 2**30) / torch.cuda.mem_get_info()[1])
    try:
        assert whyword.explain(model, text, method="lime", budget=2000).scores == pytest.approx(expected, abs=1e-4)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert model.batch_tokens < before


@needs_real_gpu
def test_gradients_on_the_gpu_repeat_exactly():
    model = whyword.load(tiny.shared("bert"), device="cuda")
    first, *others = (whyword.explain(model, " ".join([TEXT] * 3), method="ig").scores.tolist() for _ in range(5))
    assert others == [first] * 4
