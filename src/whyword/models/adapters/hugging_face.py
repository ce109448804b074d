"""Hugging Face's pairs and pipelines: each is checked against its source, and then given a fast path."""

import copy
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.special import softmax
from transformers import TextClassificationPipeline, ZeroShotClassificationPipeline

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models.adapters.function import FunctionModel
from whyword.models.adapters.hub import silence_transformers
from whyword.models.adapters.tokenizing import FastTokenizer
from whyword.models.adapters.transformer import TransformerModel, check_against_source
from whyword.models.contract import LoadOptions, Model, OnlyGates, digest
from whyword.models.fast.tuning import choose_fast_path
from whyword.models.outputs import Margin, Target
from whyword.models.parsing import ParsedText, parse_visible
from whyword.models.tokens.borrowing import copy_sharing_weights, exact_float32
from whyword.models.tokens.model import accepted_arguments, extract_logits
from whyword.text.units import Splitter, Text, check_single_texts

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


class ZeroShotModel(FunctionModel):
    """Scores classes as the zero-shot pipeline does: an entailment model reads the text and each hypothesis."""

    def __init__(self, nli_model: TransformerModel, classes: Sequence[str], template: str, multilabel: bool) -> None:
        is_entailment = [name.lower().startswith("entail") for name in nli_model.classes]
        if not any(is_entailment):
            raise WhywordError(f"A zero-shot model needs an entailment class, but has: {', '.join(nli_model.classes)}.")
        kind = "multilabel_logits" if multilabel or len(classes) == 1 else "logits"
        super().__init__(self._class_logits, f"{nli_model.name} (zero-shot)", LoadOptions(), kind, classes)
        self.precision, self.rounding = nli_model.precision, nli_model.rounding
        self.path, self.device = nli_model.path, nli_model.device
        self._nli_model = nli_model
        self._entailment_column = is_entailment.index(True)
        self._hypotheses = [template.format(name) for name in classes]
        self.internals = OnlyGates(nli_model, self._gates)  # type: ignore[assignment]

    def _class_logits(self, texts: list[str]) -> Floats:
        pairs = [(text, hypothesis) for text in texts for hypothesis in self._hypotheses]
        nli_logits = self._nli_model.run(self._nli_model.encode(pairs))
        by_text_and_class = nli_logits.reshape(len(texts), len(self._hypotheses), -1)
        return np.asarray(self._to_class_logit(by_text_and_class))

    def _to_class_logit(self, nli_logits: Any) -> Any:
        """The entailment logit, less that of contradiction for independent labels. Takes an array or a tensor."""
        entailment = nli_logits[..., self._entailment_column]
        if not self.outputs.multilabel:
            return entailment
        contradiction_column = -1 if self._entailment_column == 0 else 0
        return entailment - nli_logits[..., contradiction_column]

    def check_unchanged(self) -> None:
        self._nli_model.check_unchanged()

    def _read(self, text: Text, units: str | Splitter) -> ParsedText:
        check_single_texts("A zero-shot model", [text])
        pairs = [self._nli_model.tokenize((str(text), hypothesis)) for hypothesis in self._hypotheses]
        cuts = [cut for pair in pairs for cut in pair.unseen if cut.segment == 0]
        # A longer hypothesis leaves less room for the text, so the longest cut counts.
        return parse_visible(text, sorted(cuts, key=lambda cut: cut.start - cut.end)[:1], units)

    def fingerprint(self) -> str:
        return digest(self._nli_model.fingerprint(), self._hypotheses)

    def _gates(self, parsed: ParsedText, gates: Floats, target: Target, with_slopes: bool) -> tuple[Floats, Floats]:
        """Put the same gates on the text beside each hypothesis that the target's logit depends on."""

        def gate_class(column: int) -> tuple[Floats, Floats]:
            pair = self._nli_model.read((str(parsed.text), self._hypotheses[column]), "tokens")
            return self._nli_model.internals.gates(
                parsed.with_tokens_of(pair, {}), gates, lambda logits: self._to_class_logit(logits.cpu()), with_slopes
            )

        if isinstance(target, Margin):
            own, rival = map(gate_class, target)
            return own[0] - rival[0], own[1] - rival[1]
        if self.outputs.multilabel:
            return gate_class(target)
        logits, slopes = map(np.array, zip(*map(gate_class, range(len(self.classes))), strict=True))
        # The target's logit is its entailment less the log-sum-exp of the others'. The chain rule gives its slope.
        derivatives = np.insert(-softmax(np.delete(logits, target, axis=0), axis=0), target, 1, axis=0)
        return self.outputs.logit(logits.T, target), (derivatives[..., None] * slopes).sum(axis=0)
