import pytest
import tiny
import torch

import whyword
from whyword.querying.removals import removals_of

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
TEXT = "Loud fan, unputdownable novella!"


@pytest.mark.parametrize("family", tiny.FAMILIES)
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("auto", 0.02)])
def test_the_gpu_gives_the_cpu_s_scores(family, precision, tolerance):
    pair = tiny.shared(family)
    cpu, gpu = whyword.load(pair, precision="float32"), whyword.load(pair, precision=precision, device="cuda")
    assert (gpu.device, gpu.path == "fused") == ("cuda:0", cpu.path == "fused")
    assert pair[0].device.type == "cpu"
    for method in ("shap", "ig"):
        for removal in removals_of(cpu):
            on_gpu, on_cpu = (
                whyword.explain(model, TEXT, method=method, removal=removal, target=1) for model in (gpu, cpu)
            )
            assert on_gpu.scores == pytest.approx(on_cpu.scores, abs=tolerance)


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


def test_gradients_on_the_gpu_repeat_exactly():
    model = whyword.load(tiny.shared("bert"), device="cuda")
    first, *others = (whyword.explain(model, " ".join([TEXT] * 3), method="ig").scores.tolist() for _ in range(5))
    assert others == [first] * 4
