"""A model that reads token ids: its rows, and its batches by length."""

import hashlib
import inspect
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from whyword.arrays import Floats, Ints
from whyword.display.progress import count_rows
from whyword.errors import TextError, WhywordError, blame
from whyword.models import trial
from whyword.models.contract import LoadOptions, Model
from whyword.models.parsing import ParsedText, Row, Tokens, parse_with_tokens
from whyword.models.tokens.borrowing import attention_kernels, exact_float32
from whyword.text.units import Splitter, Text

# The check for changed weights runs for every text, so it reads at most this many values of each tensor.
_SAMPLES_PER_WEIGHT = 64
# What the `problem_type` of a transformers config says of the outputs. With any other, they are logits.
OUTPUTS_BY_PROBLEM_TYPE = {"multi_label_classification": "multilabel_logits", "regression": "regression"}


class Batch(NamedTuple):
    """Rows padded on the right, each field with shape (rows, length)."""

    ids: Tensor
    # Segment ids, which transformers calls token_type_ids.
    types: Tensor
    # False for the padding that evens out the batch.
    present: Tensor
    # True where the removal "pad" took a token. `ids` keeps it, so that positions stay.
    holes: Tensor

    @property
    def attended(self) -> Tensor:
        """The attention mask: true for tokens that are neither padding nor holes."""
        return self.present & ~self.holes


# From a batch to the network's outputs.
Forward = Callable[[Batch], Tensor]


class TokenModel(Model):
    """The base of all torch models. Subclasses say how to tokenize a text and how to call the network.

    A row has shape (2, length): token ids over segment ids. A hole is written as `~id`, which is negative.
    """

    # The layers that embed token ids.
    word_layers: Sequence[nn.Module]
    precision = "float32"
    path = "plain"
    # Whether rows of different lengths may share a batch.
    mixes_lengths = True
    # The most tokens in a batch, padding included. `batch_tokens` starts there, and shrinks when memory runs out.
    cpu_batch_tokens = gpu_batch_tokens = 2**14
    # The most tokens of padding in a batch.
    most_padding = np.inf
    # Shorter rows are padded to this length.
    min_length = 1
    # Whether running the network changes it. None until that has been tried.
    changes_itself: bool | None = None

    def __init__(self, network: nn.Module, name: str, options: LoadOptions, kind: str, classes: Sequence[str]) -> None:
        super().__init__(name, options, kind, classes)
        self.network = network
        self.device = str(next(network.parameters()).device)
        self.on_gpu = torch.device(self.device).type == "cuda"
        self.batch_size = options.batch_size
        self.batch_tokens = self.gpu_batch_tokens if self.on_gpu else self.cpu_batch_tokens
        self._weights = list(network.parameters())
        self._weights_at_load = self._snapshot_weights()
        # Tuning may put a quicker one in its place.
        self.forward: Forward = self.plain_forward
        # Gradients hook into the network, and truncating changes a tokenizer, so threads must take turns.
        self.lock = threading.RLock()

    @abstractmethod
    def tokenize(self, text: Text) -> Tokens:
        """The model's ordinary tokens for a text, with their places in it."""

    @abstractmethod
    def plain_forward(self, batch: Batch) -> Tensor:
        """The network's ordinary forward pass, without any fast path."""

    def _read(self, text: Text, units: str | Splitter) -> ParsedText:
        with self.lock, blame("The tokenizer"):
            tokens = self.tokenize(text)
        return parse_with_tokens(text, tokens, units)

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        with self.lock, blame("The tokenizer"):
            return [self.tokenize(text).row for text in texts]

    def _run(self, rows: Sequence[Row]) -> Floats:
        def run_batch(indices: Ints) -> Floats:
            logits = self.logits(self.batch([rows[index] for index in indices]))
            return self.outputs.checked(logits.cpu().double().numpy(), len(indices))

        with torch.no_grad():
            return self.in_batches(rows, run_batch)

    def logits(self, batch: Batch) -> Tensor:
        """The outputs by the quickest path. Subclasses add what holes and padding need."""
        return self.forward(batch)

    def attention_off(self, batch: Batch) -> Tensor:
        """The outputs with the holes' words left in place, but no attention toward them."""
        return self.plain_forward(batch)

    def trial_row(self) -> Row:
        """A short input on which to try what the network can do."""
        return self.encode([trial.SHORT_TEXT])[0]

    def batch(self, rows: Sequence[Row]) -> Batch:
        """Pad the rows to one length, and put them on the device."""
        lengths = np.array([row.shape[1] for row in rows])
        padded_length = self.fixed_length or max(lengths.max(), self.min_length)
        present = np.arange(padded_length) < lengths[:, None]
        ids = np.full(present.shape, self.special.get("pad", 0))
        types = np.zeros(present.shape, np.int64)
        ids[present], types[present] = np.concatenate(rows, axis=1)
        holes = ids < 0
        ids = np.where(holes, ~ids, ids)
        return Batch._make(torch.from_numpy(array).to(self.device) for array in (ids, types, present, holes))

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.lock, exact_float32(self.device), attention_kernels(self.device, torch.is_grad_enabled()):
            yield

    def in_batches(self, rows: Sequence[Row], run_batch: Callable[[Ints], Floats], token_cost: int = 1) -> Floats:
        """Call `run_batch` with the indices of rows of like length, and return its results in the rows' order."""
        lengths = token_cost * np.array([self.fixed_length or row.shape[1] for row in rows])
        order = np.argsort(lengths, kind="stable")
        results = []
        start = 0
        with self.running():
            while start < len(order):
                indices = order[start : start + self._next_batch_size(lengths[order[start:]])]
                try:
                    results.append(run_batch(indices))
                except torch.OutOfMemoryError:
                    if len(indices) == 1:
                        raise TextError(f'{self.device} is out of memory. Try device="cpu".') from None
                    self.batch_tokens = int(lengths[indices].sum()) // 2
                    continue
                except ValueError as error:
                    if isinstance(error, WhywordError) or len(indices) == 1:
                        raise
                    # BART and T5 refuse a batch whose rows differ in their number of end tokens.
                    results += [run_batch(np.array([index])) for index in indices]
                start += len(indices)
                count_rows(len(indices))
        return np.vstack(results)[np.argsort(order)]

    def _next_batch_size(self, sorted_lengths: Ints) -> int:
        """How many of the first rows fit into one batch, and at least one."""
        lengths = sorted_lengths[: self.batch_size]
        # A batch that ends with a row is padded to that row's length.
        padded_tokens = lengths * np.arange(1, len(lengths) + 1)
        fits = (padded_tokens <= self.batch_tokens) & (padded_tokens - lengths.cumsum() <= self.most_padding)
        if not self.mixes_lengths:
            fits &= lengths == lengths[0]
        return max(int(fits.sum()), 1)

    def fingerprint(self) -> str:
        """Quantised and floating-point weights count as float32, however they are stored."""
        digest = hashlib.sha256()
        for entry in self.network.state_dict().values():
            # A quantised layer keeps its weight and bias in a tuple, beside their type.
            for weight in filter(torch.is_tensor, entry if isinstance(entry, tuple) else [entry]):
                values = weight.dequantize() if weight.is_quantized else weight
                values = values.float() if values.is_floating_point() else values
                digest.update(values.cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
        return digest.hexdigest()

    def check_unchanged(self) -> None:
        if self._snapshot_weights() != self._weights_at_load:
            raise WhywordError("The model's weights changed after whyword.load. Load it again.")

    def _snapshot_weights(self) -> tuple[list[int], bytes]:
        """Record the weights' version counters and some of their values, since the counters miss a fused optimizer."""
        # A tensor made in inference mode has no version counter.
        versions = [0 if weight.is_inference() else weight._version for weight in self._weights]
        samples = [weight.flatten()[:: weight.numel() // _SAMPLES_PER_WEIGHT + 1].float() for weight in self._weights]
        return versions, torch.cat(samples).cpu().numpy().tobytes()


def accepted_arguments(network: nn.Module, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Keep only the keyword arguments that the network's forward method takes."""
    parameters = inspect.signature(network.forward).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return {name: value for name, value in arguments.items() if takes_any or name in parameters}


def extract_logits(output: Any) -> Tensor:
    """Find the logits in what a network returned: a tensor, an entry "logits", or a tuple's first tensor but a loss."""
    logits = output.get("logits") if isinstance(output, Mapping) else getattr(output, "logits", output)
    if isinstance(logits, tuple | list):
        logits = next((value for value in logits if isinstance(value, Tensor) and value.ndim > 0), None)
    if isinstance(logits, Tensor):
        return logits
    if hasattr(output, "last_hidden_state"):
        raise WhywordError("This model has no classification head. Load it with AutoModelForSequenceClassification.")
    raise WhywordError(f'The model returned {repr(output)[:60]}. Let it return a tensor, or a dict with "logits".')
