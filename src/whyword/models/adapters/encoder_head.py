"""A sentence encoder with a head on its vectors: SetFit, or the pair `(sentence_encoder, head)`."""

import copy
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer
from torch import Tensor, nn

from whyword.errors import WhywordError, blame
from whyword.models import trial
from whyword.models.adapters.function import FunctionModel, own_class_names
from whyword.models.adapters.hub import silence_transformers
from whyword.models.adapters.scikit import from_sklearn
from whyword.models.adapters.tokenizing import FastTokenizer, default_prompt, tokenizer_of_encoder
from whyword.models.adapters.transformer import TransformerModel, check_against_source
from whyword.models.contract import LoadOptions, Model
from whyword.models.fast.tuning import choose_fast_path
from whyword.models.tokens.borrowing import borrow, exact_float32
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.model import extract_logits
from whyword.text.units import check_single_texts, replace_surrogates

# The network gives logits where the head gives probabilities.
_NETWORK_OUTPUTS: dict[str, Any] = {"probabilities": "logits", "multilabel": "multilabel_logits"}


def from_encoder_and_head(encoder: Any, head: Any, options: LoadOptions, normalizes: bool) -> Model:
    """Join an encoder and a head. With a linear head they become one network with gates, else a function."""
    # A copy, since encoding sets a model to eval mode and changes its tokenizer.
    private_encoder = borrow(encoder, options.device)

    def embed(texts: list[str]) -> Any:
        check_single_texts("A sentence encoder", texts)
        readable = [replace_surrogates(text) for text in texts]
        with exact_float32(str(private_encoder.device)):
            return private_encoder.encode(readable, normalize_embeddings=normalizes, show_progress_bar=False)

    model = _as_function(embed, head, options)
    config = getattr(getattr(encoder[0], "auto_model", None), "config", None)
    model.name = f"{getattr(config, 'name_or_path', '') or type(encoder).__name__} + {type(head).__name__}"
    model.device = str(private_encoder.device)
    model.run(trial.TEXTS[:1])
    model.tokenizer = tokenizer_of_encoder(private_encoder)
    # The network is checked against the function, and whatever differs keeps the function.
    with suppress(WhywordError):
        return _as_token_model(encoder, head, normalizes, model, options) or model
    return model


def _as_function(embed: Any, head: Any, options: LoadOptions) -> FunctionModel:
    """Make a model that embeds texts and calls the head: a torch module, an estimator, or any with `predict_proba`."""
    if isinstance(head, nn.Module):
        private_head = borrow(head, "cpu")

        def run_head(texts: list[str]) -> Tensor:
            with torch.no_grad(), blame("The head"):
                return extract_logits(private_head(torch.from_numpy(embed(texts))))

        # SetFit's torch head says whether its labels are independent.
        kind = "multilabel_logits" if getattr(head, "multitarget", False) else "logits"
        return FunctionModel(run_head, "", options, kind)
    if hasattr(head, "get_params"):
        return from_sklearn(head, options, to_input=embed)
    return FunctionModel(lambda texts: head.predict_proba(embed(texts)), "", options, classes=own_class_names(head))


@silence_transformers()
def _as_token_model(encoder: Any, head: Any, normalizes: bool, function: Model, options: LoadOptions) -> Model | None:
    """Join encoder and head into a model that equals `function`. Return None unless the head is linear."""
    if type(head) is Pipeline and all(type(step) is Normalizer and step.norm == "l2" for _, step in head.steps[:-1]):
        normalizes = normalizes or len(head) > 1
        head = head[-1]
    linear = _linear_weights(head)
    if linear is None or not hasattr(encoder[0], "auto_model") or default_prompt(encoder):
        return None
    kind = _NETWORK_OUTPUTS.get(function.outputs.kind, function.outputs.kind)
    network = _EncoderWithHead(encoder, *linear, normalizes)
    tokenizer = FastTokenizer(encoder.tokenizer, encoder.max_seq_length)
    model = TransformerModel(network, tokenizer, replace(options, classes=None, outputs=kind))
    model.name, model.classes = function.name, function.classes
    # The last attention is that of `_gateable`, whose weights are all equal.
    model.internals = TokenInternals(model, shows_attention=False)
    trial_logits = check_against_source(model, lambda text: function.predict([text]), model.name)
    choose_fast_path(model, options.precision, trial_logits)
    return model


def _linear_weights(head: Any) -> tuple[Tensor, Tensor] | None:
    """Return the head's weight and bias, or None if it is not linear."""
    if type(head) is nn.Linear:
        return head.weight, torch.zeros(head.out_features) if head.bias is None else head.bias
    if type(head).__name__ == "SetFitHead" and (linear := _linear_weights(head.linear)):
        temperature = head.temperature + head.eps
        return linear[0] / temperature, linear[1] / temperature
    parts = head.estimators_ if type(head) in (OneVsRestClassifier, MultiOutputClassifier) else [head]
    for part in parts:
        # By its module, since a subclass or a kernel machine may have coefficients and yet decide otherwise.
        is_linear = type(part).__module__.startswith(("sklearn.linear_model", "sklearn.svm._classes"))
        if not is_linear or hasattr(part, "kernel") or not isinstance(getattr(part, "coef_", None), np.ndarray):
            return None
    weights = [np.atleast_2d(part.coef_) for part in parts]
    biases = [np.broadcast_to(part.intercept_, len(weight)) for part, weight in zip(parts, weights, strict=True)]
    return torch.from_numpy(np.vstack(weights)), torch.from_numpy(np.hstack(biases))


class _EncoderWithHead(nn.Module):
    """An encoder and a linear head, joined so that they are called like a sequence classifier from transformers."""

    def __init__(self, encoder: Any, weight: Tensor, bias: Tensor, normalizes: bool) -> None:
        super().__init__()
        self.transformer = encoder[0].auto_model
        self.config = copy.deepcopy(self.transformer.config)
        # Pooling, and any layers after it.
        self.pooling = nn.Sequential(*list(encoder)[1:])
        self._normalizes = normalizes
        self._width = getattr(encoder, "truncate_dim", None)
        self.weight = nn.Parameter(weight.detach().to(encoder.device, torch.float32))
        self.bias = nn.Parameter(bias.detach().to(encoder.device, torch.float32))

    def get_input_embeddings(self) -> Any:
        return self.transformer.get_input_embeddings()

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None) -> Tensor:
        types = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        token_vectors = self.transformer(input_ids=input_ids, attention_mask=attention_mask, **types)[0]
        features = {"token_embeddings": token_vectors, "attention_mask": _gateable(attention_mask)}
        vectors = self.pooling(features)["sentence_embedding"][:, : self._width]
        if self._normalizes:
            vectors = nn.functional.normalize(vectors, dim=1)
        return nn.functional.linear(vectors, self.weight, self.bias)


def _gateable(attention_mask: Tensor) -> Tensor:
    """Pass the pooling mask through an even softmax, so that a closed gate also takes a token out of the mean."""
    scores = torch.where(attention_mask.bool(), 0.0, torch.finfo(torch.float32).min)
    weights = scores[:, None, None].softmax(dim=-1)[:, 0, 0]
    return weights / weights.amax(dim=1, keepdim=True).clamp(min=torch.finfo(torch.float32).eps)
