"""What all torch models share: rows of token ids, batches by length, and gradients at the embeddings."""

import hashlib
import threading
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from whyword.arrays import Floats, Ints
from whyword.errors import WhywordError
from whyword.models.contract import Capability, Model
from whyword.models.options import Options
from whyword.models.outputs import Outputs
from whyword.models.reading import Reading, Row, Tokens, read_tokens
from whyword.models.tokens.borrowing import attention_kernels, exact_float32
from whyword.text.units import Splitter, Text

# Gradients keep every layer's activations, so their batches hold this many times fewer tokens.
_GRADIENT_COST = 2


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

    capabilities = frozenset({Capability.TOKENS, Capability.GRADIENTS})
    precision = "float32"
    path = "plain"
    # Whether rows of different lengths may share a batch.
    mixes_lengths = True
    batch_tokens = 16384

    def __init__(
        self,
        network: nn.Module,
        embedding: nn.Module,
        name: str,
        outputs: Outputs,
        classes: Sequence[str] | None,
        special: Mapping[str, int | None],
        options: Options,
    ) -> None:
        super().__init__(name, outputs, options.classes or classes)
        self.network = network
        self.embedding = embedding
        self.special = {removal: token for removal, token in special.items() if token is not None}
        self.device = str(next(network.parameters()).device)
        self._batch_size = options.batch_size
        self._versions = self._weight_versions()
        # Tuning may put a quicker one in its place.
        self.forward: Callable[[Batch], Tensor] = self.plain
        # Gradients hook into the network, so threads must take turns.
        self._turn = threading.RLock()

    @abstractmethod
    def tokenize(self, text: Text) -> Tokens: ...

    @abstractmethod
    def plain(self, batch: Batch) -> Tensor:
        """The network's own forward pass."""

    @abstractmethod
    def logits(self, batch: Batch, embedded: Tensor | None = None) -> Tensor:
        """The network's outputs, with `embedded` in place of the word embeddings if it is given."""

    def read(self, text: Text, units: str | Splitter) -> Reading:
        if self._weight_versions() != self._versions:
            raise WhywordError("The model's weights changed after whyword.load. Load it again.")
        return read_tokens(text, self.tokenize(text), units)

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        return [np.array([tokens.ids, tokens.types], np.int64) for tokens in map(self.tokenize, texts)]

    def _run(self, rows: Sequence[Row]) -> Floats:
        def forward(indices: Ints) -> Floats:
            logits = self.logits(self.batch([rows[index] for index in indices]))
            return self.outputs.checked(logits.cpu().double(), len(indices))

        lengths = np.array([self.fixed_length or row.shape[1] for row in rows])
        with torch.no_grad():
            return self._in_batches(lengths, forward)

    def gradients(self, reading: Reading, alphas: Floats, target: int) -> tuple[Floats, Floats]:
        owned = np.flatnonzero(reading.owners >= 0)

        def differentiate(indices: Ints) -> Floats:
            batch = self.batch([reading.row] * len(indices))
            words = self.embedding(batch.ids[:1]).detach()
            direction = torch.zeros_like(words)
            direction[:, owned] = words[:, owned] - self._baseline()
            back = torch.tensor(1 - alphas[indices], dtype=words.dtype, device=self.device)
            points = (words - back[:, None, None] * direction).requires_grad_()
            logit = self._target_logit(self.logits(batch, points), target)
            (gradient,) = torch.autograd.grad(logit.sum(), points)
            by_token = (gradient * direction).sum(dim=-1)[:, owned].cpu().double().numpy()
            by_unit = [np.bincount(reading.owners[owned], row, len(reading.units)) for row in by_token]
            return np.column_stack([logit.detach().cpu().numpy(), by_unit])

        length = self.fixed_length or reading.row.shape[1]
        with torch.inference_mode(False), torch.enable_grad():
            found = self._in_batches(np.full(len(alphas), length * _GRADIENT_COST), differentiate)
        if not np.isfinite(found).all():
            raise WhywordError("The model's gradients hold NaN or infinity; expected finite numbers.")
        return found[:, 0], found[:, 1:]

    def _baseline(self) -> Tensor:
        pad = self.special.get("pad")
        if pad is None:
            return torch.zeros((), device=self.device)
        embedded: Tensor = self.embedding(torch.tensor([[pad]], device=self.device))
        return embedded[0, 0].detach()

    def _target_logit(self, returned: Tensor, target: int) -> Tensor:
        """`Outputs.logit`, differentiable."""
        raw = returned.double().reshape(len(returned), -1)
        exclusive = self.outputs.kind in ("logits", "probabilities")
        if self.outputs.kind == "multilabel" or (self.outputs.kind == "probabilities" and raw.shape[1] == 1):
            raw = raw.logit(eps=1e-15)
        elif self.outputs.kind == "probabilities":
            raw = raw.clamp(min=1e-300).log()
        if not exclusive:
            return raw[:, target]
        if raw.shape[1] == 1:
            return raw[:, 0] if target else -raw[:, 0]
        others = [column for column in range(raw.shape[1]) if column != target]
        return raw[:, target] - raw[:, others].logsumexp(dim=1)

    def batch(self, rows: Sequence[Row]) -> Batch:
        lengths = np.array([row.shape[1] for row in rows])
        present = np.arange(self.fixed_length or max(lengths.max(), 1)) < lengths[:, None]
        ids, types = np.full(present.shape, self.special.get("pad", 0)), np.zeros(present.shape, np.int64)
        ids[present], types[present] = np.concatenate(rows, axis=1)
        fields = (np.where(ids < 0, ~ids, ids), types, present, ids < 0)
        return Batch(*(torch.from_numpy(field).to(self.device) for field in fields))

    def _in_batches(self, lengths: Ints, work: Callable[[Ints], Floats]) -> Floats:
        """Apply `work` to rows of like length, and return its results in the rows' order."""
        order = np.argsort(lengths, kind="stable")
        results = []
        start = 0
        with self._turn, exact_float32(self.device), attention_kernels(self.device, torch.is_grad_enabled()):
            while start < len(order):
                indices = order[start : start + self._next_size(lengths[order[start:]])]
                try:
                    results.append(work(indices))
                    start += len(indices)
                except torch.OutOfMemoryError:
                    if len(indices) == 1:
                        raise WhywordError(f'{self.device} is out of memory. Try device="cpu".') from None
                    self.batch_tokens = int(lengths[indices].sum()) // 2
        return np.vstack(results)[np.argsort(order)]

    def _next_size(self, ascending: Ints) -> int:
        ascending = ascending[: self._batch_size]
        fits = ascending * np.arange(1, len(ascending) + 1) <= self.batch_tokens
        if not self.mixes_lengths:
            fits &= ascending == ascending[0]
        return max(int(fits.sum()), 1)

    def fingerprint(self) -> str:
        digest = hashlib.sha256()
        for weight in self.network.state_dict().values():
            digest.update(weight.cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
        return digest.hexdigest()

    def _weight_versions(self) -> list[int]:
        return [0 if weight.is_inference() else weight._version for weight in self.network.parameters()]
