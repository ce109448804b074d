"""Hugging Face's names, pairs and pipelines, each held against its own way of predicting before it is tuned."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import TextClassificationPipeline, ZeroShotClassificationPipeline

from whyword.errors import WhywordError
from whyword.models import trial
from whyword.models.adapters.hub import quiet, read_pretrained
from whyword.models.adapters.transformer import Reader, TransformerModel
from whyword.models.adapters.zero_shot import ZeroShotModel
from whyword.models.contract import Model
from whyword.models.fast.tuning import tune
from whyword.models.options import LoadOptions
from whyword.models.tokens.borrowing import copy_of, exact_float32
from whyword.text.units import Text

# What whyword settles itself. A pipeline's other options go to the tokenizer.
_OWN_OPTIONS = (
    "max_length",
    "truncation",
    "padding",
    "pad_to_multiple_of",
    "return_attention_mask",
    "return_all_scores",
)


def from_name(source: str, trained_length: int | None, options: LoadOptions) -> Model:
    network, tokenizer = read_pretrained(source, options)
    return from_pair(network, tokenizer, options, Reader(trained_length, cleans=trained_length is not None))


def from_pair(network: Any, tokenizer: Any, options: LoadOptions, reader: Reader | None = None) -> Model:
    with quiet():
        model = TransformerModel(network, tokenizer, options, reader or Reader())
        held = trial.hold(model, model.own_way(network), f"a plain call of {model.name}", _tolerance(network))
        tune(model, options.precision, held)
    return model


def from_pipeline(pipeline: Any, options: LoadOptions) -> Model:
    if not isinstance(pipeline, TextClassificationPipeline | ZeroShotClassificationPipeline):
        raise WhywordError(
            f"Cannot explain a {pipeline.task} pipeline. Choose from: text-classification, zero-shot-classification."
        )
    # Predicting may change a pipeline's tokenizer and model.
    own = copy.copy(pipeline)
    own.tokenizer = copy.deepcopy(pipeline.tokenizer)
    with quiet():
        adapt = _zero_shot if isinstance(pipeline, ZeroShotClassificationPipeline) else _classifier
        return adapt(pipeline, own, pipeline._preprocess_params | pipeline._postprocess_params, options)


def _classifier(pipeline: Any, own: Any, given: dict[str, Any], options: LoadOptions) -> Model:
    # The pipeline's own rules: one output goes through a sigmoid, unless the head is a regression.
    config = pipeline.model.config
    applied = getattr(given.get("function_to_apply"), "value", None)
    sigmoid = "logits" if config.num_labels == 1 else "multilabel_logits"
    by_default = "logits" if config.num_labels == 1 and config.problem_type is None else None
    outputs = {"sigmoid": sigmoid, "softmax": "logits", "none": "regression"}.get(str(applied), by_default)
    passed = {name: value for name, value in pipeline._preprocess_params.items() if name not in _OWN_OPTIONS}
    length = given.get("max_length") if given.get("truncation") not in (False, "do_not_truncate") else None
    reader = Reader(length, options=passed)
    model = TransformerModel(
        pipeline.model, pipeline.tokenizer, replace(options, outputs=options.outputs or outputs), reader
    )

    def predict(text: Text) -> Any:
        # The user's `outputs` overrules what the pipeline applies to the logits.
        raw = {"function_to_apply": "none"} if options.outputs else {}
        found = {row["label"]: row["score"] for row in _called(pipeline, own, text, top_k=None, **raw)}
        scores = np.array([[found.get(config.id2label[column], np.nan) for column in range(config.num_labels)]])
        if options.outputs:
            return model.outputs.values(model.outputs.checked(scores, 1))[0]
        return scores[0] if len(model.classes) == config.num_labels else [1 - scores[0, 0], scores[0, 0]]

    # Where labels repeat, the pipeline's answer does not say which column each score has.
    own_way = predict if len(set(config.id2label.values())) == config.num_labels else model.own_way(pipeline.model)
    tune(model, options.precision, trial.hold(model, own_way, "the pipeline", _tolerance(pipeline.model)))
    return model


def _zero_shot(pipeline: Any, own: Any, given: dict[str, Any], options: LoadOptions) -> Model:
    classes = options.classes or given.get("candidate_labels")
    if not classes:
        raise WhywordError("A zero-shot pipeline needs its labels. Pass classes=[...] (--classes a,b).")
    # The pipeline cuts only the text, never the hypothesis.
    reader, judging = Reader(options={"truncation": "only_first"}), replace(options, classes=None, outputs="logits")
    judge = TransformerModel(pipeline.model, pipeline.tokenizer, judging, reader)
    multilabel = given.get("multi_label", False) or (options.outputs or "").startswith("multilabel")
    template = given.get("hypothesis_template", "This example is {}.")
    # Two classes show any difference, and each more costs a pass.
    tried = list(classes[:2])

    def predict(text: Text) -> Any:
        found = _called(pipeline, own, text, candidate_labels=tried, multi_label=multilabel)
        return [found["scores"][found["labels"].index(name)] for name in tried]

    trial.hold(ZeroShotModel(judge, tried, template, multilabel), predict, "the pipeline", _tolerance(pipeline.model))
    tune(judge, options.precision, {})
    return ZeroShotModel(judge, classes, template, multilabel)


def _called(pipeline: Any, own: Any, text: Text, **options: Any) -> Any:
    own.model = copy_of(pipeline.model)
    with exact_float32(str(pipeline.device)):
        return own(text, **options)


def _tolerance(network: Any) -> float:
    """The source rounds in its own precision, where whyword computes in float32."""
    return 0.1 if any(weight.dtype in (torch.float16, torch.bfloat16) for weight in network.parameters()) else 1e-4
