"""Hugging Face sequence classifiers."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from whyword.arrays import Floats
from whyword.errors import WhywordError, blame, warn
from whyword.models.contract import digest
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.models.parsing import Row, Tokens
from whyword.models.tokens.borrowing import borrow, copy_of, exact_float32, shape_of
from whyword.models.tokens.calling import accepted, logits_in
from whyword.models.tokens.embeddings import blending
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.model import Batch, TokenModel
from whyword.text.cleaning import clean, clean_words, encodable
from whyword.text.units import Span, Text, from_segments, segments

_BATCH_TOKENS = {"cpu": 2048, "cuda": 65536}
# A tokenizer without a limit reports 1e30.
_NO_LIMIT = 10**9


class Reader(NamedTuple):
    """How the source tokenizes: its own length limit, the papers' cleaning, and options for the tokenizer."""

    length: int | None = None
    cleans: bool = False
    options: Mapping[str, Any] = {}


class TransformerModel(TokenModel):
    internals: TokenInternals

    def __init__(self, network: Any, tokenizer: Any, options: LoadOptions, reader: Reader) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise WhywordError(
                f"The tokenizer {type(tokenizer).__name__} does not say where its tokens stand in the text. "
                "Pass a fast tokenizer, or wrap the model in a function."
            )
        own = borrow(network, options.device)
        config, words = own.config, own.get_input_embeddings()
        kind = Outputs(options.outputs or declared_outputs(config))
        name = config.name_or_path or type(network).__name__
        special = {name: getattr(tokenizer, f"{name}_token_id") for name in ("mask", "unk", "pad")}
        # An encoder and a decoder may each have a table of their own.
        layers = [
            layer
            for path, layer in own.named_modules()
            if isinstance(layer, nn.Embedding) and (layer.weight is words.weight or path.endswith("embed_tokens"))
        ]
        super().__init__(own, layers or [words], name, kind, _declared_classes(config, kind), special, options)
        self.internals = TokenInternals(self)
        self.batch_tokens = _BATCH_TOKENS.get(torch.device(self.device).type, _BATCH_TOKENS["cpu"])
        # Truncating changes a tokenizer's state.
        self.tokenizer = copy.deepcopy(tokenizer)
        self.limit = min(reader.length or _NO_LIMIT, length_limit(own, tokenizer))
        self._cleans = reader.cleans
        self._unusual = [str(option) for option in sorted(reader.options.items()) if option[0] != "truncation"]
        self._tokenizing = {"truncation": True, **reader.options, "max_length": self.limit}
        self._takes_types = self._tokenizing.pop(
            "return_token_type_ids", "token_type_ids" in tokenizer.model_input_names
        )
        self._arguments = list(
            accepted(own, dict.fromkeys(("attention_mask", "token_type_ids")[: 1 + self._takes_types]))
        )
        if getattr(config, "pad_token_id", None) is None:
            # Decoders refuse batches without a pad id. This one matches no token, and no row is padded.
            config.pad_token_id = -1
            self.mixes_lengths = False

    def own_way(self, network: Any) -> Callable[[Text], Floats]:
        """What the user's network says when it is called as transformers' manual shows."""

        def predict(text: Text) -> Floats:
            inputs = self.tokenizer(
                *segments(self._cleaned(text)), truncation=True, max_length=self.limit, return_tensors="pt"
            )
            device = next(network.parameters()).device
            with torch.no_grad(), exact_float32(str(device)):
                logits = logits_in(copy_of(network)(**accepted(network, inputs.to(device))))
            return np.asarray(self.outputs.values(self.outputs.checked(logits.cpu().double().numpy(), 1))[0])

        return predict

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        rows: dict[int, Row] = {}
        for count in (1, 2):
            chosen = [index for index, text in enumerate(texts) if len(segments(text)) == count]
            if chosen:
                encodings = self._encodings([texts[index] for index in chosen])
                for index, encoding in zip(chosen, encodings, strict=True):
                    rows[index] = np.array([encoding.ids, encoding.type_ids], np.int64)
        return [rows[index] for index in range(len(texts))]

    def _encodings(self, texts: Sequence[Text]) -> Any:
        columns = zip(*(segments(self._cleaned(text)) for text in texts), strict=True)
        with self.turn, blame("The tokenizer"):
            unwanted = {"return_attention_mask": False, "return_token_type_ids": False}
            return self.tokenizer(*map(list, columns), **self._tokenizing | unwanted).encodings

    def _cleaned(self, text: Text) -> Text:
        return from_segments([clean(part) if self._cleans else encodable(part) for part in segments(text)])

    def tokenize(self, text: Text) -> Tokens:
        (encoding,) = self._encodings([text])
        places = [_raw_places(part) if self._cleans else range(len(part) + 1) for part in segments(text)]
        spans = [
            None
            if segment is None or start == end
            else Span(places[segment][start], places[segment][end - 1] + 1, segment)
            for segment, (start, end) in zip(encoding.sequence_ids, encoding.offsets, strict=True)
        ]
        unseen = []
        for segment, part in enumerate(segments(text) if len(encoding) == self.limit else ()):
            uncut = self.tokenizer(self._cleaned(part), add_special_tokens=False, verbose=False).input_ids
            if len(uncut) > encoding.sequence_ids.count(segment):
                seen = [span for span in spans if span and span.segment == segment]
                if seen and self.tokenizer.truncation_side == "left":
                    unseen.append(Span(0, seen[0].start, segment))
                else:
                    unseen.append(Span(seen[-1].end if seen else 0, len(part), segment))
        return Tokens(encoding.ids, encoding.type_ids, spans, unseen)

    def batch(self, rows: Sequence[Row]) -> Batch:
        # A decoder's tokenizer adds no special tokens, and a model cannot read an empty row.
        opening = np.array([[self.tokenizer.bos_token_id or self.tokenizer.eos_token_id or 0], [0]])
        batch = super().batch([row if row.size else opening for row in rows])
        return batch if self._takes_types else batch._replace(types=torch.zeros_like(batch.types))

    def plain(self, batch: Batch) -> Tensor:
        if self.changes_itself is False:
            return self._call(self.network, batch)
        # BigBird changes its kind of attention for good on seeing a short text. Such a network is used only once.
        once = copy_of(self.network)
        logits = self._call(once, batch)
        if self.changes_itself is None:
            self.changes_itself = shape_of(once) != shape_of(self.network)
            self.mixes_lengths &= not self.changes_itself
        return logits

    def _call(self, network: Any, batch: Batch, **more: Tensor) -> Tensor:
        offered = {"attention_mask": batch.attended.long(), "token_type_ids": batch.types}
        logits = logits_in(network(input_ids=batch.ids, **{name: offered[name] for name in self._arguments}, **more))
        if logits.ndim > 2:
            raise WhywordError(
                f"{self.name} gives outputs for each token, as a tagger or a language model does, so it is not a "
                "sequence classifier."
            )
        return logits

    def attention_off(self, batch: Batch) -> Tensor:
        if not getattr(self.network.config, "is_encoder_decoder", False):
            return self.plain(batch)
        return self._call(self.network, batch, decoder_attention_mask=batch.attended.roll(1, 1).long())

    def logits(self, batch: Batch) -> Tensor:
        if not batch.holes.any():
            return self.forward(batch)
        with blending(self.word_layers, batch.ids, (~batch.holes).float(), self.special["pad"]):
            return self.forward(batch)

    def fingerprint(self) -> str:
        # Which of PEFT's adapters are on shows in no weight.
        adapters = [
            (layer.active_adapters, layer.disable_adapters)
            for layer in self.network.modules()
            if hasattr(layer, "base_layer")
        ]
        return digest(super().fingerprint(), self.limit, self._cleans, adapters, *self._unusual)

    def vocabulary(self) -> list[str]:
        return list(whole_words(self.tokenizer))


def whole_words(tokenizer: Any) -> dict[str, int]:
    """The words that are one token after a space, with that token. Other pieces only continue words."""
    ids = set(tokenizer.get_vocab().values()) - set(tokenizer.all_special_ids)
    pieces = tokenizer.batch_decode([[token] for token in sorted(ids)])
    words = list(dict.fromkeys(word for piece in pieces if (word := piece.strip()).isalpha()))
    spaced = tokenizer([f" {word}" for word in words], add_special_tokens=False).input_ids
    return {word: tokens[0] for word, tokens in zip(words, spaced, strict=True) if len(tokens) == 1}


def _raw_places(text: str) -> list[int]:
    """For each character of the cleaned text, its position in the raw one. A space goes with the next word."""
    return [
        min(start + max(offset, 0), end - 1)
        for word, start, end in clean_words(text)
        for offset in range(-1, len(word))
    ][1:]


def length_limit(network: Any, tokenizer: Any) -> int:
    # Prompt tuning puts tokens of its own before the text.
    virtual = getattr(getattr(network, "active_peft_config", None), "num_virtual_tokens", None) or 0
    return int(min(tokenizer.model_max_length, _positions(network) - virtual))


def _positions(network: Any) -> int:
    """How many tokens the position table holds. RoBERTa's starts after its pad id."""
    for name, layer in network.named_modules():
        if name.endswith("position_embeddings") and isinstance(layer, nn.Embedding) and layer.padding_idx is not None:
            return layer.num_embeddings - layer.padding_idx - 1
    declared = getattr(network.config, "max_position_embeddings", None) or 0
    return declared if declared > 0 else _NO_LIMIT


def declared_outputs(config: Any) -> str:
    if config.problem_type is None and config.num_labels == 1:
        warn('This head has one output, which is read as a regression. For a sigmoid, say outputs="logits".')
        return "regression"
    return {"regression": "regression", "multi_label_classification": "multilabel_logits"}.get(
        config.problem_type, "logits"
    )


def _declared_classes(config: Any, outputs: Outputs) -> list[str]:
    names = [str(config.id2label[column]) for column in range(config.num_labels)]
    if len(names) == 1 and outputs.kind == "logits":
        return ["0", "1"] if names == ["LABEL_0"] else [f"not {names[0]}", names[0]]
    return names
