"""Fine-tuning DistilBERT, or another Hugging Face encoder."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from whyword.arrays import Ints
from whyword.errors import WhywordError
from whyword.models.adapters.hub import quiet, read_pretrained
from whyword.models.adapters.transformer import length_limit
from whyword.models.fast.products import has_bfloat16
from whyword.models.options import LoadOptions
from whyword.models.tokens.borrowing import attention_kernels
from whyword.training.data import TrainingData
from whyword.training.loop import fit
from whyword.training.settings import TrainingSettings

# On a CPU, one more pass through the network costs about as much as this many tokens.
_TOKENS_PER_PASS = 128


def fine_tune(
    corpus: TrainingData, settings: TrainingSettings, device: torch.device, folder: Path, progress: bool
) -> Ints:
    network, tokenizer = read_pretrained(str(settings.base), LoadOptions(), new_classes=corpus.classes)
    if tokenizer.pad_token is None:
        raise WhywordError(f"{settings.base} has no pad token. Choose an encoder, such as BERT or RoBERTa.")
    length = min(settings.length, length_limit(network, tokenizer))
    network.to(device)

    def logits_of(rows: Ints) -> Tensor:
        encoded = tokenizer([corpus.cleaned[row] for row in rows], truncation=True, max_length=length)
        lengths = np.array([len(ids) for ids in encoded["input_ids"]])
        ascending = np.argsort(lengths, kind="stable")
        logits = []
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            for group in _of_like_length(ascending, lengths) if device.type == "cpu" else [ascending]:
                inputs = {name: [values[place] for place in group] for name, values in encoded.items()}
                logits.append(network(**tokenizer.pad(inputs, return_tensors="pt").to(device)).logits)
        return torch.cat(logits).float()[np.argsort(ascending).tolist()]

    with attention_kernels(device, repeatable_gradients=False):
        predicted = fit(network, logits_of, corpus, settings, progress)
    with quiet():
        network.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return predicted


def _of_like_length(ascending: Ints, lengths: Ints) -> list[Ints]:
    """Split a batch wherever that saves more padding than another pass costs. Its gradient stays the same."""
    saved = (lengths[ascending[-1]] - lengths[ascending]) * np.arange(1, len(ascending) + 1)
    if saved.max() <= _TOKENS_PER_PASS:
        return [ascending]
    return [group for part in np.split(ascending, [saved.argmax() + 1]) for group in _of_like_length(part, lengths)]
