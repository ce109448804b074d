"""Fine-tuning DistilBERT, or another Hugging Face encoder."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification

from whyword.arrays import Ints
from whyword.errors import WhywordError
from whyword.models.adapters.hub import load_pretrained, silence_transformers
from whyword.models.adapters.transformer import length_limit
from whyword.models.defaults import DISTILBERT
from whyword.models.fast.products import has_bfloat16
from whyword.models.tokens.borrowing import attention_kernels, drop_hub_kernels
from whyword.training.data import TrainingData
from whyword.training.loop import Figures, fit
from whyword.training.settings import TrainingSettings

# On a CPU, one more pass through the network costs about as much as this many tokens.
_TOKENS_PER_PASS = 128


def fine_tune(
    data: TrainingData, settings: TrainingSettings, device: torch.device, folder: Path, progress: bool
) -> Figures:
    """Fine-tune `settings.base` with a new classification head, and save it with its tokenizer in `folder`."""
    base = str(settings.base)
    new_head = {
        "id2label": dict(enumerate(data.classes)),
        "label2id": {name: column for column, name in enumerate(data.classes)},
        "problem_type": "single_label_classification",
        "ignore_mismatched_sizes": True,
    }
    revision = DISTILBERT.revision_for(base)
    network, tokenizer, _ = load_pretrained(AutoModelForSequenceClassification, base, None, revision, **new_head)
    if tokenizer.pad_token is None:
        raise WhywordError(f"{settings.base} has no pad token. Choose an encoder, such as BERT or RoBERTa.")
    max_length = min(settings.length, length_limit(network, tokenizer))
    drop_hub_kernels(network)
    network.to(device)

    def forward(rows: Ints) -> Tensor:
        encoded = tokenizer([data.cleaned[row] for row in rows], truncation=True, max_length=max_length)
        lengths = np.array([len(ids) for ids in encoded["input_ids"]])
        shortest_first = np.argsort(lengths, kind="stable")
        groups = _split_by_length(shortest_first, lengths) if device.type == "cpu" else [shortest_first]
        logits = []
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            for group in groups:
                inputs = {name: [values[index] for index in group] for name, values in encoded.items()}
                padded = tokenizer.pad(inputs, return_tensors="pt").to(device)
                logits.append(network(**padded).logits)
        original_order = np.argsort(shortest_first).tolist()
        return torch.cat(logits).float()[original_order]

    with attention_kernels(device, repeatable_gradients=False):
        figures = fit(network, forward, data, settings, progress)
    with silence_transformers():
        network.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return figures


def _split_by_length(shortest_first: Ints, lengths: Ints) -> list[Ints]:
    """Split a batch wherever that saves more padding than another pass costs. Its gradient stays the same."""
    sorted_lengths = lengths[shortest_first]
    # A cut after a text pads it, and all before it, to its length instead of the longest text's.
    texts_before_cut = np.arange(1, len(shortest_first) + 1)
    tokens_saved = (sorted_lengths[-1] - sorted_lengths) * texts_before_cut
    if tokens_saved.max() <= _TOKENS_PER_PASS:
        return [shortest_first]
    cut = tokens_saved.argmax() + 1
    return _split_by_length(shortest_first[:cut], lengths) + _split_by_length(shortest_first[cut:], lengths)
