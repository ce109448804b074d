"""Loading the language model that a `Prompted` names."""

import os
from dataclasses import replace
from typing import Any

import torch
from torch import nn
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from whyword.errors import WhywordError, blame
from whyword.models.adapters.hub import load_pretrained, silence_transformers, translate_load_errors
from whyword.models.contract import Model
from whyword.models.options import LoadOptions
from whyword.models.prompts.causal import CausalModel
from whyword.models.prompts.local import EncoderDecoderModel
from whyword.models.prompts.prompted import Prompted
from whyword.models.tokens.borrowing import choose_device

# How the names of transformers' architectures end when their head cannot write text.
_NON_GENERATIVE_HEADS = ("Classification", "MaskedLM", "QuestionAnswering")


def load_local_model(source: Prompted, options: LoadOptions) -> Model:
    """Load a prompted model that runs on this machine."""
    model = os.fspath(source.model) if isinstance(source.model, os.PathLike) else source.model
    # Building layers draws random numbers, and gradients cannot pass tensors made in inference mode.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False), silence_transformers():
        if isinstance(model, str):
            options = replace(options, device=str(choose_device(options.device)))
            model = _load_pretrained(model, options)
        network, tokenizer = _unpack_language_model(model)
        with blame("Loading the language model"):
            model_class = EncoderDecoderModel if network.config.is_encoder_decoder else CausalModel
            return model_class(network, tokenizer, source, options)


def _load_pretrained(name: str, options: LoadOptions) -> tuple[Any, Any]:
    """The network and the tokenizer of a hub id or a folder."""
    with translate_load_errors(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=options.trust_remote_code)
    architecture = config.architectures[0] if config.architectures else ""
    if architecture.endswith(_NON_GENERATIVE_HEADS):
        raise WhywordError(f"{name} is a {architecture}, which cannot answer a prompt. Leave the prompt out.")
    auto_class = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    network, tokenizer, loading_info = load_pretrained(auto_class, name, options)
    if loading_info["missing_keys"]:
        raise WhywordError(f"{name} is no language model: it has no weights for {min(loading_info['missing_keys'])}.")
    return network, tokenizer


def _unpack_language_model(pair: Any) -> tuple[Any, Any]:
    """The network and the tokenizer, if that is what the pair holds and the network can write text."""
    if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[0], nn.Module)):
        raise WhywordError(f"A prompted model is a hub id, a folder or (model, tokenizer), not {repr(pair)[:60]}.")
    network, tokenizer = pair
    if not (hasattr(network, "can_generate") and network.can_generate()):
        raise WhywordError(f"A {type(network).__name__} cannot answer a prompt. Load it with AutoModelForCausalLM.")
    return network, tokenizer
