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
from safetensors import SafetensorError, safe_open
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from whyword.errors import WhywordError, warn
from whyword.models.adapters.saved import PICKLED_WEIGHTS
from whyword.models.contract import LoadOptions
from whyword.models.defaults import DEFAULT_MODELS, DefaultModel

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


def load_classifier(source: str, options: LoadOptions | None) -> tuple[Any, Any]:
    """Load a trained sequence classifier and its tokenizer. Refuse one that transformers would fill up or cut down."""
    head = _adapter_head_settings(Path(source))
    network, tokenizer, report = load_pretrained(AutoModelForSequenceClassification, source, options, **head)
    read_as = type(network).__name__
    saved_as, *_ = network.config.architectures or [read_as]
    if saved_as.endswith(_LOOKALIKE_HEADS):
        raise WhywordError(f"{source} is a {saved_as}, not a sequence classifier.")
    if report["missing_keys"] and saved_as.endswith(_LANGUAGE_MODEL_HEADS):
        raise WhywordError(f"{source} is a language model. Give it --prompt and --classes, or use whyword.Prompted.")
    if report["missing_keys"]:
        raise NoHeadError(
            f"{source} is not a trained sequence classifier: it has no weights for {min(report['missing_keys'])}. "
            f"Fine-tune it first: whyword train distilbert DATA --base {source} --out FOLDER"
        )
    adapters = getattr(network, "peft_config", {}).values()
    if adapters and "SequenceClassification" not in saved_as and not any(peft.modules_to_save for peft in adapters):
        raise WhywordError(
            f"{source} is not a trained sequence classifier: neither the adapter nor its base has a head. "
            'Train it with task_type="SEQ_CLS", which saves the head.'
        )

    advice = "Load it with the code that trained it, and pass (model, tokenizer)."
    dropped = sorted(key for key in report["unexpected_keys"] if not _PRETRAINING_LEFTOVER.search(key))
    if from_body := [key for key in dropped if key.startswith(f"{network.base_model_prefix}.")]:
        raise WhywordError(f"{source} has weights that this transformers leaves out, such as {from_body[0]}. {advice}")
    if dropped:
        warn(f"{source} has weights that its classifier does not use, such as {dropped[0]}. If it should: {advice}")
    elif saved_as != read_as and not hasattr(transformers, saved_as):
        warn(f"{source} was saved as a {saved_as}, and is read as a {read_as}. If they differ: {advice}")
    return network, tokenizer


def load_pretrained(auto_class: Any, source: str, options: LoadOptions | None, **settings: Any) -> tuple[Any, Any, Any]:
    """Load a network with an Auto class, and return it with its tokenizer and transformers' report on the weights.

    `options` is None for a model that serves whyword itself, such as the masked one. A default model is then pinned.
    """
    allowed = options or LoadOptions()
    revision = DEFAULT_MODELS[source].revision if options is None and source in DEFAULT_MODELS else None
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
        return network, load_tokenizer(source, allowed.trust_remote_code, revision), report


def load_tokenizer(source: str, trust_remote_code: bool, revision: str | None = None) -> Any:
    try:
        tokenizer: Any = AutoTokenizer.from_pretrained(source, revision=revision, trust_remote_code=trust_remote_code)
    except ValueError as error:
        # transformers 5 saves a plain fast tokenizer under a class name that transformers 4 lacks.
        if "TokenizersBackend does not exist" not in str(error):
            raise
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(source, revision=revision or "main")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise WhywordError(f"{source} holds no tokenizer. Save it there with tokenizer.save_pretrained.")
    return tokenizer


@contextmanager
def translate_load_errors(source: str, takes_options: bool = True) -> Iterator[None]:
    """Turn a failure to load `source` into an error that says what to do."""
    try:
        yield
    except WhywordError:
        raise
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        if "trust_remote_code" in str(error):
            advice = "If you trust it, pass --trust-remote-code." if takes_options else "Choose another model."
            raise WhywordError(f"{source} needs to run code of its own. {advice}") from error
        # The files are looked for only on this cause, which shows that the hub answers.
        if "safetensors" in str(error) and any(has_file(source, name) for name in PICKLED_WEIGHTS):
            advice = "If you trust them, " + ("pass --allow-pickle" if takes_options else "resave with save_pretrained")
            raise WhywordError(f"{source} has pickled weights, which can run any code. {advice}.") from error
        raise WhywordError(
            f"Cannot load the model {source!r}. Give a Hugging Face id or a model folder. docs/models.md says how to "
            f"pass others, such as ONNX, model2vec or module:name. ({shorten(str(error), 160)})"
        ) from error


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


def _adapter_head_settings(folder: Path) -> dict[str, Any]:
    """Read the number of classes from a PEFT adapter's head, since an adapter's folder has no config."""
    path = folder / "adapter_model.safetensors"
    if not path.is_file() or (folder / "config.json").exists():
        return {}
    with safe_open(path, "pt") as weights:
        head_keys = list(filter(_HEAD_WEIGHT.search, weights.keys()))
        return {"num_labels": weights.get_slice(head_keys[-1]).get_shape()[0]} if head_keys else {}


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
