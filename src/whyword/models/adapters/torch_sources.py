"""Choosing the adapter for a source that runs on torch."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from whyword.errors import WhywordError, describe_error
from whyword.models.adapters.module import ModuleModel
from whyword.models.adapters.network import NetworkModel
from whyword.models.adapters.saved import SETFIT_HEAD_FILE, read_setfit
from whyword.models.contract import Model
from whyword.models.options import LoadOptions
from whyword.models.tokens.borrowing import building_networks, choose_device
from whyword.models.trained import CARD_FILE, read_card
from whyword.models.trial import WRAP_ADVICE

# `hugging_face` is imported where it is used: transformers takes seconds, and the other adapters do not need it.


@building_networks()
def from_torch_source(source: Any, options: LoadOptions) -> Model:
    """Load a hub id or folder, a pair, a SetFit model or a transformers pipeline."""
    try:
        if isinstance(source, str):
            return _from_name(source, options)
        if isinstance(source, tuple):
            return _from_pair(source, options)
        if hasattr(source, "model_body"):
            from whyword.models.adapters.encoder_head import from_setfit

            return from_setfit(source, options)
        from whyword.models.adapters import hugging_face

        return hugging_face.from_pipeline(source, options)
    except WhywordError:
        raise
    except Exception as error:
        raise WhywordError(f"Cannot load this model ({describe_error(error)[:200]}). {WRAP_ADVICE}") from error


def _from_name(name: str, options: LoadOptions) -> Model:
    """A hub id or a folder. A folder that `train` wrote has a card, which says what it holds."""
    options = replace(options, device=str(choose_device(options.device)))
    card = read_card(Path(name)) if Path(name, CARD_FILE).is_file() else {}
    if card and card["kind"] != "distilbert":
        return NetworkModel(Path(name), card, options)
    from whyword.models.adapters import hub, hugging_face

    try:
        return hugging_face.from_pair(*hub.load_classifier(name, options), options, card.get("length"))
    except hub.NoHeadError:
        # Asked only now, so that other hub models cost no further request.
        if not hub.has_file(name, SETFIT_HEAD_FILE):
            raise
    return from_torch_source(read_setfit(name, options), options)


def _from_pair(pair: tuple[Any, ...], options: LoadOptions) -> Model:
    """Load a sentence encoder with its head, or a network with its tokenizer."""
    if len(pair) != 2 or not isinstance(pair[0], nn.Module):
        raise WhywordError("A pair must be (model, tokenizer), with a torch model first, or (sentence_encoder, head).")
    network: Any = pair[0]
    partner = pair[1]
    # The wrappers of DataParallel and torch.compile only say where and how it runs.
    while isinstance(network, nn.DataParallel | nn.parallel.DistributedDataParallel) or hasattr(network, "_orig_mod"):
        network = network._orig_mod if hasattr(network, "_orig_mod") else network.module
    if type(network).__name__ == "CrossEncoder":
        raise WhywordError("A CrossEncoder brings its own tokenizer. Pass it alone, or pass its .model in the pair.")
    is_encoder = any(base.__name__ == "SentenceTransformer" for base in type(network).__mro__)
    is_head = isinstance(partner, nn.Module) or hasattr(partner, "predict") or hasattr(partner, "predict_proba")
    if is_encoder and is_head:
        from whyword.models.adapters.encoder_head import from_encoder_and_head

        return from_encoder_and_head(network, partner, options)
    if hasattr(getattr(network, "config", None), "id2label") and hasattr(network, "get_input_embeddings"):
        from whyword.models.adapters import hugging_face

        return hugging_face.from_pair(network, partner, options)
    return ModuleModel(network, partner, options)
