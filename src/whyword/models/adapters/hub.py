"""Reading a Hugging Face model from the hub or a folder."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from textwrap import shorten
from typing import Any
from unittest.mock import patch

import torch
import transformers
from huggingface_hub import file_exists, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from safetensors import SafetensorError, safe_open
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from whyword.errors import WhywordError, warn
from whyword.models.adapters.saved import PICKLED_WEIGHTS
from whyword.models.defaults import DefaultModel
from whyword.models.options import LoadOptions

# Heads whose weights can look just like a sequence classifier's.
_LOOKALIKE_HEADS = ("ForTokenClassification", "ForMultipleChoice", "ForQuestionAnswering")
_LANGUAGE_MODEL_HEADS = ("CausalLM", "LMHeadModel", "ConditionalGeneration")
# The weights and buffers that a classifier does not need of the model that it was fine-tuned from.
_PRETRAINING_LEFTOVER = re.compile(
    r"(^|\.)(pooler|cls|lm_head|vocab_\w+|position_ids|masked_bias|attn\.bias|inv_freq)(\.|$)"
)
_HEAD_WEIGHT = re.compile(r"(classifier|score)(\.out_proj)?\.weight$")


class NoHeadError(WhywordError):
    """A checkpoint has no weights for a classifier's head."""


def load_classifier(
    source: str, options: LoadOptions | None, new_classes: list[str] | None = None, revision: str | None = None
) -> tuple[Any, Any]:
    """Load a sequence classifier and its tokenizer. With `new_classes`, it gets a new head for fine-tuning."""
    head_settings = _adapter_head_settings(Path(source)) if new_classes is None else _new_head_settings(new_classes)
    network, tokenizer, report = load_pretrained(
        AutoModelForSequenceClassification, source, options, revision, **head_settings
    )
    if new_classes is None:
        _check_trained_classifier(source, network, report["missing_keys"])
        _check_nothing_dropped(source, network, report["unexpected_keys"])
    return network, tokenizer


def load_pretrained(
    auto_class: Any, source: str, options: LoadOptions | None, revision: str | None = None, **settings: Any
) -> tuple[Any, Any, dict[str, Any]]:
    """Load a network with an Auto class, and return it with its tokenizer and transformers' report on the weights.

    `options` is None for a model that the user's options do not reach, such as the masked one.
    """
    allowed = options or LoadOptions()
    # Asked for safetensors that a hub model lacks, transformers would have the hub open a pull request there.
    with (
        translate_load_errors(source, takes_options=options is not None),
        silence_transformers(),
        patch.dict(os.environ, DISABLE_SAFETENSORS_CONVERSION="1"),
    ):
        network, report = auto_class.from_pretrained(
            source,
            revision=revision,
            dtype=torch.float32,
            use_safetensors=None if allowed.allow_pickle else True,
            trust_remote_code=allowed.trust_remote_code,
            # Otherwise transformers may download kernels and run them.
            use_kernels=False,
            output_loading_info=True,
            **settings,
        )
        tokenizer = _load_tokenizer(source, allowed, revision)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise WhywordError(f"{source} holds no tokenizer. Save it there with tokenizer.save_pretrained.")
    return network, tokenizer, report


def _load_tokenizer(source: str, options: LoadOptions, revision: str | None) -> Any:
    try:
        return AutoTokenizer.from_pretrained(source, revision=revision, trust_remote_code=options.trust_remote_code)
    except ValueError as error:
        # transformers 5 saves a plain fast tokenizer under a class name that transformers 4 lacks.
        if "TokenizersBackend does not exist" not in str(error):
            raise
        return transformers.PreTrainedTokenizerFast.from_pretrained(source, revision=revision or "main")


@contextmanager
def translate_load_errors(source: str, takes_options: bool = True) -> Iterator[None]:
    """Turn a failure to load `source` into an error that says what to do."""
    try:
        yield
    except (OSError, ValueError, RuntimeError, HFValidationError, SafetensorError) as error:
        cause = " ".join(str(error).split())
        raise WhywordError(_describe_failure(source, cause, takes_options)) from error


@contextmanager
def silence_transformers() -> Iterator[None]:
    """Silence transformers' reports and progress bars: whyword says what matters in them."""
    verbosity = logging.get_verbosity()
    had_progress_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_progress_bars:
            logging.enable_progress_bar()


def _saved_class_name(network: Any) -> str:
    """The class that the checkpoint was saved from, if its config says, and else the one that it is read as."""
    architectures = network.config.architectures
    return str(architectures[0]) if architectures else type(network).__name__


def _check_trained_classifier(source: str, network: Any, missing_keys: list[str]) -> None:
    """Refuse a checkpoint for another task, and one whose head transformers has filled with random weights."""
    saved_as = _saved_class_name(network)
    if saved_as.endswith(_LOOKALIKE_HEADS):
        raise WhywordError(f"{source} is a {saved_as}, not a sequence classifier.")
    if missing_keys and saved_as.endswith(_LANGUAGE_MODEL_HEADS):
        raise WhywordError(
            f"{source} is a language model, not a trained sequence classifier. Give it a prompt with --prompt and "
            "--classes, or whyword.Prompted."
        )
    if missing_keys:
        raise NoHeadError(
            f"{source} is not a trained sequence classifier: it has no weights for "
            f"{min(missing_keys)}. Fine-tune it first: whyword train distilbert DATA --base {source} --out FOLDER"
        )
    adapters = getattr(network, "peft_config", {}).values()
    adapter_has_head = any(adapter.modules_to_save for adapter in adapters)
    base_has_head = "SequenceClassification" in saved_as
    if adapters and not adapter_has_head and not base_has_head:
        raise WhywordError(
            f"{source} is not a trained sequence classifier: neither the adapter nor its base has a head. "
            'Train it with task_type="SEQ_CLS", which saves the head.'
        )


def _check_nothing_dropped(source: str, network: Any, unexpected_keys: list[str]) -> None:
    """Refuse a network whose body lacks some saved weights. Warn if only its head or its class may differ."""
    advice = "Load it with the code that trained it, and pass (model, tokenizer)."
    dropped = sorted(key for key in unexpected_keys if not _PRETRAINING_LEFTOVER.search(key))
    from_body = [key for key in dropped if key.startswith(f"{network.base_model_prefix}.")]
    if from_body:
        raise WhywordError(f"{source} has weights that this transformers leaves out, such as {from_body[0]}. {advice}")
    saved_as = _saved_class_name(network)
    read_as = type(network).__name__
    if dropped:
        warn(f"{source} has weights that its classifier does not use, such as {dropped[0]}. If it should: {advice}")
    elif saved_as != read_as and not hasattr(transformers, saved_as):
        warn(f"{source} was saved as a {saved_as}, and is read as a {read_as}. If they differ: {advice}")


def _adapter_head_settings(folder: Path) -> dict[str, Any]:
    """Read the number of classes from a PEFT adapter's head, since an adapter's folder has no config."""
    path = folder / "adapter_model.safetensors"
    if not path.is_file() or (folder / "config.json").exists():
        return {}
    with safe_open(path, "pt") as weights:
        keys = weights.keys()
        head_keys = [key for key in keys if _HEAD_WEIGHT.search(key)]
        if not head_keys:
            return {}
        return {"num_labels": weights.get_slice(head_keys[-1]).get_shape()[0]}


def _new_head_settings(classes: list[str]) -> dict[str, Any]:
    return {
        "id2label": dict(enumerate(classes)),
        "label2id": {name: column for column, name in enumerate(classes)},
        "problem_type": "single_label_classification",
        "ignore_mismatched_sizes": True,
    }


def _describe_failure(source: str, cause: str, takes_options: bool) -> str:
    if "trust_remote_code" in cause:
        advice = "If you trust it, pass --trust-remote-code." if takes_options else "Choose another model."
        return f"{source} needs to run code of its own. {advice}"
    # The files are looked for only on this cause, which shows that the hub answers.
    if "safetensors" in cause and any(has_file(source, name) for name in PICKLED_WEIGHTS):
        resaving = "load it with transformers, and give the folder that save_pretrained writes"
        advice = "pass --allow-pickle" if takes_options else resaving
        return f"{source} has pickled weights, which can run any code. If you trust them, {advice}."
    advice = "Give a Hugging Face id or a model folder."
    if takes_options:
        advice += " docs/models.md says how to pass other models, such as ONNX, model2vec or module:name."
    return f"Cannot load the model {source!r}. {advice} ({shorten(cause, 160)})"


def has_file(source: str, file_name: str) -> bool:
    """Whether this folder or hub model has the file. False too if the hub cannot say."""
    with suppress(Exception):
        if Path(source).is_dir():
            return (Path(source) / file_name).is_file()
        return isinstance(try_to_load_from_cache(source, file_name), str) or file_exists(source, file_name)
    return False


def announce_download(model: DefaultModel, purpose: str) -> None:
    """Say so before a default model is downloaded. `purpose` follows the word "It"."""
    weights_file = "model.safetensors"
    # Whatever fails here, loading will say why.
    with suppress(Exception):
        if isinstance(try_to_load_from_cache(model.name, weights_file, revision=model.revision), str):
            return
        size = get_hf_file_metadata(hf_hub_url(model.name, weights_file, revision=model.revision)).size or 0
        print(f"Downloading {model} ({size / 1e6:,.0f} MB). It {purpose}. This happens once.", file=sys.stderr)
