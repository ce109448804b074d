"""A sentence encoder with a head on its vectors: SetFit, or the pair `(sentence_encoder, head)`."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from whyword.errors import WhywordError, blame
from whyword.models import trial
from whyword.models.adapters.function import FunctionModel
from whyword.models.adapters.length_limit import limit_of_encoder
from whyword.models.adapters.linear_head import as_token_model
from whyword.models.adapters.objects import checked_classes
from whyword.models.adapters.scikit import from_sklearn
from whyword.models.contract import Model
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.models.tokens.borrowing import borrow, exact_float32
from whyword.text.cleaning import replace_surrogates


def from_setfit(source: Any, options: LoadOptions) -> Model:
    options = replace(options, classes=checked_classes(source, options.classes))
    return from_encoder_and_head(source.model_body, source.model_head, options, source.normalize_embeddings)


def from_encoder_and_head(encoder: Any, head: Any, options: LoadOptions, normalizes: bool = False) -> Model:
    """With a linear head, the two run as one network, which has tokens and gates. Any other head is a function."""
    # A copy, since encoding sets a model to eval mode and changes its tokenizer.
    private_encoder = borrow(encoder, options.device)
    model = _as_function(partial(_embed, private_encoder, normalizes), head, options)
    model.name = f"{_encoder_name(encoder)} + {type(head).__name__}"
    model.device = str(private_encoder.device)
    model.run(trial.TEXTS[:1])
    if limit := limit_of_encoder(private_encoder):
        model.find_unseen = limit.find_unseen
    # The network is checked against the function, and whatever differs keeps the function.
    with suppress(WhywordError):
        return as_token_model(encoder, head, normalizes, model, options) or model
    return model


def _embed(encoder: Any, normalizes: bool, texts: list[str]) -> Any:
    if not all(isinstance(text, str) for text in texts):
        raise WhywordError("A sentence encoder reads single texts, but got a pair.")
    readable = [replace_surrogates(text) for text in texts]
    with exact_float32(str(encoder.device)):
        return encoder.encode(readable, normalize_embeddings=normalizes, show_progress_bar=False)


def _as_function(embed: Any, head: Any, options: LoadOptions) -> FunctionModel:
    if isinstance(head, nn.Module):
        # SetFit's torch head says whether its labels are independent.
        kind = "multilabel_logits" if getattr(head, "multitarget", False) else "logits"
        function = partial(_run_torch_head, borrow(head, "cpu"), embed)
        return FunctionModel(function, "", Outputs(options.outputs or kind), options.classes, options.batch_size)
    if hasattr(head, "get_params"):
        return from_sklearn(head, options, to_input=embed)
    classes = checked_classes(head, options.classes)
    outputs = Outputs(options.outputs or "probabilities")
    return FunctionModel(lambda texts: head.predict_proba(embed(texts)), "", outputs, classes, options.batch_size)


def _run_torch_head(head: nn.Module, embed: Any, texts: list[str]) -> Tensor:
    with torch.no_grad(), blame("The head"):
        output = head(torch.from_numpy(embed(texts)))
    # SetFit's gives logits and probabilities.
    logits: Tensor = output[0] if isinstance(output, tuple) else output
    return logits


def _encoder_name(encoder: Any) -> str:
    config = getattr(getattr(encoder[0], "auto_model", None), "config", None)
    return getattr(config, "name_or_path", "") or type(encoder).__name__
