"""Loading the language model that a `Prompted` names, to run on this machine."""

import os
from dataclasses import replace
from typing import Any

from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from whyword.errors import WhywordError, blame
from whyword.models.adapters.hub import load_pretrained, silence_transformers, translate_load_errors
from whyword.models.contract import Model
from whyword.models.options import LoadOptions
from whyword.models.prompts.causal import CausalModel
from whyword.models.prompts.language_model import LocalModel
from whyword.models.prompts.prompted import Prompted
from whyword.models.tokens.borrowing import building_networks, choose_device
from whyword.models.tokens.model import Batch

# How the names of transformers' architectures end when their head cannot write text.
_NON_GENERATIVE_HEADS = ("Classification", "MaskedLM", "QuestionAnswering")


def load_local_model(source: Prompted, options: LoadOptions) -> Model:
    pair = source.model
    with building_networks(), silence_transformers(), blame("Loading the language model"):
        if isinstance(pair, str | os.PathLike):
            options = replace(options, device=str(choose_device(options.device)))
            pair = _load_pretrained(os.fspath(pair), options)
        match pair:
            case (network, tokenizer) if hasattr(network, "can_generate") and network.can_generate():
                model_class = EncoderDecoderModel if network.config.is_encoder_decoder else CausalModel
                return model_class(network, tokenizer, source, options)
    raise WhywordError(
        "This model cannot answer a prompt. Give a hub id, a folder, or (model, tokenizer) from AutoModelForCausalLM."
    )


def _load_pretrained(name: str, options: LoadOptions) -> tuple[Any, Any]:
    with translate_load_errors(name):
        config = AutoConfig.from_pretrained(name, trust_remote_code=options.trust_remote_code)
    architecture, *_ = config.architectures or [""]
    if architecture.endswith(_NON_GENERATIVE_HEADS):
        raise WhywordError(f"{name} is a {architecture}, which cannot answer a prompt. Leave the prompt out.")
    auto_class = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    network, tokenizer, report = load_pretrained(auto_class, name, options)
    if report["missing_keys"]:
        raise WhywordError(f"{name} is no language model: it has no weights for {min(report['missing_keys'])}.")
    return network, tokenizer


class EncoderDecoderModel(LocalModel):
    """Its encoder reads the prompt and the text together, in both directions, so no part can be computed once."""

    def stem_logits(self, batch: Batch) -> Tensor:
        network: Any = self.network
        mask = batch.attended.long()
        encoded = network.get_encoder()(input_ids=batch.ids, attention_mask=mask)
        config = network.generation_config
        start_ids = [
            token for token in (config.decoder_start_token_id, config.forced_bos_token_id) if token is not None
        ]
        leaf_logits = []
        for stem in self.answers.leaf_stems:
            ids = batch.ids.new_tensor([*start_ids, *stem]).expand(len(mask), -1)
            output = network(encoder_outputs=encoded, attention_mask=mask, decoder_input_ids=ids, use_cache=False)
            # The last start token predicts the answer's first.
            leaf_logits.append(output.logits[:, len(start_ids) - 1 :])
        return self.answers.gather_stems(leaf_logits)
