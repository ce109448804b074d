"""Fine-tuning DistilBERT, or another Hugging Face encoder."""

from pathlib import Path

import torch
from torch import Tensor

from whyword.arrays import Ints
from whyword.errors import WhywordError
from whyword.models.borrowing import attention_kernels
from whyword.models.hub import quiet, read_pretrained
from whyword.models.products import has_bfloat16
from whyword.models.transformer import length_limit
from whyword.training.corpus import Corpus
from whyword.training.loop import fit
from whyword.training.settings import Settings


def fine_tune(corpus: Corpus, settings: Settings, device: torch.device, folder: Path, progress: bool) -> Ints:
    network, tokenizer = read_pretrained(str(settings.base), new_classes=corpus.classes)
    if tokenizer.pad_token is None:
        raise WhywordError(f"{settings.base} has no pad token. Choose an encoder, such as BERT or RoBERTa.")
    length = min(settings.length, length_limit(network, tokenizer))
    network.to(device)

    def logits_of(rows: Ints) -> Tensor:
        texts = [corpus.cleaned[row] for row in rows]
        inputs = tokenizer(texts, padding=True, truncation=True, max_length=length, return_tensors="pt")
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
            logits: Tensor = network(**inputs.to(device)).logits
        return logits.float()

    with attention_kernels(device, repeatable_gradients=False):
        predicted = fit(network, logits_of, corpus, settings, progress)
    with quiet():
        network.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return predicted
