"""Loading Hugging Face's names, pairs and pipelines: each is checked against its source, then given a fast path."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import TextClassificationPipeline, ZeroShotClassificationPipeline

from whyword.errors import WhywordError
from whyword.models.adapters.hub import load_classifier, silence_transformers
from whyword.models.adapters.transformer import Preprocessing, TransformerModel
from whyword.models.adapters.zero_shot import ZeroShotModel
from whyword.models.contract import Model
from whyword.models.fast.tuning import choose_fast_path
from whyword.models.options import LoadOptions
from whyword.models.tokens.borrowing import copy_sharing_weights, exact_float32
from whyword.models.trial import check_against_source
from whyword.options import OutputKind
from whyword.text.units import Text

# The options of a pipeline that whyword sets itself. The others go to the tokenizer.
_OVERRIDDEN_OPTIONS = (
    "max_length",
    "truncation",
    "padding",
    "pad_to_multiple_of",
    "return_attention_mask",
    "return_all_scores",
)
# What a pipeline's `function_to_apply` makes of its model's outputs.
_OUTPUTS_BY_FUNCTION: dict[str, OutputKind] = {
    "sigmoid": "multilabel_logits",
    "softmax": "logits",
    "none": "regression",
}
# The zero-shot pipeline's default.
_DEFAULT_HYPOTHESIS_TEMPLATE = "This example is {}."
# How far whyword's values may lie from the source's.
_FLOAT32_TOLERANCE = 1e-4
# Wider, since such a source rounds at every step, where whyword computes in float32.
_HALF_PRECISION_TOLERANCE = 0.1


def from_name(name: str, trained_length: int | None, options: LoadOptions) -> Model:
    """Load a hub id or a folder. Only one from `whyword train` has a `trained_length`, and reads cleaned texts."""
    network, tokenizer = load_classifier(name, options)
    preprocessing = Preprocessing(max_length=trained_length, cleans_text=trained_length is not None)
    return from_pair(network, tokenizer, options, preprocessing)


def from_pair(network: Any, tokenizer: Any, options: LoadOptions, preprocessing: Preprocessing | None = None) -> Model:
    with silence_transformers():
        model = TransformerModel(network, tokenizer, options, preprocessing or Preprocessing())
        reference = model.reference_predictor(network)
        trial_logits = check_against_source(model, reference, f"a plain call of {model.name}", _tolerance(network))
        choose_fast_path(model, options.precision, trial_logits)
    return model


def from_pipeline(pipeline: Any, options: LoadOptions) -> Model:
    if not isinstance(pipeline, TextClassificationPipeline | ZeroShotClassificationPipeline):
        raise WhywordError(
            f"Cannot explain a {pipeline.task} pipeline. Choose from: text-classification, zero-shot-classification."
        )
    with silence_transformers(), exact_float32(str(pipeline.device)):
        if isinstance(pipeline, ZeroShotClassificationPipeline):
            return _from_zero_shot_pipeline(pipeline, options)
        return _from_classification_pipeline(pipeline, options)


def _copy_of(pipeline: Any) -> Any:
    """Copy a pipeline for one prediction, since predicting may change its tokenizer and its model."""
    private_copy = copy.copy(pipeline)
    private_copy.tokenizer = copy.deepcopy(pipeline.tokenizer)
    private_copy.model = copy_sharing_weights(pipeline.model)
    return private_copy


def _from_classification_pipeline(pipeline: Any, options: LoadOptions) -> Model:
    config = pipeline.model.config
    model_options = replace(options, outputs=options.outputs or _pipeline_output_kind(pipeline))
    model = TransformerModel(pipeline.model, pipeline.tokenizer, model_options, _pipeline_preprocessing(pipeline))

    def pipeline_scores(text: Text, **call_options: Any) -> Any:
        answer = _copy_of(pipeline)(text, top_k=None, **call_options)
        by_label = {entry["label"]: entry["score"] for entry in answer}
        return np.array([by_label.get(config.id2label[column], np.nan) for column in range(config.num_labels)])

    def predict_with_pipeline(text: Text) -> Any:
        if options.outputs:
            # The user's `outputs` overrules what the pipeline applies to the logits.
            logits = pipeline_scores(text, function_to_apply="none")
            return model.outputs.values(model.outputs.checked(logits[None], 1))[0]
        scores = pipeline_scores(text)
        # One sigmoid output stands for two classes.
        return scores if len(model.classes) == config.num_labels else [1 - scores[0], scores[0]]

    # Where labels repeat, the pipeline's answer does not say which column each score has.
    labels_differ = len(set(config.id2label.values())) == config.num_labels
    reference = predict_with_pipeline if labels_differ else model.reference_predictor(pipeline.model)
    trial_logits = check_against_source(model, reference, "the pipeline", _tolerance(pipeline.model))
    choose_fast_path(model, options.precision, trial_logits)
    return model


def _from_zero_shot_pipeline(pipeline: Any, options: LoadOptions) -> Model:
    settings = _pipeline_settings(pipeline)
    classes = options.classes or settings.get("candidate_labels")
    if not classes:
        raise WhywordError("A zero-shot pipeline needs its labels. Pass classes=[...] (--classes a,b).")
    # The pipeline cuts only the text, never the hypothesis.
    preprocessing = Preprocessing(tokenizer_options={"truncation": "only_first"})
    nli_options = replace(options, classes=None, outputs="logits")
    nli_model = TransformerModel(pipeline.model, pipeline.tokenizer, nli_options, preprocessing)
    multilabel = settings.get("multi_label", False) or options.outputs in ("multilabel", "multilabel_logits")
    template = settings.get("hypothesis_template", _DEFAULT_HYPOTHESIS_TEMPLATE)
    # Two classes show any difference, and each more costs a forward pass.
    trial_classes = list(classes[:2])

    def predict_with_pipeline(text: Text) -> Any:
        answer = _copy_of(pipeline)(text, candidate_labels=trial_classes, multi_label=multilabel)
        return [answer["scores"][answer["labels"].index(name)] for name in trial_classes]

    trial_model = ZeroShotModel(nli_model, trial_classes, template, multilabel)
    check_against_source(trial_model, predict_with_pipeline, "the pipeline", _tolerance(pipeline.model))
    choose_fast_path(nli_model, options.precision, trial_logits={})
    return ZeroShotModel(nli_model, classes, template, multilabel)


def _pipeline_settings(pipeline: Any) -> dict[str, Any]:
    """The keyword arguments that the pipeline was built with."""
    settings: dict[str, Any] = pipeline._preprocess_params | pipeline._postprocess_params
    return settings


def _pipeline_output_kind(pipeline: Any) -> OutputKind | None:
    """How the pipeline reads its model's outputs, or None where it follows the config as whyword does."""
    config = pipeline.model.config
    function = getattr(_pipeline_settings(pipeline).get("function_to_apply"), "value", None)
    # A pipeline puts a single output through a sigmoid, unless the config names the kind of problem.
    if config.num_labels == 1 and (function == "sigmoid" or (function is None and config.problem_type is None)):
        return "logits"
    return _OUTPUTS_BY_FUNCTION.get(str(function))


def _pipeline_preprocessing(pipeline: Any) -> Preprocessing:
    settings = _pipeline_settings(pipeline)
    truncates = settings.get("truncation") not in (False, "do_not_truncate")
    tokenizer_options = {
        name: value for name, value in pipeline._preprocess_params.items() if name not in _OVERRIDDEN_OPTIONS
    }
    max_length = settings.get("max_length") if truncates else None
    return Preprocessing(max_length=max_length, tokenizer_options=tokenizer_options)


def _tolerance(network: Any) -> float:
    is_half = any(weight.dtype in (torch.float16, torch.bfloat16) for weight in network.parameters())
    return _HALF_PRECISION_TOLERANCE if is_half else _FLOAT32_TOLERANCE
