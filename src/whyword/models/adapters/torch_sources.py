"""Choosing the adapter for a source that runs on torch."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from whyword.errors import WhywordError, describe_error
from whyword.models import trial
from whyword.models.adapters.module import ModuleModel
from whyword.models.adapters.network import NetworkModel
from whyword.models.contract import Model
from whyword.models.options import LoadOptions
from whyword.models.tokens.borrowing import choose_device
from whyword.models.trained.folder import CARD, read_card


def adapt(source: Any, options: LoadOptions) -> Model:
    # Building layers draws random numbers, and gradients cannot pass tensors made in inference mode.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        try:
            return _adapt(source, options)
        except WhywordError:
            raise
        except Exception as error:
            raise WhywordError(f"Cannot load this model ({describe_error(error)[:200]}). {trial.WRAP_IT}") from error


def _adapt(source: Any, options: LoadOptions) -> Model:
    card = None
    if isinstance(source, str):
        options = replace(options, device=str(choose_device(options.device)))
        card = read_card(Path(source)) if (Path(source) / CARD).is_file() else None
        if card and card["kind"] != "distilbert":
            return NetworkModel(Path(source), card, options)
    elif isinstance(source, tuple):
        if len(source) != 2 or not isinstance(source[0], nn.Module):
            raise WhywordError("A pair must be (model, tokenizer), with a torch model first.")
        source = _unwrapped(source[0]), source[1]
        if not (hasattr(getattr(source[0], "config", None), "id2label") and hasattr(source[0], "get_input_embeddings")):
            return ModuleModel(source[0], source[1], options)
    # transformers takes seconds to import, and the models above do not need it.
    from whyword.models.adapters import hugging_face

    if isinstance(source, str):
        return hugging_face.from_name(source, card["length"] if card else None, options)
    if isinstance(source, tuple):
        return hugging_face.from_pair(source[0], source[1], options)
    return hugging_face.from_pipeline(source, options)


def _unwrapped(network: Any) -> Any:
    """Without the wrappers that only say where and how it runs."""
    if isinstance(network, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _unwrapped(network.module)
    if type(network).__name__ == "CrossEncoder":
        raise WhywordError("A CrossEncoder brings its own tokenizer. Pass it alone, or pass its .model in the pair.")
    return _unwrapped(network._orig_mod) if hasattr(network, "_orig_mod") else network
