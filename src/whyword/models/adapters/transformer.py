"""Hugging Face sequence classifiers."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whyword.errors import WhywordError, warn
from whyword.models.contract import digest
from whyword.models.options import Options
from whyword.models.outputs import Outputs
from whyword.models.reading import Row, Tokens
from whyword.models.tokens.borrowing import borrow, replacing
from whyword.models.tokens.model import Batch, TokenModel
from whyword.text.cleaning import clean, clean_words, encodable
from whyword.text.units import Span, Text, from_segments, segments

_BATCH_TOKENS = {"cpu": 2048, "cuda": 65536}
# A tokenizer without a limit reports 1e30.
_NO_LIMIT = 10**9


class TransformerModel(TokenModel):
    def __init__(self, network: Any, tokenizer: Any, options: Options, length: int | None, cleans: bool) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise WhywordError(
                f"The tokenizer {type(tokenizer).__name__} does not say where its tokens stand in the text. "
                "Pass a fast tokenizer, or wrap the model in a function."
            )
        own = borrow(network, options.device)
        config = own.config
        kind = Outputs(options.outputs or _declared_outputs(config))
        name = config.name_or_path or type(network).__name__
        special = {name: getattr(tokenizer, f"{name}_token_id") for name in ("mask", "unk", "pad")}
        super().__init__(own, own.get_input_embeddings(), name, kind, _declared_classes(config, kind), special, options)
        self.batch_tokens = _BATCH_TOKENS.get(torch.device(self.device).type, _BATCH_TOKENS["cpu"])
        # Truncating changes a tokenizer's state.
        self.tokenizer = copy.deepcopy(tokenizer)
        self.limit = min(length or _NO_LIMIT, length_limit(own, tokenizer))
        self._cleans = cleans
        self._encoder_decoder = config.is_encoder_decoder
        self._takes_types = "token_type_ids" in tokenizer.model_input_names
        self._word_layers = [
            layer for layer in own.modules() if getattr(layer, "weight", None) is self.embedding.weight
        ]
        if getattr(config, "pad_token_id", None) is None:
            # Decoders refuse batches without a pad id. This one matches no token, and no row is padded.
            config.pad_token_id = -1
            self.mixes_lengths = False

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
        return self.tokenizer(
            *map(list, columns),
            truncation=True,
            max_length=self.limit,
            return_attention_mask=False,
            return_token_type_ids=False,
        ).encodings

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
        types = {"token_type_ids": batch.types} if self._takes_types else {}
        returned = self.network(input_ids=batch.ids, attention_mask=batch.attended.long(), return_dict=True, **types)
        logits: Tensor = returned.logits
        return logits

    def logits(self, batch: Batch, embedded: Tensor | None = None) -> Tensor:
        if embedded is None and batch.holes.any():
            embedded = self.embedding(batch.ids.masked_fill(batch.holes, self.special["pad"]))
        calls = 0

        def replace(ordinary: Tensor) -> Tensor:
            nonlocal calls
            calls += 1
            if embedded is None:
                return ordinary
            if self._encoder_decoder and calls == 2:
                # The decoder reads the same words, one place to the right.
                return torch.cat([ordinary[:, :1], embedded[:, :-1]], dim=1)
            # Some models pad their input further, to whole attention windows.
            return torch.cat([embedded, ordinary[:, embedded.shape[1] :]], dim=1)

        with replacing(self._word_layers, replace):
            return self.forward(batch)

    def fingerprint(self) -> str:
        # Which of PEFT's adapters are on shows in no weight.
        adapters = [
            (layer.active_adapters, layer.disable_adapters)
            for layer in self.network.modules()
            if hasattr(layer, "base_layer")
        ]
        return digest(super().fingerprint(), self.limit, self._cleans, adapters)

    def vocabulary(self) -> list[str]:
        ids = set(self.tokenizer.get_vocab().values()) - set(self.tokenizer.all_special_ids)
        pieces = self.tokenizer.batch_decode([[token] for token in sorted(ids)])
        words = list(dict.fromkeys(word for piece in pieces if (word := piece.strip()).isalpha()))
        # A whole word is one token after a space. Other pieces only continue words.
        spaced = self.tokenizer([f" {word}" for word in words], add_special_tokens=False).input_ids
        return [word for word, tokens in zip(words, spaced, strict=True) if len(tokens) == 1]


def _raw_places(text: str) -> list[int]:
    """For each character of the cleaned text, its position in the raw one. A space goes with the next word."""
    return [
        min(start + max(offset, 0), end - 1)
        for word, start, end in clean_words(text)
        for offset in range(-1, len(word))
    ][1:]


def length_limit(network: Any, tokenizer: Any) -> int:
    return int(min(tokenizer.model_max_length, _positions(network)))


def _positions(network: Any) -> int:
    """How many tokens the position table holds. RoBERTa's starts after its pad id."""
    for name, layer in network.named_modules():
        if name.endswith("position_embeddings") and isinstance(layer, nn.Embedding) and layer.padding_idx:
            return layer.num_embeddings - layer.padding_idx - 1
    declared = getattr(network.config, "max_position_embeddings", None) or 0
    return declared if declared > 0 else _NO_LIMIT


def _declared_outputs(config: Any) -> str:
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
