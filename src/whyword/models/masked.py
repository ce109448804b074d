"""A masked language model, which says what words would fit into the gaps of a text."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModelForMaskedLM

from whyword.errors import WhywordError
from whyword.models.adapters.hub import download
from whyword.models.adapters.transformer import length_limit, whole_words
from whyword.models.fast.products import Product
from whyword.models.options import LoadOptions
from whyword.models.tokens.borrowing import attention_kernels, choose_device, exact_float32
from whyword.text.cleaning import encodable

# A longer text is read in parts of this many tokens.
_WINDOW = 256
_BATCH_TOKENS = 1024

# A text with gaps: the stretches before, between and after them.
Gapped = Sequence[str]


@lru_cache(maxsize=1)
def load_masked_model(source: str) -> "MaskedModel":
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        return MaskedModel(source)


class MaskedModel:
    """It always computes in float32, so that what it proposes does not depend on the batch."""

    def __init__(self, source: str) -> None:
        _announce_download(source)
        network, self._tokenizer, report = download(AutoModelForMaskedLM, source, LoadOptions())
        if report["missing_keys"] or self._tokenizer.mask_token_id is None:
            raise WhywordError(f"{source} is no masked language model. Choose one such as google-bert/bert-base-cased.")
        self._device = choose_device(None)
        self._network: Any = network.to(self._device).eval().requires_grad_(False)
        for layer in self._network.modules():
            if type(layer) is nn.Linear:
                vars(layer)["forward"] = Product(layer.weight, layer.bias, torch.float32)
        # Single letters are mostly pieces of abbreviations.
        known = whole_words(self._tokenizer)
        self._ids = {word: id for word, id in known.items() if len(word.encode()) > 1 or word in "aAI"}
        self.words = list(self._ids)
        self._columns = np.array(list(self._ids.values()))
        framed = self._tokenizer(self._tokenizer.mask_token).input_ids
        at = framed.index(self._tokenizer.mask_token_id)
        self._opening, self._closing = framed[:at], framed[at + 1 :]
        self._window = min(_WINDOW, length_limit(network, self._tokenizer) - len(framed) + 1)
        self._turn = threading.Lock()

    def fitting(self, texts: Sequence[Gapped]) -> Iterator[NDArray[np.float32]]:
        """For each text, the log-probability of each of `words` in each gap."""
        return (found[:, self._columns] for found in self._predicted(texts))

    def surprises(self, texts: Sequence[tuple[str, str, str]]) -> list[float]:
        """For each (before, word, after), minus the log-probability of the word's first token in its place."""
        found = self._predicted([(before, after) for before, _, after in texts])
        firsts = [self._tokens(" " * before[-1:].isspace() + word)[:1] for before, word, _ in texts]
        return [-float(own[0, first].sum()) for own, first in zip(found, firsts, strict=True)]

    def likeness(self, word: str) -> NDArray[np.float32]:
        """The cosine of each of `words` with this one. Opposites lie close, and so do words of one kind."""
        own = self._network.get_input_embeddings().weight[self._tokens(f" {word}")].sum(dim=0) - self._centre
        found: NDArray[np.float32] = (self._directions @ nn.functional.normalize(own, dim=0)).cpu().numpy()
        return found

    @cached_property
    def _centre(self) -> Tensor:
        centre: Tensor = self._network.get_input_embeddings().weight[self._columns].mean(dim=0)
        return centre

    @cached_property
    def _directions(self) -> Tensor:
        return nn.functional.normalize(self._network.get_input_embeddings().weight[self._columns] - self._centre)

    def _tokens(self, text: str) -> list[int]:
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        ids: list[int] = self._tokenizer(encodable(text), **options).input_ids
        return ids

    def _predicted(self, texts: Sequence[Gapped]) -> Iterator[NDArray[np.float32]]:
        """A few texts at a time, since each gap takes a figure for every token of the vocabulary."""
        waiting: list[list[list[int]]] = []
        for place, text in enumerate(texts, start=1):
            waiting.append(self._parts(text))
            parts = list(chain(*waiting))
            if len(parts) * max(map(len, parts)) >= _BATCH_TOKENS or place == len(texts):
                size = _BATCH_TOKENS // max(map(len, parts)) + 1
                found = np.vstack([self._run(parts[at : at + size]) for at in range(0, len(parts), size)])
                gaps = (sum(part.count(self._tokenizer.mask_token_id) for part in own) for own in waiting)
                yield from np.split(found, list(accumulate(gaps))[:-1])
                waiting = []

    def _parts(self, text: Gapped) -> list[list[int]]:
        mask = self._tokenizer.mask_token_id
        # The word in a gap brings its own space.
        ids = [
            id for stretch in text for id in (mask, *(own for own in self._tokens(stretch.rstrip()) if own != mask))
        ][1:]
        parts = np.array_split(np.array(ids), -(-len(ids) // self._window))
        return [[*self._opening, *part.tolist(), *self._closing] for part in parts if mask in part]

    def _run(self, rows: list[list[int]]) -> NDArray[np.float32]:
        inputs = self._tokenizer.pad({"input_ids": rows}, padding_side="right", return_tensors="pt").to(self._device)
        gaps = inputs["input_ids"] == self._tokenizer.mask_token_id
        head = self._network.get_output_embeddings()
        with self._turn, torch.no_grad(), exact_float32(str(self._device)), attention_kernels(self._device, False):
            # The head is a third of the work, and only the gaps need it.
            with head.register_forward_pre_hook(lambda _, given: given[0][gaps]):
                logits = self._network(**inputs).logits
            found: NDArray[np.float32] = (
                (logits[gaps] if logits.ndim == 3 else logits).log_softmax(dim=-1).cpu().numpy()
            )
        return found


def _announce_download(source: str) -> None:
    # Whatever fails here, loading will say why.
    with suppress(Exception):
        if not Path(source).is_dir() and not isinstance(try_to_load_from_cache(source, "model.safetensors"), str):
            size = get_hf_file_metadata(hf_hub_url(source, "model.safetensors")).size or 0
            print(
                f"Downloading {source} ({size / 1e6:,.0f} MB), which proposes words. This happens once.",
                file=sys.stderr,
            )
