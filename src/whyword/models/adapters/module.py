"""A torch module that the user wrote, with an embedding layer and a tokenizer."""

import copy
from contextlib import suppress
from itertools import product
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import torch
from torch import Tensor, nn

from whyword.errors import WhywordError, describe_error
from whyword.models.adapters.module_traits import find_word_embedding, infer_argument_roles, infer_output_kind
from whyword.models.fast.tuning import restrict_batching
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.models.parsing import Row, Tokens
from whyword.models.tokens.borrowing import borrow
from whyword.models.tokens.calling import extract_logits
from whyword.models.tokens.embeddings import blend_embeddings
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.model import Batch, TokenModel
from whyword.models.tokens.offsets import tokenize_with_offsets
from whyword.models.trial import WRAP_ADVICE
from whyword.options import OutputKind
from whyword.text.units import Text

# The number of tokens in the row that a module is tried on.
_TRIAL_LENGTH = 23
# The second try, for a module that cannot read so many.
_SHORT_TRIAL_LENGTH = 5
# Trial rows are made of the ids below this, which is more than a row needs.
_TRIAL_ID_LIMIT = 200
# A start and an end token. A tokenizer that gives more for the empty text pads to a fixed length.
_MOST_SPECIAL_TOKENS = 2

_Layout = Literal["batch first", "length first", "flat"]


class _Convention(NamedTuple):
    """How the module wants to be called."""

    layout: _Layout
    # Whether a true value in its mask marks padding, as in torch's key_padding_mask, and not a token.
    mask_marks_padding: bool
    # Packing a sequence wants the lengths on the CPU, and dividing by them wants them beside the weights.
    lengths_device: str

    def lay_out(self, values: Tensor) -> Tensor:
        """Convert a tensor of shape (rows, length) to the layout that the module takes."""
        if self.layout == "batch first":
            return values.contiguous()
        if self.layout == "length first":
            return values.t()
        return values.flatten()


class ModuleModel(TokenModel):
    """Learns by trial how to call the module. A batch has rows of one length, since nothing says how it pads."""

    mixes_lengths = False

    def __init__(self, module: nn.Module, tokenizer: Any, options: LoadOptions) -> None:
        network = borrow(module, options.device)
        embedding = find_word_embedding(network)
        special = _special_token_ids(tokenizer, embedding)
        super().__init__(network, [embedding], type(module).__name__, Outputs("logits"), None, special, options)
        self.internals = TokenInternals(self)
        self._tokenizer = copy.deepcopy(tokenizer) if hasattr(tokenizer, "get_vocab") else tokenizer
        first_ids = range(min(embedding.num_embeddings, _TRIAL_ID_LIMIT))
        self._trial_ids = [token for token in first_ids if token != special["pad"]]
        self._argument_roles = infer_argument_roles(network)

        empty_length = len(self.tokenize("").ids)
        tokenizer_pads = empty_length > _MOST_SPECIAL_TOKENS
        self._choose_convention(
            [empty_length, _TRIAL_LENGTH] if tokenizer_pads else [_TRIAL_LENGTH, _SHORT_TRIAL_LENGTH]
        )
        self.outputs = Outputs(options.outputs or self._infer_output_kind())
        # A convolution needs as many tokens as its kernel is wide.
        lengths = range(1, self._trial_length + 1)
        self.min_length = next(length for length in lengths if self._try_length(length) is not None)
        self._restrict_batching(tokenizer_pads)

    def _choose_convention(self, trial_lengths: list[int]) -> None:
        """Keep the first trial length and way of calling that work."""
        mask_names = [name for name, role in self._argument_roles.items() if role == "mask"]
        # The name is only a hint, so the opposite meaning is tried too.
        named_padding = any("pad" in name for name in mask_names)
        mask_meanings = (named_padding, not named_padding)
        lengths_devices = dict.fromkeys(["cpu", self.device])
        conventions = map(_Convention._make, product(get_args(_Layout), mask_meanings, lengths_devices))
        failures = []
        for length, convention in product(trial_lengths, conventions):
            self._trial_length = length
            self._convention = convention
            try:
                self._check_convention()
            except Exception as error:
                failures.append(describe_error(error))
            else:
                return
        raise WhywordError(f"Cannot call the module {self.name} ({failures[0][:200]}). {WRAP_ADVICE}")

    @torch.no_grad()
    def _check_convention(self) -> None:
        """Raise unless the module gives one finite output per class, and reads its mask as it is meant."""
        batch = self.batch([self.trial_row()])
        logits = self.plain_forward(batch)
        longer_logits = self._try_length(self._trial_length + 1)
        grows_with_length = longer_logits is not None and longer_logits.shape != logits.shape
        if not logits.isfinite().all() or grows_with_length:
            raise WhywordError("it gives NaN, or outputs for each token")
        if "mask" in self._argument_roles.values() and self._trial_length > 2 and self._inverts_mask(batch):
            raise WhywordError("its mask means the opposite")

    def _inverts_mask(self, batch: Batch) -> bool:
        """Whether tokens count only while they are masked out. A module that ignores its mask does not invert it."""
        first_half = torch.arange(self._trial_length, device=self.device) < self._trial_length // 2
        changed_ids = batch.ids.where(first_half, batch.ids.roll(1, 1))

        def second_half_counts(present: Tensor) -> bool:
            original = self.plain_forward(batch._replace(present=present[None]))
            changed = self.plain_forward(batch._replace(ids=changed_ids, present=present[None]))
            return not original.allclose(changed)

        return second_half_counts(present=first_half) and not second_half_counts(present=~first_half)

    def _infer_output_kind(self) -> OutputKind:
        batch = self.batch([self.trial_row()])
        # Blending with shares of 1 changes no value, but makes autograd record the module's last step.
        shares = torch.ones(batch.ids.shape, device=self.device, requires_grad=True)
        with torch.enable_grad(), blend_embeddings(self.word_layers, batch.ids, shares, None):
            return infer_output_kind(self.network, self.plain_forward(batch))

    def _restrict_batching(self, tokenizer_pads: bool) -> None:
        rows = [self.trial_row()]
        if tokenizer_pads:
            # Such a tokenizer gives batches whose rows differ in their true length.
            half_padded = self.trial_row()
            half_padded[0, self._trial_length // 2 :] = self.special.get("pad", half_padded[0, 0])
            rows.insert(0, half_padded)
        restrict_batching(self, rows)
        if self._convention.layout == "flat":
            self.batch_size = 1

    def _try_length(self, length: int) -> Tensor | None:
        """The logits for a row of so many tokens, or None if the module fails on it."""
        row = self._make_row(length)
        with suppress(Exception), torch.no_grad():
            return self.plain_forward(self.batch([row]))
        return None

    def _make_row(self, length: int) -> Row:
        """A row made of ids and not of a text, since the tokenizer may know none of a trial text's words."""
        ids = np.resize(self._trial_ids[::-1], length)
        return np.stack([ids, np.zeros(length, np.int64)])

    def trial_row(self) -> Row:
        return self._make_row(self._trial_length)

    def tokenize(self, text: Text) -> Tokens:
        if not isinstance(text, str):
            raise WhywordError("A torch module reads single texts, but got a pair. Wrap it in a function.")
        return tokenize_with_offsets(text, self._tokenizer)

    def logits(self, batch: Batch) -> Tensor:
        if "pad" in self.special or batch.present.all():
            return self.forward(batch)
        # A short row is filled with the id 0, which is a word here, so its embedding is zeroed.
        with blend_embeddings(self.word_layers, batch.ids, batch.present.float(), None):
            return self.forward(batch)

    def plain_forward(self, batch: Batch) -> Tensor:
        ids = batch.ids.masked_fill(batch.holes, self.special.get("pad", 0))
        returned = self.network(self._convention.lay_out(ids), **self._keyword_arguments(batch))
        logits = extract_logits(returned)
        # A module may squeeze away the axis of a single row, or keep an LSTM's leading axis of size 1.
        return logits.reshape(1, -1) if len(batch.ids) == 1 else logits.squeeze(0)

    def _keyword_arguments(self, batch: Batch) -> dict[str, Tensor | None]:
        """What the module's forward takes after the ids. A hidden state or labels are None."""
        is_token = batch.present
        if "pad" in self.special and not getattr(self._tokenizer, "is_fast", False):
            # These tokenizers may pad by themselves.
            is_token = is_token & (batch.ids != self.special["pad"])
        attended = is_token & ~batch.holes
        # A mean over no token is NaN, so an empty row is read as one pad token.
        attended[:, 0] |= ~attended.any(dim=1)
        convention = self._convention
        by_role = {
            "types": convention.lay_out(batch.types),
            "lengths": is_token.sum(dim=1).clamp(min=1).to(convention.lengths_device),
            # torch's padding masks are boolean, and have the batch first in any layout.
            "mask": ~attended if convention.mask_marks_padding else convention.lay_out(attended).long(),
        }
        return {name: by_role.get(role) for name, role in self._argument_roles.items()}

    def vocabulary(self) -> list[str]:
        if not hasattr(self._tokenizer, "get_vocab"):
            return []
        return sorted(word for word in self._tokenizer.get_vocab() if word.isalpha())


def _special_token_ids(tokenizer: Any, embedding: Any) -> dict[str, int | None]:
    """The ids of the mask, unknown and pad tokens, with None for those that are missing."""
    special = {token: getattr(tokenizer, f"{token}_token_id", None) for token in ("mask", "unk", "pad")}
    # Only a tokenizer of the tokenizers package has this setting.
    if padding := getattr(tokenizer, "padding", None):
        special["pad"] = padding["pad_id"]
    elif embedding.padding_idx is not None:
        special["pad"] = embedding.padding_idx
    return special
