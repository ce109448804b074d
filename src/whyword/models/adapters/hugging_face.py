"""Loading Hugging Face's pairs and pipelines: each is checked against its source, then given a fast path."""

import copy
import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import TextClassificationPipeline, ZeroShotClassificationPipeline

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models.adapters.hub import silence_transformers
from whyword.models.adapters.tokenizing import FastTokenizer
from whyword.models.adapters.transformer import TransformerModel
from whyword.models.adapters.zero_shot import ZeroShotModel
from whyword.models.contract import Model
from whyword.models.fast.tuning import choose_fast_path
from whyword.models.options import LoadOptions
from whyword.models.tokens.borrowing import copy_sharing_weights, exact_float32
from whyword.models.tokens.model import accepted_arguments, extract_logits
from whyword.models.trial import check_against_source
from whyword.text.units import Text

# Of a pipeline's options, whyword sets these itself. The others go to the tokenizer.
_OWN_OPTIONS = re.compile("max_length|truncation|padding|pad_to_multiple_of|return_attention_mask|return_all_scores")
# What a pipeline's `function_to_apply` makes of its model's outputs.
_OUTPUTS_BY_FUNCTION: dict[str, Any] = {"sigmoid": "multilabel_logits", "softmax": "logits", "none": "regression"}


@silence_transformers()
def from_pair(network: Any, tokenizer: Any, options: LoadOptions, trained_length: int | None = None) -> Model:
    """Load a network with its tokenizer. One from `whyword train` has a `trained_length`, and reads cleaned texts."""
    model = TransformerModel(network, FastTokenizer(tokenizer, trained_length, cleans=bool(trained_length)), options)
    plain_call = partial(_call_plainly, network, model)
    choose_fast_path(model, options.precision, check_against_source(model, plain_call, "a plain call", network))
    return model


def _call_plainly(network: Any, model: TransformerModel, text: Text) -> Floats:
    """The values of the user's network, called as transformers' manual shows."""
    parts = model.tokenizer.prepare(text)
    inputs = model.tokenizer.backend(*parts, truncation=True, max_length=model.tokenizer.limit, return_tensors="pt")
    device = next(network.parameters()).device
    with torch.no_grad(), exact_float32(str(device)):
        logits = extract_logits(copy_sharing_weights(network)(**accepted_arguments(network, inputs.to(device))))
    return model.outputs.values(model.outputs.checked(logits.cpu().double().numpy(), 1))


@silence_transformers()
def from_pipeline(pipeline: Any, options: LoadOptions) -> Model:
    # The keyword arguments that the pipeline was built with.
    settings = pipeline._preprocess_params | pipeline._postprocess_params
    with exact_float32(str(pipeline.device)):
        if isinstance(pipeline, ZeroShotClassificationPipeline):
            return _from_zero_shot_pipeline(pipeline, settings, options)
        if isinstance(pipeline, TextClassificationPipeline):
            return _from_classification_pipeline(pipeline, settings, options)
    raise WhywordError(f"Cannot explain a {pipeline.task} pipeline, only text- or zero-shot-classification.")


def _copy_of(pipeline: Any) -> Any:
    """Copy a pipeline for one prediction, since predicting may change its tokenizer and its model."""
    private_copy = copy.copy(pipeline)
    private_copy.tokenizer = copy.deepcopy(pipeline.tokenizer)
    private_copy.model = copy_sharing_weights(pipeline.model)
    return private_copy


def _from_classification_pipeline(pipeline: Any, settings: dict[str, Any], options: LoadOptions) -> Model:
    config = pipeline.model.config
    function = getattr(settings.get("function_to_apply"), "value", None)
    # A pipeline puts a single output through a sigmoid, unless the config names the kind of problem.
    is_binary = config.num_labels == 1 and (function == "sigmoid" or not (function or config.problem_type))
    kind = options.outputs or ("logits" if is_binary else _OUTPUTS_BY_FUNCTION.get(str(function)))
    max_length = None if settings.get("truncation") in (False, "do_not_truncate") else settings.get("max_length")
    passed_on = {name: value for name, value in pipeline._preprocess_params.items() if not _OWN_OPTIONS.fullmatch(name)}
    tokenizer = FastTokenizer(pipeline.tokenizer, max_length, passed_on)
    model = TransformerModel(pipeline.model, tokenizer, replace(options, outputs=kind))

    def predict_with_pipeline(text: Text) -> Any:
        # The user's `outputs` overrules what the pipeline applies to the logits.
        answer = _copy_of(pipeline)(text, top_k=None, **{"function_to_apply": "none"} if options.outputs else {})
        by_label = {entry["label"]: entry["score"] for entry in answer}
        if len(set(config.id2label.values())) < config.num_labels:
            # Where labels repeat, the answer does not say which column each score has.
            return _call_plainly(pipeline.model, model, text)
        scores = [by_label.get(config.id2label[column], np.nan) for column in range(config.num_labels)]
        if options.outputs:
            return model.outputs.values(model.outputs.checked([scores], 1))
        # One sigmoid output stands for two classes.
        return scores if len(model.classes) == len(scores) else [1 - scores[0], scores[0]]

    trial_logits = check_against_source(model, predict_with_pipeline, "the pipeline", pipeline.model)
    choose_fast_path(model, options.precision, trial_logits)
    return model


def _from_zero_shot_pipeline(pipeline: Any, settings: dict[str, Any], options: LoadOptions) -> Model:
    classes = options.classes or settings.get("candidate_labels")
    if not classes:
        raise WhywordError("A zero-shot pipeline needs its labels. Pass classes=[...] (--classes a,b).")
    # The pipeline cuts only the text, never the hypothesis.
    tokenizer = FastTokenizer(pipeline.tokenizer, None, {"truncation": "only_first"})
    nli_model = TransformerModel(pipeline.model, tokenizer, replace(options, classes=None, outputs="logits"))
    multilabel = settings.get("multi_label", False) or options.outputs in ("multilabel", "multilabel_logits")
    template = settings.get("hypothesis_template", "This example is {}.")
    # Two classes show any difference, and each more costs a forward pass.
    trial_classes = list(classes[:2])

    def predict_with_pipeline(text: Text) -> Any:
        answer = _copy_of(pipeline)(text, candidate_labels=trial_classes, multi_label=multilabel)
        return [answer["scores"][answer["labels"].index(name)] for name in trial_classes]

    trial_model = ZeroShotModel(nli_model, trial_classes, template, multilabel)
    check_against_source(trial_model, predict_with_pipeline, "the pipeline", pipeline.model)
    choose_fast_path(nli_model, options.precision, trial_logits={})
    return ZeroShotModel(nli_model, classes, template, multilabel)
