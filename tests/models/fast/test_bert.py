import peft
import pytest
import tiny

import whyword

TEXT = "Loud fan, good screen"


@pytest.mark.parametrize("family", ["electra", "camembert", "bert"])
@pytest.mark.parametrize("lora", [False, True])
def test_the_fused_path_equals_the_plain_model(family, lora):
    network, tokenizer = tiny.build(family)
    if lora:
        settings = peft.LoraConfig(task_type="SEQ_CLS", target_modules=["query", "dense"], init_lora_weights=False)
        network = peft.get_peft_model(network, settings).eval()
    model = whyword.load((network, tokenizer), precision="float32")
    assert model.path == "fused"
    assert model.predict([TEXT])[0] == pytest.approx(tiny.plain(network, tokenizer, TEXT), abs=1e-5)
