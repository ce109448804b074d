"""A sentence encoder, whose vectors lie close for texts of like meaning."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import normalize

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models import trial
from whyword.models.defaults import DEFAULT_MODELS, MULTILINGUAL_ENCODER, SENTENCE_ENCODER
from whyword.text.language import is_english
from whyword.text.units import Text, from_segments, replace_surrogates, segments

# A Hugging Face id, a folder, or a function from a list of strings to their vectors.
EncoderSource = str | Callable[[list[str]], ArrayLike]

# A text's start shows what kind of text it is, and the time grows with the tokens.
_MOST_TOKENS = 128
_MOST_CHARACTERS = 1_000
_BATCH_SIZE = 32


class SentenceEncoder:
    """A transformer whose vector is the mean of its tokens', or the user's function."""

    def __init__(self, source: EncoderSource) -> None:
        self._embed = _load_network(source) if isinstance(source, str) else source
        # A user's function gets a pair as one string.
        self._join: Callable[[tuple[str, ...]], Any] = from_segments if isinstance(source, str) else "\n".join

    def encode(self, texts: Sequence[Text]) -> Floats:
        """A vector of length 1 for each text or pair. Only a long text's start is read."""
        starts = [tuple(replace_surrogates(part[:_MOST_CHARACTERS]) for part in segments(text)) for text in texts]
        # Texts of like length share a batch, so that little of it is padding.
        distinct = sorted(dict.fromkeys(starts), key=lambda parts: sum(map(len, parts)))
        if not distinct:
            return np.zeros((0, 0))
        try:
            vectors = np.asarray(self._embed(list(map(self._join, distinct))), np.float64)
        except Exception as error:
            raise WhywordError(f"The encoder raised {error!r}.") from error
        if vectors.ndim != 2 or len(vectors) != len(distinct) or not np.isfinite(vectors).all():
            raise WhywordError(
                f"An encoder gives a row of finite numbers for each text, but for {len(distinct):,} texts this one "
                f"gave the shape {vectors.shape}, or values that are not finite."
            )
        places = {parts: place for place, parts in enumerate(distinct)}
        return np.asarray(normalize(vectors)[[places[parts] for parts in starts]])


def encoder_for(texts: Sequence[Text], name: EncoderSource | None = None) -> SentenceEncoder:
    """The encoder that the user named, or else the default one for the texts' language."""
    if callable(name):
        return SentenceEncoder(name)
    return _named_encoder(name or (SENTENCE_ENCODER if is_english(texts) else MULTILINGUAL_ENCODER).name)


_named_encoder = lru_cache(maxsize=1)(SentenceEncoder)


def _load_network(source: str) -> Callable[[list[Any]], ArrayLike]:
    import torch
    from transformers import AutoModel

    from whyword.models.adapters.hub import announce_download, load_pretrained
    from whyword.models.fast.products import has_bfloat16
    from whyword.models.fast.tuning import fastest_forward

    if source in DEFAULT_MODELS:
        announce_download(DEFAULT_MODELS[source], "tells which texts are alike")
    network, tokenizer, _ = load_pretrained(AutoModel, source, None)
    options = {"padding": True, "truncation": True, "max_length": _MOST_TOKENS, "return_token_type_ids": False}

    def mean_vectors(inputs: Sequence[Text]) -> torch.Tensor:
        batch = tokenizer(inputs, return_tensors="pt", **options)
        mask: torch.Tensor = batch["attention_mask"][..., None]
        token_vectors: torch.Tensor = network(**batch).last_hidden_state.float()
        return (token_vectors * mask).sum(dim=1) / mask.sum(dim=1).clamp(min=1)

    forward: Callable[[Sequence[Text]], torch.Tensor] = mean_vectors
    if has_bfloat16(network.device):
        # Vectors need no exact small differences, and this is a fifth quicker than rounding only the products.
        network.to(torch.bfloat16)
    else:
        forward = fastest_forward(network.requires_grad_(False), forward, trial.TEXTS[:2])
    # Each call swaps the network's layers, so threads must take turns.
    lock = threading.Lock()

    def embed(inputs: list[Text]) -> ArrayLike:
        with lock, torch.inference_mode():
            vectors = [forward(inputs[start : start + _BATCH_SIZE]) for start in range(0, len(inputs), _BATCH_SIZE)]
        return torch.cat(vectors).numpy()

    return embed
