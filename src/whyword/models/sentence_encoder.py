"""A sentence encoder, whose vectors lie close for words of like meaning."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModel

from whyword.arrays import Floats
from whyword.models.adapters.hub import load_pretrained
from whyword.models.defaults import DefaultModel
from whyword.text.cleaning import replace_surrogates

# It is only given words and short phrases.
_MOST_TOKENS = 32


class SentenceEncoder:
    """A sentence-transformers model whose vector is the mean of its tokens'."""

    def __init__(self, model: DefaultModel) -> None:
        self._network, self._tokenizer, _ = load_pretrained(AutoModel, model.name, None, model.revision)

    def encode(self, texts: Sequence[str]) -> Floats:
        """A vector of length 1 for each text."""
        readable = [replace_surrogates(text) for text in texts]
        batch = self._tokenizer(readable, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt")
        with torch.no_grad():
            token_vectors = self._network(**batch).last_hidden_state
        sums = (token_vectors * batch["attention_mask"][..., None]).sum(dim=1)
        return np.asarray(torch.nn.functional.normalize(sums, dim=1).numpy(), np.float64)
