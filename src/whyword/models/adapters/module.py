"""A torch module that the user wrote, with an embedding layer and a tokenizer."""

import copy
import inspect
import re
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whyword.errors import WhywordError, describe_error
from whyword.models.adapters.tokenizing import special_token_ids, tokenize_with_offsets
from whyword.models.contract import LoadOptions
from whyword.models.fast.tuning import restrict_batching
from whyword.models.outputs import Outputs
from whyword.models.parsing import Row, Tokens
from whyword.models.tokens.borrowing import borrow
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.interventions import blend_embeddings
from whyword.models.tokens.model import OUTPUTS_BY_PROBLEM_TYPE, Batch, TokenModel, extract_logits
from whyword.models.trial import WRAP_ADVICE
from whyword.text.units import Text, check_single_texts

# The number of tokens in the row that a module is tried on, and then in that for one that cannot read so many.
_TRIAL_LENGTHS = [23, 5]
# Trial rows are made of the ids below this, which is more than a row needs.
_TRIAL_ID_LIMIT = 200
# A start and an end token. A tokenizer that gives more for the empty text pads to a fixed length.
_MOST_SPECIAL_TOKENS = 2
# What an argument of forward holds, by a pattern in its name. The first match counts.
_ROLE_PATTERNS = {"mask": "mask", "lengths": "len", "types": "type|seg", "none": "hid|state|^h[0x]?$|label|target"}
# The names of embedding layers for positions and segments.
_NOT_FOR_WORDS = re.compile(r"(^|[._])(pos(ition(al|s)?)?|type|seg(ment)?|wpe)($|[._]|emb|enc)")
# The steps of autograd that only move values about.
_RESHAPING_STEPS = ("View", "Reshape", "Squeeze", "Unsqueeze", "Select", "Slice", "Alias", "Clone", "ToCopy")
# Room for float32's rounding in the sum of a softmax.
_SOFTMAX_SUM_TOLERANCE = 1e-5
# The ways in which a module may take a tensor of shape (rows, length).
_LAYOUTS: dict[str, Any] = {"batch first": Tensor.contiguous, "length first": Tensor.t, "flat": Tensor.flatten}


class ModuleModel(TokenModel):
    """Learns by trial how to call the module. A batch has rows of one length, since nothing says how it pads."""

    mixes_lengths = False

    def __init__(self, module: nn.Module, tokenizer: Any, options: LoadOptions) -> None:
        network = borrow(module, options.device)
        super().__init__(network, type(module).__name__, options, "logits", ())
        embedding = _find_word_embedding(network)
        self.word_layers = [embedding]
        # Only a tokenizer of the tokenizers package has the setting `padding`.
        pad_id = (getattr(tokenizer, "padding", None) or {}).get("pad_id", embedding.padding_idx)
        self.special = special_token_ids(tokenizer) | ({} if pad_id is None else {"pad": pad_id})
        self.internals = TokenInternals(self)
        self._tokenizer = copy.deepcopy(tokenizer) if hasattr(tokenizer, "get_vocab") else tokenizer
        first_ids = range(min(embedding.num_embeddings, _TRIAL_ID_LIMIT))
        self._trial_ids = [token for token in first_ids if token != self.special.get("pad")]
        self._argument_roles = _infer_argument_roles(network)

        empty_length = len(self.tokenize("").ids)
        tokenizer_pads = empty_length > _MOST_SPECIAL_TOKENS
        self._choose_convention([empty_length, *_TRIAL_LENGTHS] if tokenizer_pads else _TRIAL_LENGTHS)
        self.outputs = Outputs(options.outputs or self._infer_output_kind())
        # A convolution needs as many tokens as its kernel is wide.
        lengths = range(1, self._trial_length + 1)
        self.min_length = next(length for length in lengths if self._try_length(length) is not None)
        self._restrict_batching(tokenizer_pads)

    def _choose_convention(self, trial_lengths: list[int]) -> None:
        """Keep the first trial length and way of calling that work."""
        # The name is only a hint, so the opposite meaning is tried too.
        named_padding = any("pad" in name for name, role in self._argument_roles.items() if role == "mask")
        # Packing a sequence wants the lengths on the CPU, and dividing by them wants them beside the weights.
        lengths_devices = dict.fromkeys(["cpu", self.device])
        failures = []
        for convention in product(trial_lengths, _LAYOUTS, (named_padding, not named_padding), lengths_devices):
            self._trial_length, self._layout, self._mask_marks_padding, self._lengths_device = convention
            try:
                return self._check_convention()
            except Exception as error:
                failures.append(describe_error(error))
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

    def _infer_output_kind(self) -> str:
        """Logits, unless the module ends in a softmax or a sigmoid. A second one would distort every score."""
        batch = self.batch([self.trial_row()])
        # Blending with shares of 1 changes no value, but makes autograd record the module's last step.
        shares = torch.ones(batch.ids.shape, device=self.device, requires_grad=True)
        with torch.enable_grad(), blend_embeddings(self.word_layers, batch.ids, shares, None):
            output = self.plain_forward(batch)
        columns = output.numel()
        last_step = output.grad_fn
        while last_step and last_step.name().startswith(_RESHAPING_STEPS):
            last_step = last_step.next_functions[0][0]
        if last_step and last_step.name().startswith("Sigmoid"):
            return "probabilities" if columns == 1 else "multilabel"
        if columns > 1 and output.min() >= 0 and abs(output.sum() - 1) < _SOFTMAX_SUM_TOLERANCE:
            return "probabilities"
        # A wrapper around a Hugging Face classifier passes on what that one's config declares.
        configs = [getattr(layer, "config", None) for layer in self.network.modules()]
        heads = [config for config in configs if getattr(config, "num_labels", 0) == columns]
        problem_types = {getattr(config, "problem_type", None) for config in heads}
        return next((kind for problem, kind in OUTPUTS_BY_PROBLEM_TYPE.items() if problem in problem_types), "logits")

    def _restrict_batching(self, tokenizer_pads: bool) -> None:
        rows = [self.trial_row()]
        if tokenizer_pads:
            # Such a tokenizer gives batches whose rows differ in their true length.
            half_padded = self.trial_row()
            half_padded[0, self._trial_length // 2 :] = self.special.get("pad", half_padded[0, 0])
            rows.insert(0, half_padded)
        restrict_batching(self, rows)
        if self._layout == "flat":
            self.batch_size = 1

    def _try_length(self, length: int) -> Tensor | None:
        """The logits for a row of so many tokens, or None if the module fails on it."""
        with suppress(Exception), torch.no_grad():
            return self.plain_forward(self.batch([self.trial_row(length)]))
        return None

    def trial_row(self, length: int | None = None) -> Row:
        """A row made of ids and not of a text, since the tokenizer may know none of a trial text's words."""
        ids = np.resize(self._trial_ids[::-1], length or self._trial_length)
        return np.stack([ids, np.zeros_like(ids)])

    def tokenize(self, text: Text) -> Tokens:
        check_single_texts("A torch module", [text])
        return tokenize_with_offsets(str(text), self._tokenizer)

    def logits(self, batch: Batch) -> Tensor:
        if "pad" in self.special or batch.present.all():
            return self.forward(batch)
        # A short row is filled with the id 0, which is a word here, so its embedding is zeroed.
        with blend_embeddings(self.word_layers, batch.ids, batch.present.float(), None):
            return self.forward(batch)

    def plain_forward(self, batch: Batch) -> Tensor:
        ids = batch.ids.masked_fill(batch.holes, self.special.get("pad", 0))
        returned = self.network(_LAYOUTS[self._layout](ids), **self._keyword_arguments(batch))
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
        lay_out = _LAYOUTS[self._layout]
        by_role = {
            "types": lay_out(batch.types),
            "lengths": is_token.sum(dim=1).clamp(min=1).to(self._lengths_device),
            # torch's padding masks are boolean, and have the batch first in any layout.
            "mask": ~attended if self._mask_marks_padding else lay_out(attended).long(),
        }
        return {name: by_role.get(role) for name, role in self._argument_roles.items()}

    def vocabulary(self) -> list[str]:
        return sorted(filter(str.isalpha, self._tokenizer.get_vocab())) if hasattr(self._tokenizer, "get_vocab") else []


def _find_word_embedding(module: Any) -> Any:
    """The layer that the module names, or else its first embedding that is not for positions or segments."""
    embeddings = {path: layer for path, layer in module.named_modules() if isinstance(layer, nn.Embedding)}
    if not embeddings:
        raise WhywordError(f"The module {type(module).__name__} has no torch.nn.Embedding. {WRAP_ADVICE}")
    if hasattr(module, "get_input_embeddings"):
        return module.get_input_embeddings()
    return embeddings[min(embeddings, key=lambda path: bool(_NOT_FOR_WORDS.search(path)))]


def _infer_argument_roles(module: nn.Module) -> dict[str, str]:
    """By name, the role of each argument to pass after the ids: every required one, and `attention_mask`."""
    roles = {}
    for name, parameter in list(inspect.signature(module.forward).parameters.items())[1:]:
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if name == "attention_mask" or (parameter.default is parameter.empty and not is_variadic):
            fitting = [role for role, pattern in _ROLE_PATTERNS.items() if re.search(pattern, name.lower())]
            if not fitting:
                raise WhywordError(f"Cannot tell what forward's {name!r} holds. Give it a default. Or: {WRAP_ADVICE}")
            roles[name] = fitting[0]
    return roles
