"""A user's own torch module, with an embedding layer and a tokenizer."""

import copy
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import regex
import torch
from torch import Tensor, nn

from whyword.errors import WhywordError
from whyword.models.options import Options
from whyword.models.outputs import Outputs
from whyword.models.reading import Tokens
from whyword.models.tokens.borrowing import borrow, replacing
from whyword.models.tokens.model import Batch, TokenModel
from whyword.text.cleaning import encodable
from whyword.text.units import Span, Text, split_words

_RESHAPING = ("View", "Reshape", "Squeeze", "Unsqueeze", "Select", "Slice", "Alias", "Clone", "ToCopy")


class ModuleModel(TokenModel):
    """Calls `module(ids)` on rows of one length, since nothing says how the module treats padding."""

    mixes_lengths = False

    def __init__(self, module: nn.Module, tokenizer: Any, options: Options) -> None:
        own = borrow(module, options.device)
        tables = [layer for layer in own.modules() if isinstance(layer, nn.Embedding)]
        if not tables:
            raise WhywordError(
                f"The module {type(module).__name__} has no torch.nn.Embedding. Wrap it in a function instead."
            )
        words = own.get_input_embeddings() if hasattr(own, "get_input_embeddings") else tables[0]  # type: ignore[operator]
        special = {removal: getattr(tokenizer, f"{removal}_token_id", None) for removal in ("mask", "unk", "pad")}
        if padding := getattr(tokenizer, "padding", None):
            special["pad"] = padding["pad_id"]
        elif words.padding_idx is not None:
            special["pad"] = words.padding_idx
        super().__init__(
            own, words, type(module).__name__, Outputs(options.outputs or "logits"), None, special, options
        )
        self._tokenizer = copy.deepcopy(tokenizer) if hasattr(tokenizer, "get_vocab") else tokenizer
        self._takes_mask = "attention_mask" in inspect.signature(own.forward).parameters
        if options.outputs is None:
            self.outputs = Outputs(self._evident_outputs())

    def _evident_outputs(self) -> str:
        """Logits, unless the module ends in a softmax or a sigmoid. A second one would distort every score."""
        batch = self.batch(self.encode(["this is not a very good one at all"]))
        with torch.enable_grad():
            returned = self.logits(batch, self.embedding(batch.ids).requires_grad_())
        step = returned.grad_fn
        while step and step.name().startswith(_RESHAPING):
            step = step.next_functions[0][0]
        if step and step.name().startswith("Sigmoid"):
            return "probabilities" if returned.numel() == 1 else "multilabel"
        sums_to_one = returned.min() >= 0 and abs(returned.sum() - 1) < 1e-5
        return "probabilities" if sums_to_one and returned.numel() > 1 else "logits"

    def tokenize(self, text: Text) -> Tokens:
        if not isinstance(text, str):
            raise WhywordError("A torch module reads single texts, but got a pair. Wrap it in a function.")
        if getattr(self._tokenizer, "is_fast", False):
            return _from_encoding(text, self._tokenizer(encodable(text), truncation=True).encodings[0])
        if hasattr(self._tokenizer, "encode_batch"):
            return _from_encoding(text, self._tokenizer.encode(encodable(text)))
        return _from_function(text, self._tokenizer)

    def logits(self, batch: Batch, embedded: Tensor | None = None) -> Tensor:
        def replace(ordinary: Tensor) -> Tensor:
            if embedded is not None and embedded.shape != ordinary.shape:
                raise WhywordError("For gradients, the module must embed the ids just as it receives them.")
            if "pad" not in self.special and not batch.present.any():
                # An empty row holds the id 0, which is a word here.
                return torch.zeros_like(ordinary)
            return ordinary if embedded is None else embedded

        with replacing([self.embedding], replace):
            return self.forward(batch)

    def plain(self, batch: Batch) -> Tensor:
        ids = batch.ids.masked_fill(batch.holes, self.special.get("pad", 0))
        mask = {"attention_mask": self._attended(batch).long()} if self._takes_mask else {}
        returned = self.network(ids, **mask)
        logits: Tensor = getattr(returned, "logits", returned)
        return logits.reshape(1, -1) if len(ids) == 1 else logits

    def _attended(self, batch: Batch) -> Tensor:
        attended = batch.attended
        if "pad" in self.special and not getattr(self._tokenizer, "is_fast", False):
            # These tokenizers may pad by themselves.
            attended &= batch.ids != self.special["pad"]
        # A mean over no token is NaN, so nothing is read as one pad token.
        attended[:, 0] |= ~attended.any(dim=1)
        return attended

    def vocabulary(self) -> list[str]:
        known = self._tokenizer.get_vocab() if hasattr(self._tokenizer, "get_vocab") else ()
        return sorted(word for word in known if word.isalpha())


def _from_encoding(text: str, encoding: Any) -> Tokens:
    spans = [
        None if segment is None else Span(*offsets)
        for segment, offsets in zip(encoding.sequence_ids, encoding.offsets, strict=True)
    ]
    reached = max((span.end for span in spans if span), default=0)
    return Tokens(encoding.ids, encoding.type_ids, spans, [Span(reached, len(text))] * bool(encoding.overflowing))


def _from_function(text: str, tokenizer: Callable[[str], Sequence[int]]) -> Tokens:
    """Find where the ids stand by tokenizing word by word. What the empty text gives is special or padding."""
    frame = {int(token) for token in tokenizer("")}
    ids = [int(token) for token in tokenizer(text)]
    body = [token for token in ids if token not in frame]
    placings = [
        [
            (int(token), Span(start, end))
            for start, end in words
            for token in tokenizer(text[start:end])
            if int(token) not in frame
        ]
        for words in (split_words(text), [match.span() for match in regex.finditer(r"\S+", text)])
    ]
    # The shorter one first: the longer can match by chance, and would show a cut where there is none.
    for placed in sorted(placings, key=len):
        if [token for token, _ in placed[: len(body)]] == body:
            places = (span for _, span in placed)
            spans = [None if token in frame else next(places) for token in ids]
            return Tokens(ids, [0] * len(ids), spans, [Span(span.start, len(text)) for span in places][:1])
    raise WhywordError(
        "The tokenizer gives other ids for a text than for its words one by one, so its tokens cannot be "
        "placed. Pass a tokenizer from the tokenizers package, or wrap the model in a function."
    )
