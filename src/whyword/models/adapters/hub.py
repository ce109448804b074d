"""Reading a Hugging Face model from the hub or a folder."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from textwrap import shorten
from typing import Any
from unittest.mock import patch

import torch
import transformers
from huggingface_hub.errors import HFValidationError
from safetensors import SafetensorError, safe_open
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from whyword.errors import WhywordError, warn
from whyword.models.options import LoadOptions

# Heads that can have the very weights of a sequence classifier's.
_OTHER_HEADS = ("ForTokenClassification", "ForMultipleChoice", "ForQuestionAnswering")
# What a classifier does not need of the model that it was trained from.
_LEFT_OVER = re.compile(r"(^|\.)(pooler|cls|lm_head|vocab_\w+|position_ids|masked_bias|attn\.bias|inv_freq)(\.|$)")


def read_pretrained(source: str, options: LoadOptions, new_classes: list[str] | None = None) -> tuple[Any, Any]:
    """The model and its tokenizer. Only with `new_classes` may the head be untrained."""
    head = _adapter_head(Path(source)) if new_classes is None else _new_head(new_classes)
    network, tokenizer, report = download(AutoModelForSequenceClassification, source, options, **head)
    if new_classes is None:
        _check_whole(source, network, report)
    return network, tokenizer


def download(kind: Any, source: str, options: LoadOptions, **settings: Any) -> tuple[Any, Any, dict[str, Any]]:
    """The network that an Auto class builds, its tokenizer, and transformers' report on the weights."""
    # Asked for safetensors that a hub model lacks, transformers would have the hub open a pull request there.
    with explaining_failures(source), quiet(), patch.dict(os.environ, DISABLE_SAFETENSORS_CONVERSION="1"):
        network, report = kind.from_pretrained(
            source,
            dtype=torch.float32,
            use_safetensors=None if options.allow_pickle else True,
            trust_remote_code=options.trust_remote_code,
            output_loading_info=True,
            **settings,
        )
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=options.trust_remote_code)
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise WhywordError(f"{source} holds no tokenizer. Save it there with tokenizer.save_pretrained.")
    return network, tokenizer, report


@contextmanager
def explaining_failures(source: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError, HFValidationError, SafetensorError) as error:
        raise WhywordError(_explained(source, " ".join(str(error).split()))) from error


def _check_whole(source: str, network: Any, report: dict[str, Any]) -> None:
    """That the network which transformers built is the one that was saved."""
    saved_as = next(iter(network.config.architectures or ()), type(network).__name__)
    if saved_as.endswith(_OTHER_HEADS):
        raise WhywordError(f"{source} is a {saved_as}, not a sequence classifier.")
    if report["missing_keys"] and saved_as.endswith(("CausalLM", "LMHeadModel", "ConditionalGeneration")):
        raise WhywordError(
            f"{source} is a language model, not a trained sequence classifier. Give it a prompt with --prompt and "
            "--classes, or whyword.Prompted."
        )
    if report["missing_keys"]:
        raise WhywordError(
            f"{source} is not a trained sequence classifier: it has no weights for "
            f"{min(report['missing_keys'])}. Fine-tune it first, with `whyword train distilbert --base`."
        )
    adapters = getattr(network, "peft_config", {}).values()
    if adapters and not any(own.modules_to_save for own in adapters) and "SequenceClassification" not in saved_as:
        raise WhywordError(
            f"{source} is not a trained sequence classifier: neither the adapter nor its base has a head. "
            'Train it with task_type="SEQ_CLS", which saves the head.'
        )
    dropped = sorted(key for key in report["unexpected_keys"] if not _LEFT_OVER.search(key))
    advice = "Load it with the code that trained it, and pass (model, tokenizer)."
    if inside := [key for key in dropped if key.startswith(f"{network.base_model_prefix}.")]:
        raise WhywordError(f"{source} has weights that this transformers leaves out, such as {inside[0]}. {advice}")
    if dropped:
        warn(f"{source} has weights that its classifier does not use, such as {dropped[0]}. If it should: {advice}")
    elif saved_as != type(network).__name__ and not hasattr(transformers, saved_as):
        warn(f"{source} was saved as a {saved_as}, and is read as a {type(network).__name__}. If they differ: {advice}")


def _adapter_head(folder: Path) -> dict[str, Any]:
    """An adapter's folder has no config, so only its head's weights tell the number of classes."""
    if not (path := folder / "adapter_model.safetensors").is_file() or (folder / "config.json").exists():
        return {}
    with safe_open(path, "pt") as weights:
        heads = [key for key in weights.keys() if re.search(r"(classifier|score)(\.out_proj)?\.weight$", key)]  # noqa: SIM118
        return {"num_labels": weights.get_slice(heads[-1]).get_shape()[0]} if heads else {}


def _new_head(classes: list[str]) -> dict[str, Any]:
    return {
        "id2label": dict(enumerate(classes)),
        "label2id": {name: column for column, name in enumerate(classes)},
        "problem_type": "single_label_classification",
        "ignore_mismatched_sizes": True,
    }


def _explained(source: str, cause: str) -> str:
    if "trust_remote_code" in cause:
        return f"{source} needs to run code of its own. If you trust it, pass --trust-remote-code."
    if "safetensors" in cause and (not Path(source).is_dir() or any(Path(source).glob("*.bin"))):
        return f"{source} has no safetensors weights. To load pickled ones that you trust, pass --allow-pickle."
    return (
        f"Cannot load the model {source!r}. Give a Hugging Face id, a model folder, a pickle that exists or, on the "
        f"command line, module:name. ({shorten(cause, 160)})"
    )


@contextmanager
def quiet() -> Iterator[None]:
    """Without transformers' own reports and progress bars: whyword says what matters in them."""
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
