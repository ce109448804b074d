"""A user's own torch module, with an embedding layer and a tokenizer."""

import copy
import re
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from whyword.errors import WhywordError, describe_error
from whyword.models import trial
from whyword.models.adapters.module_traits import outputs_of, roles_of, word_layer
from whyword.models.fast.tuning import settle_batches
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.models.parsing import Row, Tokens
from whyword.models.tokens.borrowing import borrow
from whyword.models.tokens.calling import logits_in
from whyword.models.tokens.embeddings import blending
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.model import Batch, TokenModel
from whyword.models.tokens.placing import placed
from whyword.text.units import Text

_TRIAL_LENGTH = 23


class _Manner(NamedTuple):
    """How the module wants its ids laid out, and what a true value in its mask means."""

    axes: str
    mask_hides: bool


class ModuleModel(TokenModel):
    """Calls the module on rows of one length, since nothing says how it treats padding."""

    mixes_lengths = False

    def __init__(self, module: nn.Module, tokenizer: Any, options: LoadOptions) -> None:
        own, name = borrow(module, options.device), type(module).__name__
        words = word_layer(own)
        special = {removal: getattr(tokenizer, f"{removal}_token_id", None) for removal in ("mask", "unk", "pad")}
        if padding := getattr(tokenizer, "padding", None):
            special["pad"] = padding["pad_id"]
        elif words.padding_idx is not None:
            special["pad"] = words.padding_idx
        super().__init__(own, [words], name, Outputs("logits"), None, special, options)
        self.internals = TokenInternals(self)
        self._tokenizer = copy.deepcopy(tokenizer) if hasattr(tokenizer, "get_vocab") else tokenizer
        self._ids = [token for token in range(min(words.num_embeddings, 200)) if token != special["pad"]]
        self._roles = roles_of(own)
        self._settle_manner()
        self.outputs = Outputs(options.outputs or self._evident_outputs())
        # A convolution cannot read fewer tokens than its kernel is wide.
        self.shortest = next(size for size in range(1, self._length + 1) if self._tried(self._row(size)) is not None)
        # A tokenizer that pads gives a batch whose rows differ in their true length.
        short = self._row(self._length)
        short[0, self._length // 2 :] = self.special.get("pad", short[0, 0])
        settle_batches(self, [short, self._row(self._length)] if self._pads else [self._row(self._length)])
        self.batch_size = 1 if self._manner.axes == "flat" else self.batch_size

    def _settle_manner(self) -> None:
        """Take the first way of calling that gives one finite output per class, and heeds its mask."""
        empty = len(self.tokenize("").ids)
        self._pads = empty > 2
        causes = []
        hides = any(re.search("pad", name) for name, role in self._roles.items() if role == "mask")
        manners = [_Manner(*both) for both in product(("rows first", "length first", "flat"), (hides, not hides))]
        for attempt in product([empty, _TRIAL_LENGTH] if self._pads else [_TRIAL_LENGTH, 5], manners):
            self._length, self._manner = attempt
            try:
                self._check_manner()
            except Exception as error:
                causes.append(describe_error(error))
            else:
                return
        raise WhywordError(f"Cannot call the module {self.name} ({causes[0][:200]}). {trial.WRAP_IT}")

    @torch.no_grad()
    def _check_manner(self) -> None:
        batch = self.batch([self._row(self._length)])
        logits = self.plain(batch)
        other = self._tried(self._row(self._length + 1))
        if not logits.isfinite().all() or (other is not None and other.shape != logits.shape):
            raise WhywordError("it gives NaN, or outputs for each token")
        if "mask" in self._roles.values() and self._length > 2:
            # Hidden tokens must not count, unless the module ignores its mask.
            half = torch.arange(self._length, device=self.device) < self._length // 2
            changed = batch.ids.where(half, batch.ids.roll(1, 1))
            counts = [
                not self.plain(batch._replace(present=seen)).allclose(
                    self.plain(batch._replace(ids=changed, present=seen))
                )
                for seen in (half[None], ~half[None])
            ]
            if counts == [True, False]:
                raise WhywordError("its mask means the opposite")

    def _tried(self, row: Row) -> Tensor | None:
        with suppress(Exception), torch.no_grad():
            return self.plain(self.batch([row]))
        return None

    def _row(self, length: int) -> Row:
        """Ids and no text, since the tokenizer may know none of a trial text's words."""
        return np.stack([np.resize(self._ids[::-1], length), np.zeros(length, np.int64)])

    def trial_row(self) -> Row:
        return self._row(self._length)

    def _evident_outputs(self) -> str:
        batch = self.batch([self.trial_row()])
        shares = torch.ones(batch.ids.shape, device=self.device, requires_grad=True)
        with torch.enable_grad(), blending(self.word_layers, batch.ids, shares, None):
            return outputs_of(self.network, self.plain(batch))

    def tokenize(self, text: Text) -> Tokens:
        if not isinstance(text, str):
            raise WhywordError("A torch module reads single texts, but got a pair. Wrap it in a function.")
        return placed(text, self._tokenizer)

    def logits(self, batch: Batch) -> Tensor:
        if "pad" in self.special or batch.present.all():
            return self.forward(batch)
        # A short row is filled with the id 0, which is a word here.
        with blending(self.word_layers, batch.ids, batch.present.float(), None):
            return self.forward(batch)

    def plain(self, batch: Batch) -> Tensor:
        real = batch.present
        if "pad" in self.special and not getattr(self._tokenizer, "is_fast", False):
            # These tokenizers may pad by themselves.
            real = real & (batch.ids != self.special["pad"])
        attended = real & ~batch.holes
        # A mean over no token is NaN, so nothing is read as one pad token.
        attended[:, 0] |= ~attended.any(dim=1)
        mask = attended ^ self._manner.mask_hides
        laid_out = {"rows first": Tensor.contiguous, "length first": Tensor.t, "flat": Tensor.flatten}[
            self._manner.axes
        ]
        offered = {
            "types": laid_out(batch.types),
            "lengths": real.sum(dim=1).clamp(min=1).cpu(),
            "mask": mask if self._manner.mask_hides else laid_out(mask).long(),
        }
        ids = laid_out(batch.ids.masked_fill(batch.holes, self.special.get("pad", 0)))
        logits = logits_in(self.network(ids, **{name: offered.get(role) for name, role in self._roles.items()}))
        return logits.reshape(1, -1) if len(batch.ids) == 1 else logits.squeeze(0)

    def vocabulary(self) -> list[str]:
        known = self._tokenizer.get_vocab() if hasattr(self._tokenizer, "get_vocab") else ()
        return sorted(word for word in known if word.isalpha())
