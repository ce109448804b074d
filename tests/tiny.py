"""Small randomly initialised transformers, with tokenizers trained on the spot."""

from functools import cache

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

_SAMPLE = [
    "Loud fan, good screen, not good sound. The film was a story with some music!",
    "A cat naps indoors. An animal rests. This example is sport or cooking, plain and dreadful.",
    "un put down able novella tasty for 5 is a cheese open it now 这 汤 太 咸 了 0123456789 qxzjk?[]'",
]
_SIZE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
_ROBERTA = {"max_position_embeddings": 66, "type_vocab_size": 1, **_SIZE}
_BART = {
    f"{side}_{name}": size
    for side in ("encoder", "decoder")
    for name, size in (("layers", 1), ("attention_heads", 2), ("ffn_dim", 64))
}
FAMILIES = {
    "bert": ("wordpiece", _SIZE),
    "distilbert": ("wordpiece", {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64}),
    "roberta": ("bytes", _ROBERTA),
    "xlm-roberta": ("metaspace", _ROBERTA),
    "modernbert": ("bytes", {"cls_token_id": 0, "sep_token_id": 2, **_SIZE}),
    "deberta-v2": ("metaspace", {"pooler_hidden_size": 32, **_SIZE}),
    "gpt2": ("decoder", {"n_embd": 32, "n_layer": 2, "n_head": 2}),
    "bart": ("bytes", {"d_model": 32, "init_std": 0.2, "max_position_embeddings": 64, **_BART}),
}
_LLAMA = {**_SIZE, "num_key_value_heads": 2, "head_dim": 16}
# Only some tests need these.
OTHERS = {
    "llama": ("decoder", _LLAMA),
    "qwen2": ("bytes", _LLAMA),
    "phi3": ("wordpiece", {**_SIZE, "num_key_value_heads": 2}),
    "gemma": ("bytes", _LLAMA),
    "xlnet": ("metaspace", {"d_model": 32, "n_layer": 1, "n_head": 2, "d_head": 16, "d_inner": 64}),
    "longformer": ("bytes", {**_ROBERTA, "attention_window": 8, "max_position_embeddings": 74}),
    "big_bird": ("wordpiece", {**_SIZE, "block_size": 4, "num_random_blocks": 1}),
    "t5": (
        "bytes",
        {"d_model": 32, "d_kv": 16, "d_ff": 64, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 1},
    ),
    "electra": ("wordpiece", {**_SIZE, "embedding_size": 16}),
    "camembert": ("metaspace", _ROBERTA),
    "albert": ("metaspace", {**_SIZE, "embedding_size": 16}),
    "mpnet": ("bytes", {**_SIZE, "max_position_embeddings": 66}),
}
LIMIT = 64


def tokenizer_of(kind):
    if kind == "wordpiece":
        special = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}
        # Listed, since the WordPiece trainer breaks ties by chance.
        words = sorted({word.strip(".,!").lower() for line in _SAMPLE for word in line.split()})
        letters = sorted(set("".join(_SAMPLE).lower()) - {" "})
        pieces = [*special.values(), *words, *letters, *(f"##{piece}" for piece in (*letters, "put", "down", "able"))]
        core = Tokenizer(
            models.WordPiece({piece: at for at, piece in enumerate(dict.fromkeys(pieces))}, unk_token="[UNK]")
        )
        core.normalizer, core.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        core.post_processor, core.decoder = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2)), decoders.WordPiece()
    else:
        special = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>", "mask": "<mask>"}
        special = {"eos": "<|end|>"} if kind == "decoder" else special
        core = Tokenizer(models.BPE(unk_token=special.get("unk")))
        in_bytes = kind != "metaspace"
        core.pre_tokenizer = (
            pre_tokenizers.ByteLevel(add_prefix_space=False) if in_bytes else pre_tokenizers.Metaspace()
        )
        core.decoder = decoders.ByteLevel() if in_bytes else decoders.Metaspace()
        alphabet = pre_tokenizers.ByteLevel.alphabet() if in_bytes else []
        trainer = trainers.BpeTrainer(
            special_tokens=list(special.values()), initial_alphabet=alphabet, show_progress=False
        )
        core.train_from_iterator([line.replace(",", " ,") for line in _SAMPLE], trainer)
        if kind != "decoder":
            core.post_processor = processors.RobertaProcessing(
                ("</s>", 2), ("<s>", 0), trim_offsets=in_bytes, add_prefix_space=False
            )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        model_max_length=LIMIT,
        model_input_names=["input_ids", "attention_mask", *["token_type_ids"] * (kind == "wordpiece")],
        **{f"{name}_token": token for name, token in special.items()},
    )


def build(family, **changes):
    kind, size = (FAMILIES | OTHERS)[family]
    tokenizer = tokenizer_of(kind)
    ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("pad", "bos", "eos")}
    settings = {"vocab_size": len(tokenizer), "initializer_range": 0.2, **ids, **size, **changes}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(family, **settings)
        return transformers.AutoModelForSequenceClassification.from_config(config).eval(), tokenizer


shared = cache(build)


def plain_logits(network, tokenizer, text):
    inputs = tokenizer(*([text] if isinstance(text, str) else text), truncation=True, return_tensors="pt")
    with torch.no_grad():
        return network(**inputs).logits[0].double()


def plain(network, tokenizer, text):
    return plain_logits(network, tokenizer, text).softmax(-1).numpy()


def save_masked(folder, family="bert"):
    """A masked language model that knows the sample's words."""
    classifier, tokenizer = build(family, initializer_range=0.05)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        transformers.AutoModelForMaskedLM.from_config(classifier.config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
