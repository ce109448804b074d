"""A masked language model, which says what words would fit into the gaps of a text."""

import math
import threading
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain, islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoModelForMaskedLM

from whyword.errors import WhywordError
from whyword.models import trial
from whyword.models.adapters.hub import announce_download, load_pretrained
from whyword.models.adapters.transformer import length_limit, single_token_words
from whyword.models.defaults import DISTILBERT
from whyword.models.fast.tuning import fastest_forward
from whyword.models.tokens.borrowing import attention_kernels, choose_device, exact_float32
from whyword.text.units import replace_surrogates

# A longer text is read in windows of at most this many tokens.
_WINDOW_TOKENS = 256
# Batches are small, since each gap takes a number for every token of the vocabulary.
_BATCH_TOKENS = 1024
# Other single ASCII letters are mostly pieces of abbreviations.
_ONE_LETTER_WORDS = "aAI"

# A text with gaps: the stretches before, between and after them.
GappedText = Sequence[str]
# The token ids of one input, with the special tokens around them and a mask token in each gap.
Window = list[int]


def load_masked_model(source: str, device: str | None = None) -> "MaskedModel":
    """Load it from a hub id or a folder, by default onto a GPU if there is one. The latest one stays in memory."""
    return _load_onto(source, choose_device(device))


@lru_cache(maxsize=1)
def _load_onto(source: str, device: torch.device) -> "MaskedModel":
    # Building layers draws random numbers, which must not advance the caller's generator.
    with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
        return MaskedModel(source, device)


class MaskedModel:
    """Scores the whole words of its vocabulary, `words`, as fillers for gaps.

    It always computes in float32, so that what it proposes does not depend on the batch.
    """

    def __init__(self, source: str, device: torch.device) -> None:
        if source == DISTILBERT.name:
            announce_download(DISTILBERT, "proposes words")
        network, self._tokenizer, loading_info = load_pretrained(AutoModelForMaskedLM, source, None)
        self._mask_id = self._tokenizer.mask_token_id
        if loading_info["missing_keys"] or self._mask_id is None:
            raise WhywordError(f"{source} is no masked language model. Choose one such as google-bert/bert-base-cased.")
        self._device = device
        self._network: Any = network.to(self._device).eval().requires_grad_(False)

        word_ids = single_token_words(self._tokenizer)
        self.words = [word for word in word_ids if len(word.encode()) > 1 or word in _ONE_LETTER_WORDS]
        self._word_ids = np.array([word_ids[word] for word in self.words])

        # A lone mask token shows which special tokens the tokenizer puts around a text.
        lone_mask = self._tokenizer(self._tokenizer.mask_token).input_ids
        mask_position = lone_mask.index(self._mask_id)
        self._opening_ids = lone_mask[:mask_position]
        self._closing_ids = lone_mask[mask_position + 1 :]
        special_count = len(lone_mask) - 1
        self._window_tokens = min(_WINDOW_TOKENS, length_limit(network, self._tokenizer) - special_count)
        # Each call hooks into the network, so threads must take turns.
        self._lock = threading.Lock()
        trial_windows = self._split_into_windows([trial.SHORT_TEXT, "."])
        self._forward = fastest_forward(self._network, self._plain_forward, trial_windows)

    def word_log_probs(self, texts: Sequence[GappedText]) -> Iterator[NDArray[np.float32]]:
        """For each text, the log-probability of each of `words` in each gap, with shape (gaps, words)."""
        return (log_probs[:, self._word_ids] for log_probs in self._predict_gaps(texts))

    def surprisals(self, texts: Sequence[tuple[str, str, str]]) -> list[float]:
        """For each (before, word, after), minus the log-probability of the word's first token in its place."""
        # Several words are often scored in one gap.
        gaps = list(dict.fromkeys((before, after) for before, _, after in texts))
        predictions = dict(zip(gaps, self._predict_gaps(gaps), strict=True))
        surprisals = []
        for before, word, after in texts:
            spaced_word = f" {word}" if before[-1:].isspace() else word
            # A slice and a sum, so that a word without any token scores 0.
            first_token = self._encode(spaced_word)[:1]
            surprisals.append(-float(predictions[before, after][0, first_token].sum()))
        return surprisals

    def similarities(self, word: str) -> NDArray[np.float32]:
        """The cosine similarity of each of `words` with this one. Opposites lie close, and so do words of one kind."""
        mean, directions = self._word_space
        embedding = self._network.get_input_embeddings().weight[self._encode(f" {word}")].sum(dim=0)
        cosines: NDArray[np.float32] = (directions @ nn.functional.normalize(embedding - mean, dim=0)).cpu().numpy()
        return cosines

    @cached_property
    def _word_space(self) -> tuple[Tensor, Tensor]:
        """The mean embedding of `words`, and the direction from there to each of them."""
        embeddings = self._network.get_input_embeddings().weight[self._word_ids]
        mean = embeddings.mean(dim=0)
        return mean, nn.functional.normalize(embeddings - mean)

    def _encode(self, text: str) -> list[int]:
        encoding = self._tokenizer(
            replace_surrogates(text), add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        ids: list[int] = encoding.input_ids
        return ids

    def _predict_gaps(self, texts: Sequence[GappedText]) -> Iterator[NDArray[np.float32]]:
        """For each text, log-probabilities with shape (gaps, vocabulary). A batch runs only once it is needed."""
        windows = [window for text in texts for window in self._split_into_windows(text)]
        size = _BATCH_TOKENS // max(map(len, windows), default=1) + 1
        gaps = chain.from_iterable(
            self._run_batch(windows[start : start + size]) for start in range(0, len(windows), size)
        )
        return (np.array(list(islice(gaps, len(text) - 1))) for text in texts)

    def _split_into_windows(self, text: GappedText) -> list[Window]:
        """Cut the text into windows of even length, and keep those that hold a gap."""
        ids: list[int] = []
        for index, stretch in enumerate(text):
            if index > 0:
                ids.append(self._mask_id)
            # Stripped, since the word in a gap brings the space before it.
            ids += [token for token in self._encode(stretch.rstrip()) if token != self._mask_id]
        chunks = np.array_split(np.array(ids), math.ceil(len(ids) / self._window_tokens))
        return [self._opening_ids + chunk.tolist() + self._closing_ids for chunk in chunks if self._mask_id in chunk]

    def _run_batch(self, windows: list[Window]) -> NDArray[np.float32]:
        """Log-probabilities with shape (the gaps of all windows, vocabulary)."""
        with self._lock, torch.no_grad():
            log_probs: NDArray[np.float32] = self._forward(windows).log_softmax(dim=-1).cpu().numpy()
        return log_probs

    def _plain_forward(self, windows: list[Window]) -> Tensor:
        """The logits at the gaps."""
        inputs = self._tokenizer.pad({"input_ids": windows}, padding_side="right", return_tensors="pt").to(self._device)
        is_gap = inputs["input_ids"] == self._mask_id
        head = self._network.get_output_embeddings()
        with (
            exact_float32(str(self._device)),
            attention_kernels(self._device, repeatable_gradients=False),
            # The head is a third of the work, and only the gaps need it.
            head.register_forward_pre_hook(lambda _, head_inputs: head_inputs[0][is_gap]),
        ):
            logits: Tensor = self._network(**inputs).logits
        # A network may go around the hook, and score every position.
        return logits[is_gap] if logits.ndim == 3 else logits
