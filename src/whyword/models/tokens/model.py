"""A model that reads token ids: its rows, and its batches by length."""

import hashlib
import threading
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from whyword.arrays import Floats, Ints
from whyword.display.progress import count_rows
from whyword.errors import TextError, WhywordError, blame
from whyword.models import trial
from whyword.models.contract import Capability, Model, resolve_class_names
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.models.parsing import ParsedText, Row, Tokens, read_tokens
from whyword.models.tokens.borrowing import attention_kernels, exact_float32
from whyword.text.units import Splitter, Text

_SAMPLED_WEIGHTS = 64


class Batch(NamedTuple):
    """Rows padded on the right, each field with shape (rows, length)."""

    ids: Tensor
    types: Tensor
    # False for the padding that evens out the batch.
    present: Tensor
    # True where the removal "pad" took a token. `ids` keeps it, so that positions stay.
    holes: Tensor

    @property
    def attended(self) -> Tensor:
        return self.present & ~self.holes


class TokenModel(Model):
    """A row has shape (2, length): ids over segment ids. A hole is written as the complement of its id."""

    capabilities = frozenset({Capability.TOKENS})
    precision = "float32"
    path = "plain"
    # Whether rows of different lengths may share a batch.
    mixes_lengths = True
    batch_tokens = 16384
    # Shorter rows are padded to this length.
    shortest = 1
    # Whether running the network changes it, if that is known.
    changes_itself: bool | None = None

    def __init__(
        self,
        network: nn.Module,
        word_layers: Sequence[nn.Module],
        name: str,
        outputs: Outputs,
        classes: Sequence[str] | None,
        special: Mapping[str, int | None],
        options: LoadOptions,
    ) -> None:
        super().__init__(name, outputs, resolve_class_names(classes, options.classes))
        self.network, self.word_layers = network, word_layers
        self.special = {removal: token for removal, token in special.items() if token is not None}
        self.device = str(next(network.parameters()).device)
        self.batch_size = options.batch_size
        self._weights = list(network.parameters())
        self._loaded = self._weights_now()
        # Tuning may put a quicker one in its place.
        self.forward: Callable[[Batch], Tensor] = self.plain
        # Gradients hook into the network, and truncating changes a tokenizer, so threads must take turns.
        self.turn = threading.RLock()

    @abstractmethod
    def tokenize(self, text: Text) -> Tokens: ...

    @abstractmethod
    def plain(self, batch: Batch) -> Tensor:
        """The network's own forward pass."""

    def _read(self, text: Text, units: str | Splitter, breaks: bool) -> ParsedText:
        with self.turn, blame("The tokenizer"):
            tokens = self.tokenize(text)
        return read_tokens(text, tokens, units, breaks)

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        with self.turn, blame("The tokenizer"):
            return [np.array([tokens.ids, tokens.types], np.int64) for tokens in map(self.tokenize, texts)]

    def _run(self, rows: Sequence[Row]) -> Floats:
        def forward(indices: Ints) -> Floats:
            logits = self.logits(self.batch([rows[index] for index in indices]))
            return self.outputs.checked(logits.cpu().double().numpy(), len(indices))

        with torch.no_grad():
            return self.in_batches(np.array([self.fixed_length or row.shape[1] for row in rows]), forward)

    def logits(self, batch: Batch) -> Tensor:
        return self.forward(batch)

    def attention_off(self, batch: Batch) -> Tensor:
        """The outputs with the holes' own words in place, but no attention toward them."""
        return self.plain(batch)

    def trial_row(self) -> Row:
        return self.encode([trial.TEXTS[1][:28]])[0]

    def batch(self, rows: Sequence[Row]) -> Batch:
        lengths = np.array([row.shape[1] for row in rows])
        present = np.arange(self.fixed_length or max(lengths.max(), self.shortest)) < lengths[:, None]
        ids, types = np.full(present.shape, self.special.get("pad", 0)), np.zeros(present.shape, np.int64)
        ids[present], types[present] = np.concatenate(rows, axis=1)
        fields = (np.where(ids < 0, ~ids, ids), types, present, ids < 0)
        return Batch(*(torch.from_numpy(field).to(self.device) for field in fields))

    def in_batches(self, lengths: Ints, work: Callable[[Ints], Floats]) -> Floats:
        """Apply `work` to rows of like length, and return its results in the rows' order."""
        order = np.argsort(lengths, kind="stable")
        results = []
        start = 0
        with self.turn, exact_float32(self.device), attention_kernels(self.device, torch.is_grad_enabled()):
            while start < len(order):
                indices = order[start : start + self._next_size(lengths[order[start:]])]
                try:
                    results.append(work(indices))
                except torch.OutOfMemoryError:
                    if len(indices) == 1:
                        raise TextError(f'{self.device} is out of memory. Try device="cpu".') from None
                    self.batch_tokens = int(lengths[indices].sum()) // 2
                    continue
                except ValueError as error:
                    if isinstance(error, WhywordError) or len(indices) == 1:
                        raise
                    # BART and T5 refuse a batch whose rows differ in their number of end tokens.
                    results += [work(alone) for alone in indices[:, None]]
                start += len(indices)
                count_rows(len(indices))
        return np.vstack(results)[np.argsort(order)]

    def _next_size(self, ascending: Ints) -> int:
        ascending = ascending[: self.batch_size]
        fits = ascending * np.arange(1, len(ascending) + 1) <= self.batch_tokens
        if not self.mixes_lengths:
            fits &= ascending == ascending[0]
        return max(int(fits.sum()), 1)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for entry in self.network.state_dict().values():
            # A quantised layer keeps its weight and bias in a tuple, beside their type.
            for weight in (own for own in (entry if isinstance(entry, tuple) else [entry]) if isinstance(own, Tensor)):
                plain = weight.dequantize() if weight.is_quantized else weight
                plain = plain.float() if plain.is_floating_point() else plain
                digest.update(plain.cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
        return digest.hexdigest()

    def check_unchanged(self) -> None:
        if self._weights_now() != self._loaded:
            raise WhywordError("The model's weights changed after whyword.load. Load it again.")

    def _weights_now(self) -> tuple[list[int], bytes]:
        """torch counts most changes, but not those of a fused optimizer, so some values are read too."""
        versions = [0 if weight.is_inference() else weight._version for weight in self._weights]
        samples = [own.flatten()[:: own.numel() // _SAMPLED_WEIGHTS + 1].float() for own in self._weights]
        return versions, torch.cat(samples).cpu().numpy().tobytes()
