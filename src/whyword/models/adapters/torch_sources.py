"""Choosing the adapter for a source that runs on torch."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from whyword.errors import WhywordError, describe_error
from whyword.models.adapters.module import ModuleModel
from whyword.models.adapters.network import NetworkModel
from whyword.models.contract import Model
from whyword.models.options import LoadOptions
from whyword.models.tokens.borrowing import choose_device
from whyword.models.trained.folder import CARD_FILE, read_card
from whyword.models.trial import WRAP_ADVICE

# `hugging_face` is imported where it is used: transformers takes seconds, and the other adapters do not need it.


def from_torch_source(source: Any, options: LoadOptions) -> Model:
    """Load a hub id or folder, a `(model, tokenizer)` pair, or a transformers pipeline."""
    # Building layers draws random numbers, and gradients cannot pass tensors made in inference mode.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        try:
            if isinstance(source, str):
                return _from_name(source, options)
            if isinstance(source, tuple):
                return _from_pair(source, options)
            from whyword.models.adapters import hugging_face

            return hugging_face.from_pipeline(source, options)
        except WhywordError:
            raise
        except Exception as error:
            raise WhywordError(f"Cannot load this model ({describe_error(error)[:200]}). {WRAP_ADVICE}") from error


def _from_name(name: str, options: LoadOptions) -> Model:
    """A hub id or a folder. A folder that `train` wrote has a card, which says what it holds."""
    options = replace(options, device=str(choose_device(options.device)))
    folder = Path(name)
    trained_length = None
    if (folder / CARD_FILE).is_file():
        card = read_card(folder)
        if card["kind"] != "distilbert":
            return NetworkModel(folder, card, options)
        trained_length = card["length"]
    from whyword.models.adapters import hugging_face

    return hugging_face.from_name(name, trained_length, options)


def _from_pair(pair: tuple[Any, ...], options: LoadOptions) -> Model:
    if len(pair) != 2 or not isinstance(pair[0], nn.Module):
        raise WhywordError("A pair must be (model, tokenizer), with a torch model first.")
    network, tokenizer = pair
    network = _unwrap(network)
    if not _is_hugging_face_model(network):
        return ModuleModel(network, tokenizer, options)
    from whyword.models.adapters import hugging_face

    return hugging_face.from_pair(network, tokenizer, options)


def _is_hugging_face_model(network: nn.Module) -> bool:
    config = getattr(network, "config", None)
    return hasattr(config, "id2label") and hasattr(network, "get_input_embeddings")


def _unwrap(network: Any) -> Any:
    """Strip the wrappers of DataParallel and torch.compile, which only say where and how it runs."""
    if isinstance(network, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _unwrap(network.module)
    if type(network).__name__ == "CrossEncoder":
        raise WhywordError("A CrossEncoder brings its own tokenizer. Pass it alone, or pass its .model in the pair.")
    if hasattr(network, "_orig_mod"):
        return _unwrap(network._orig_mod)
    return network
