"""Reading a Hugging Face model from the hub or a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.errors import HFValidationError
from safetensors import SafetensorError
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging

from whyword.errors import WhywordError


def read_pretrained(
    source: str, *, allow_pickle: bool = False, trust_remote_code: bool = False, new_classes: list[str] | None = None
) -> tuple[Any, Any]:
    """The model and its tokenizer. Only with `new_classes` may the head be untrained."""
    head = {} if new_classes is None else _new_head(new_classes)
    try:
        with quiet():
            network, report = AutoModelForSequenceClassification.from_pretrained(
                source,
                dtype=torch.float32,
                use_safetensors=None if allow_pickle else True,
                trust_remote_code=trust_remote_code,
                output_loading_info=True,
                **head,
            )
            tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=trust_remote_code)
    except (OSError, ValueError, HFValidationError, SafetensorError) as error:
        raise WhywordError(_explained(source, " ".join(str(error).split()))) from error
    if report["missing_keys"] and new_classes is None:
        raise WhywordError(
            f"{source} is not a trained sequence classifier: it has no weights for "
            f"{min(report['missing_keys'])}. Fine-tune it first, with `whyword train distilbert --base`."
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise WhywordError(f"{source} holds no tokenizer. Save it there with tokenizer.save_pretrained.")
    return network, tokenizer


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
        f"Cannot load the model {source!r}. Give a Hugging Face id, a model folder or, on the command line, "
        f"module:name. ({cause[:160]})"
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
