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


def load_classifier(source: str, options: LoadOptions, new_classes: list[str] | None = None) -> tuple[Any, Any]:
    """A sequence classifier and its tokenizer. Only with `new_classes`, for fine-tuning, may the head be untrained."""
    head_settings = _adapter_head_settings(Path(source)) if new_classes is None else _new_head_settings(new_classes)
    network, tokenizer, report = load_pretrained(AutoModelForSequenceClassification, source, options, **head_settings)
    if new_classes is None:
        _check_trained_classifier(source, network, report["missing_keys"])
        _check_nothing_dropped(source, network, report["unexpected_keys"])
    return network, tokenizer


def load_pretrained(
    auto_class: Any, source: str, options: LoadOptions, **settings: Any
) -> tuple[Any, Any, dict[str, Any]]:
    """The network that an Auto class builds, its tokenizer, and transformers' report on the weights."""
    # Asked for safetensors that a hub model lacks, transformers would have the hub open a pull request there.
    with (
        translate_load_errors(source),
        silence_transformers(),
        patch.dict(os.environ, DISABLE_SAFETENSORS_CONVERSION="1"),
    ):
        network, report = auto_class.from_pretrained(
            source,
            dtype=torch.float32,
            use_safetensors=None if options.allow_pickle else True,
            trust_remote_code=options.trust_remote_code,
            # Otherwise transformers may download kernels and run them.
            use_kernels=False,
            output_loading_info=True,
            **settings,
        )
        tokenizer = _load_tokenizer(source, options)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise WhywordError(f"{source} holds no tokenizer. Save it there with tokenizer.save_pretrained.")
    return network, tokenizer, report


def _load_tokenizer(source: str, options: LoadOptions) -> Any:
    try:
        return AutoTokenizer.from_pretrained(source, trust_remote_code=options.trust_remote_code)
    except ValueError as error:
        # transformers 5 saves a plain fast tokenizer under a class name that transformers 4 lacks.
        if "TokenizersBackend does not exist" not in str(error):
            raise
        return transformers.PreTrainedTokenizerFast.from_pretrained(source)


@contextmanager
def translate_load_errors(source: str) -> Iterator[None]:
    """Turn a failure to load `source` into an error that says what to do."""
    try:
        yield
    except (OSError, ValueError, RuntimeError, HFValidationError, SafetensorError) as error:
        cause = " ".join(str(error).split())
        raise WhywordError(_describe_failure(source, cause)) from error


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
            f"{min(missing_keys)}. Fine-tune it first, with `whyword train distilbert --base`."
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
    """A PEFT adapter's folder has no config, so only its head's weights tell the number of classes."""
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


def _describe_failure(source: str, cause: str) -> str:
    if "trust_remote_code" in cause:
        return f"{source} needs to run code of its own. If you trust it, pass --trust-remote-code."
    folder = Path(source)
    if "safetensors" in cause and (not folder.is_dir() or any(folder.glob("*.bin"))):
        return f"{source} has no safetensors weights. To load pickled ones that you trust, pass --allow-pickle."
    return (
        f"Cannot load the model {source!r}. Give a Hugging Face id, a model folder, a pickle that exists or, on the "
        f"command line, module:name. ({shorten(cause, 160)})"
    )


def hub_model_has_file(source: str, file_name: str) -> bool:
    """False too for a folder, and if the hub cannot say."""
    with suppress(Exception):
        if not Path(source).is_dir():
            return isinstance(try_to_load_from_cache(source, file_name), str) or file_exists(source, file_name)
    return False


def announce_download(source: str, purpose: str) -> None:
    """Say so before a model that the user did not name is downloaded. `purpose` follows the word "which"."""
    weights_file = "model.safetensors"
    # Whatever fails here, loading will say why.
    with suppress(Exception):
        if Path(source).is_dir() or isinstance(try_to_load_from_cache(source, weights_file), str):
            return
        size = get_hf_file_metadata(hf_hub_url(source, weights_file)).size or 0
        print(f"Downloading {source} ({size / 1e6:,.0f} MB), which {purpose}. This happens once.", file=sys.stderr)
