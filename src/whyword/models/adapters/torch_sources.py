"""Choosing the adapter for a source that runs on torch."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from whyword.errors import WhywordError
from whyword.models.adapters.module import ModuleModel
from whyword.models.adapters.network import NetworkModel
from whyword.models.contract import Model
from whyword.models.options import Options
from whyword.models.tokens.borrowing import choose_device
from whyword.models.trained.folder import CARD, read_card

if TYPE_CHECKING:
    from whyword.models.adapters.transformer import TransformerModel


def adapt(source: Any, options: Options) -> Model:
    # Building layers draws random numbers, and gradients cannot pass tensors made in inference mode.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        if isinstance(source, str):
            return _from_name(source, replace(options, device=str(choose_device(options.device))))
        if not isinstance(source, tuple):
            return _from_pipeline(source, options)
        if len(source) != 2 or not isinstance(source[0], nn.Module):
            raise WhywordError("A pair must be (model, tokenizer), with a torch model first.")
        if hasattr(getattr(source[0], "config", None), "id2label"):
            return _transformer(*source, options)
        return ModuleModel(*source, options)


def _from_name(source: str, options: Options) -> Model:
    card = read_card(Path(source)) if (Path(source) / CARD).is_file() else None
    if card and card["kind"] != "distilbert":
        return NetworkModel(Path(source), card, options)
    # transformers takes seconds to import, and the papers' networks do not need it.
    from whyword.models.adapters.hub import read_pretrained

    network, tokenizer = read_pretrained(
        source, allow_pickle=options.allow_pickle, trust_remote_code=options.trust_remote_code
    )
    return _transformer(network, tokenizer, options, length=card["length"] if card else None, cleans=bool(card))


def _transformer(
    network: Any, tokenizer: Any, options: Options, length: int | None = None, cleans: bool = False
) -> "TransformerModel":
    from whyword.models.adapters.transformer import TransformerModel
    from whyword.models.fast.tuning import tune

    model = TransformerModel(network, tokenizer, options, length, cleans)
    tune(model, options.precision)
    return model


def _from_pipeline(pipeline: Any, options: Options) -> Model:
    from transformers import TextClassificationPipeline, ZeroShotClassificationPipeline

    from whyword.models.adapters.zero_shot import ZeroShotModel

    given = pipeline._preprocess_params | pipeline._postprocess_params
    if isinstance(pipeline, ZeroShotClassificationPipeline):
        classes = options.classes or given.get("candidate_labels")
        if not classes:
            raise WhywordError("A zero-shot pipeline needs its labels. Pass classes=[...] (--classes a,b).")
        judge = _transformer(pipeline.model, pipeline.tokenizer, replace(options, classes=None, outputs="logits"))
        multilabel = given.get("multi_label", False) or (options.outputs or "").startswith("multilabel")
        return ZeroShotModel(judge, classes, given.get("hypothesis_template", "This example is {}."), multilabel)
    if not isinstance(pipeline, TextClassificationPipeline):
        raise WhywordError(
            f"Cannot explain a {pipeline.task} pipeline. Choose from: text-classification, zero-shot-classification."
        )
    # The pipeline's own rules: one output goes through a sigmoid, unless the head is a regression.
    config = pipeline.model.config
    applied = getattr(given.get("function_to_apply"), "value", None)
    sigmoid = "logits" if config.num_labels == 1 else "multilabel_logits"
    by_default = "logits" if config.num_labels == 1 and config.problem_type is None else None
    outputs = options.outputs or {"sigmoid": sigmoid, "softmax": "logits", "none": "regression"}.get(
        str(applied), by_default
    )
    return _transformer(
        pipeline.model, pipeline.tokenizer, replace(options, outputs=outputs), length=given.get("max_length")
    )
