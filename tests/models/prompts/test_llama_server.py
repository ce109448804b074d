"""Against llama.cpp's real server, which gets a small model in its format."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, build_opener

import gguf
import pytest
import tiny
import torch
import transformers

import whyword

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server")]
CHAT = "{% for m in messages %}{{ m.content }}{% endfor %}{% if add_generation_prompt %} is{% endif %}"


def write_gguf(network, tokenizer, path):
    """For a Llama whose tokenizer works on bytes."""
    config, writer = network.config, gguf.GGUFWriter(path, "llama")
    heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types([3 if token in tokenizer.added_tokens_decoder else 1 for token in range(len(tokens))])
    writer.add_token_merges(list(map(" ".join, json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"])))
    writer.add_bos_token_id(tokenizer.eos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in network.state_dict().items():
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring pairs, where transformers rotates halves.
            weight = weight.reshape(count, 2, -1, weight.shape[1]).transpose(1, 2).reshape(weight.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weight.float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def llama_server(path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "-m", path, "--host", "127.0.0.1", "--port", port, "--threads", 1, "--ctx-size", 2048]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                assert process.poll() is None
                with suppress(OSError), build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def test_the_server_s_scores_are_the_local_model_s(tmp_path):
    tokenizer = tiny.tokenizer_of("decoder")
    tokenizer.chat_template = CHAT
    answers = {"yes": [" good"], "no": [" plain"]}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), initializer_range=0.2, **tiny.OTHERS["llama"][1], max_position_embeddings=512
    )
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        network = transformers.LlamaForCausalLM(config).eval()
        # One direction that every token shares lifts the answers among the likeliest.
        network.model.embed_tokens.weight[:, 0] = 3
        answer_ids = [tokenizer(answer).input_ids[0] for (answer,) in answers.values()]
        network.lm_head.weight[answer_ids, 0] = 3
    write_gguf(network, tokenizer, tmp_path / "tiny.gguf")
    prompt, text = "The film: {text}", "Loud fan, not good sound"
    local = whyword.explain(whyword.Prompted((network, tokenizer), prompt, answers), text, method="omission", target=0)
    with llama_server(tmp_path / "tiny.gguf") as address:
        source = whyword.Prompted("tiny", prompt, answers, server=address, cache=tmp_path / "cache")
        served = whyword.explain(source, text, method="omission", target=0)
    assert abs(local.scores).max() > 0.005
    assert served.scores == pytest.approx(local.scores, abs=5e-4)
    assert served.details["coverage"] == pytest.approx(local.details["coverage"], abs=0.01)
