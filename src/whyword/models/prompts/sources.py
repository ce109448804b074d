"""Loading the language model that a `Prompted` names."""

import os
from dataclasses import replace

import torch
from torch import nn
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from whyword.errors import WhywordError, blame
from whyword.models.adapters.hub import download, explaining_failures, quiet
from whyword.models.contract import Model
from whyword.models.options import LoadOptions
from whyword.models.prompts.causal import CausalModel
from whyword.models.prompts.local import EncodingModel
from whyword.models.prompts.prompted import Prompted
from whyword.models.tokens.borrowing import choose_device


def adapt(request: Prompted, options: LoadOptions) -> Model:
    pair = os.fspath(request.model) if isinstance(request.model, os.PathLike) else request.model
    # Building layers draws random numbers, and gradients cannot pass tensors made in inference mode.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False), quiet():
        if isinstance(source := pair, str):
            options = replace(options, device=str(choose_device(options.device)))
            with explaining_failures(source):
                config = AutoConfig.from_pretrained(source, trust_remote_code=options.trust_remote_code)
            saved_as = next(iter(config.architectures or ()), "")
            if saved_as.endswith(("Classification", "MaskedLM", "QuestionAnswering")):
                raise WhywordError(f"{source} is a {saved_as}, which cannot answer a prompt. Leave the prompt out.")
            kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
            *pair, report = download(kind, source, options)
            if report["missing_keys"]:
                raise WhywordError(
                    f"{source} is no language model: it has no weights for {min(report['missing_keys'])}."
                )
        if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[0], nn.Module)):
            raise WhywordError(f"A prompted model is a hub id, a folder or (model, tokenizer), not {repr(pair)[:60]}.")
        network, tokenizer = pair
        if not getattr(network, "can_generate", bool)():
            raise WhywordError(f"A {type(network).__name__} cannot answer a prompt. Load it with AutoModelForCausalLM.")
        with blame("Loading the language model"):
            adapter = EncodingModel if network.config.is_encoder_decoder else CausalModel
            return adapter(network, tokenizer, request, options)
