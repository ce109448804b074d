"""A sentence encoder and a linear head as one network, through which gradients and gates pass."""

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer
from torch import Tensor, nn

from whyword.models.adapters.hub import silence_transformers
from whyword.models.adapters.length_limit import default_prompt
from whyword.models.adapters.transformer import Preprocessing, TransformerModel
from whyword.models.contract import Capability, Model
from whyword.models.fast.tuning import choose_fast_path
from whyword.models.options import LoadOptions
from whyword.models.tokens.internals import TokenInternals
from whyword.models.trial import check_against_source
from whyword.options import OutputKind

# How far the network's values may lie from those of the encoder and the head, each called in its own way.
_TOLERANCE = 1e-4


class _Linear(NamedTuple):
    weight: Tensor
    bias: Tensor


def as_token_model(encoder: Any, head: Any, normalizes: bool, function: Model, options: LoadOptions) -> Model | None:
    """Join encoder and head into a model that equals `function`. Return None unless the head is linear."""
    if type(head) is Pipeline and all(type(step) is Normalizer and step.norm == "l2" for _, step in head.steps[:-1]):
        normalizes = normalizes or len(head) > 1
        head = head[-1]
    linear = _linear_weights(head)
    if linear is None or not hasattr(encoder[0], "auto_model") or default_prompt(encoder):
        return None
    kind: OutputKind = "logits"
    if function.outputs.multilabel:
        kind = "multilabel_logits"
    elif function.outputs.regression:
        kind = "regression"
    network = _EncoderWithHead(encoder, linear, normalizes)
    with silence_transformers():
        preprocessing = Preprocessing(max_length=encoder.max_seq_length)
        model = TransformerModel(
            network, encoder.tokenizer, replace(options, classes=None, outputs=kind), preprocessing
        )
        model.name = function.name
        model.classes = function.classes
        model.internals = _InternalsWithoutAttention(model)
        trial_logits = check_against_source(model, lambda text: function.predict([text])[0], model.name, _TOLERANCE)
        choose_fast_path(model, options.precision, trial_logits)
    return model


def _linear_weights(head: Any) -> _Linear | None:
    if type(head) is nn.Linear:
        return _Linear(head.weight, torch.zeros(head.out_features) if head.bias is None else head.bias)
    if type(head).__name__ == "SetFitHead":
        linear = _linear_weights(head.linear)
        temperature = head.temperature + head.eps
        return linear and _Linear(linear.weight / temperature, linear.bias / temperature)
    parts = head.estimators_ if type(head) in (OneVsRestClassifier, MultiOutputClassifier) else [head]
    # By its module, since a subclass or a kernel machine may have coefficients and yet decide otherwise.
    modules = ("sklearn.linear_model", "sklearn.svm._classes")
    if not all(type(part).__module__.startswith(modules) and _scores_by_coefficients(part) for part in parts):
        return None
    weights = [np.atleast_2d(part.coef_) for part in parts]
    biases = [np.broadcast_to(part.intercept_, len(weight)) for part, weight in zip(parts, weights, strict=True)]
    return _Linear(torch.from_numpy(np.vstack(weights)), torch.from_numpy(np.hstack(biases)))


def _scores_by_coefficients(estimator: Any) -> bool:
    return not hasattr(estimator, "kernel") and isinstance(getattr(estimator, "coef_", None), np.ndarray)


class _EncoderWithHead(nn.Module):
    """An encoder and a linear head, joined so that they are called like a sequence classifier from transformers."""

    def __init__(self, encoder: Any, linear: _Linear, normalizes: bool) -> None:
        super().__init__()
        self.transformer = encoder[0].auto_model
        self.config = copy.deepcopy(self.transformer.config)
        # Pooling, and any layers after it.
        self.pooling = nn.Sequential(*list(encoder)[1:])
        self._normalizes = normalizes
        self._width = getattr(encoder, "truncate_dim", None)
        self.weight = nn.Parameter(linear.weight.detach().to(encoder.device, torch.float32))
        self.bias = nn.Parameter(linear.bias.detach().to(encoder.device, torch.float32))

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


class _InternalsWithoutAttention(TokenInternals):
    """Offers no attention scores, since the last attention is that of `_gateable`, whose weights are all equal."""

    def has(self, capability: Capability) -> bool:
        return capability is not Capability.ATTENTION and super().has(capability)
