"""Hugging Face sequence classifiers."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from whyword.arrays import Floats
from whyword.errors import WhywordError, blame, warn
from whyword.models.adapters.length_limit import NO_LIMIT, cut_off_span
from whyword.models.contract import digest
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.models.parsing import Row, Tokens
from whyword.models.tokens.borrowing import borrow, copy_sharing_weights, describe_layers, exact_float32
from whyword.models.tokens.calling import OUTPUTS_BY_PROBLEM_TYPE, accepted_arguments, extract_logits
from whyword.models.tokens.embeddings import blend_embeddings
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.model import Batch, TokenModel
from whyword.options import OutputKind
from whyword.text.cleaning import clean, clean_words, replace_surrogates
from whyword.text.units import Span, Text, from_segments, segments

# The most tokens in a batch. A GPU that runs out of memory gets fewer.
_CPU_BATCH_TOKENS = 2048
_GPU_BATCH_TOKENS = 65536


class Preprocessing(NamedTuple):
    """What the source does to a text beyond its tokenizer's defaults."""

    max_length: int | None = None
    # Whether the papers' cleaning comes first, as for a model from `whyword train`.
    cleans_text: bool = False
    tokenizer_options: Mapping[str, Any] = {}


class TransformerModel(TokenModel):
    """A sequence classifier with a fast tokenizer, whose offsets tie each token to the text."""

    internals: TokenInternals

    def __init__(self, source: Any, tokenizer: Any, options: LoadOptions, preprocessing: Preprocessing) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise WhywordError(
                f"The tokenizer {type(tokenizer).__name__} does not say where its tokens stand in the text. "
                "Pass a fast tokenizer, or wrap the model in a function."
            )
        network = borrow(source, options.device)
        config = network.config
        word_layers = _find_word_embeddings(network)
        outputs = Outputs(options.outputs or declared_output_kind(config))
        name = config.name_or_path or type(source).__name__
        special = {token: getattr(tokenizer, f"{token}_token_id") for token in ("mask", "unk", "pad")}
        super().__init__(network, word_layers, name, outputs, declared_classes(config, outputs), special, options)
        self.internals = TokenInternals(self)
        self.batch_tokens = _GPU_BATCH_TOKENS if torch.device(self.device).type == "cuda" else _CPU_BATCH_TOKENS
        # LongRoPE, as in Phi-3, scales positions by a batch's longest row. Only it has this setting.
        self.mixes_lengths = "long_factor" not in str(config.to_dict())

        # A copy, since truncating changes a tokenizer's state.
        self.tokenizer = copy.deepcopy(tokenizer)
        self.limit = min(preprocessing.max_length or NO_LIMIT, length_limit(network, tokenizer))
        self._preprocessing = preprocessing
        self._tokenizer_options = {"truncation": True, **preprocessing.tokenizer_options, "max_length": self.limit}
        wants_types = self._tokenizer_options.pop("return_token_type_ids", None)
        # As in transformers, None leaves the choice to the tokenizer.
        gives_types = "token_type_ids" in tokenizer.model_input_names
        self._uses_types = gives_types if wants_types is None else bool(wants_types)
        # The mask always, and the token types only where the source uses them.
        input_names = ("attention_mask", "token_type_ids")[: 1 + self._uses_types]
        self._input_names = list(accepted_arguments(network, dict.fromkeys(input_names)))

        if getattr(config, "pad_token_id", None) is None:
            # Decoders refuse batches without a pad id. This one matches no token, and no row is padded.
            config.pad_token_id = -1
            self.mixes_lengths = False

    def reference_predictor(self, source: Any) -> Callable[[Text], Floats]:
        """A function that gives the values of the user's network, called as transformers' manual shows."""

        def predict(text: Text) -> Floats:
            parts = segments(self._preprocess(text))
            inputs = self.tokenizer(*parts, truncation=True, max_length=self.limit, return_tensors="pt")
            device = next(source.parameters()).device
            with torch.no_grad(), exact_float32(str(device)):
                arguments = accepted_arguments(source, inputs.to(device))
                logits = extract_logits(copy_sharing_weights(source)(**arguments))
            raw = self.outputs.checked(logits.cpu().double().numpy(), 1)
            return np.asarray(self.outputs.values(raw)[0])

        return predict

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        return [np.array([encoding.ids, encoding.type_ids], np.int64) for encoding in self._run_tokenizer(texts)]

    def _run_tokenizer(self, texts: Sequence[Text]) -> Any:
        """Return an `Encoding` for each text or pair."""
        # The encodings hold all that is needed, so the tokenizer is spared building these lists.
        options = self._tokenizer_options | {"return_attention_mask": False, "return_token_type_ids": False}
        with self.lock, blame("The tokenizer"):
            return self.tokenizer(list(map(self._preprocess, texts)), **options).encodings if len(texts) else []

    def _preprocess(self, text: Text) -> Text:
        prepare = clean if self._preprocessing.cleans_text else replace_surrogates
        return from_segments([prepare(part) for part in segments(text)])

    def tokenize(self, text: Text) -> Tokens:
        (encoding,) = self._run_tokenizer([text])
        parts = segments(text)
        # For each character that the tokenizer got, its position in the user's text.
        positions = [
            _positions_before_cleaning(part) if self._preprocessing.cleans_text else range(len(part) + 1)
            for part in parts
        ]
        spans: list[Span | None] = []
        for segment, (start, end) in zip(encoding.sequence_ids, encoding.offsets, strict=True):
            is_in_text = segment is not None and start != end
            spans.append(
                Span(positions[segment][start], positions[segment][end - 1] + 1, segment) if is_in_text else None
            )
        unseen = []
        for segment, part in enumerate(parts if len(encoding) == self.limit else ()):
            all_ids = self.tokenizer(self._preprocess(part), add_special_tokens=False, verbose=False).input_ids
            if len(all_ids) > encoding.sequence_ids.count(segment):
                kept = [(span.start, span.end) for span in spans if span and span.segment == segment]
                unseen.append(cut_off_span(kept, len(part), segment, self.tokenizer.truncation_side))
        return Tokens(encoding.ids, encoding.type_ids, spans, unseen)

    def batch(self, rows: Sequence[Row]) -> Batch:
        # A decoder's tokenizer adds no special tokens, and a model cannot read an empty row.
        start_token = self.tokenizer.bos_token_id or self.tokenizer.eos_token_id or 0
        start_only = np.array([[start_token], [0]])
        batch = super().batch([row if row.size else start_only for row in rows])
        return batch if self._uses_types else batch._replace(types=torch.zeros_like(batch.types))

    def plain_forward(self, batch: Batch) -> Tensor:
        if self.changes_itself is False:
            return self._call(self.network, batch)
        # BigBird changes its kind of attention for good on seeing a short text. Such a network is used only once.
        disposable = copy_sharing_weights(self.network)
        logits = self._call(disposable, batch)
        if self.changes_itself is None:
            self.changes_itself = describe_layers(disposable) != describe_layers(self.network)
            if self.changes_itself:
                self.mixes_lengths = False
        return logits

    def _call(self, network: Any, batch: Batch, **extra_inputs: Tensor) -> Tensor:
        available = {"attention_mask": batch.attended.long(), "token_type_ids": batch.types}
        inputs = {name: available[name] for name in self._input_names}
        logits = extract_logits(network(input_ids=batch.ids, **inputs, **extra_inputs))
        if logits.ndim > 2:
            raise WhywordError(
                f"{self.name} gives outputs for each token, as a tagger or a language model does, so it is not a "
                "sequence classifier."
            )
        return logits

    def attention_off(self, batch: Batch) -> Tensor:
        if not getattr(self.network.config, "is_encoder_decoder", False):
            return self.plain_forward(batch)
        # The decoder reads the same tokens, one position to the right.
        decoder_mask = batch.attended.roll(1, 1).long()
        return self._call(self.network, batch, decoder_attention_mask=decoder_mask)

    def logits(self, batch: Batch) -> Tensor:
        if not batch.holes.any():
            return self.forward(batch)
        # A hole keeps its id, so that positions stay, but gets the pad token's embedding.
        with blend_embeddings(self.word_layers, batch.ids, (~batch.holes).float(), self.special["pad"]):
            return self.forward(batch)

    def fingerprint(self) -> str:
        # Which of PEFT's adapters are on shows in no weight.
        adapters = [
            (layer.active_adapters, layer.disable_adapters)
            for layer in self.network.modules()
            if hasattr(layer, "base_layer")
        ]
        options = sorted(self._preprocessing.tokenizer_options.items())
        option_texts = [str((name, value)) for name, value in options if name != "truncation"]
        return digest(super().fingerprint(), self.limit, self._preprocessing.cleans_text, adapters, *option_texts)

    def vocabulary(self) -> list[str]:
        return list(single_token_words(self.tokenizer))


def single_token_words(tokenizer: Any) -> dict[str, int]:
    """The words that are one token after a space, with that token. Other pieces only continue words."""
    ids = set(tokenizer.get_vocab().values()) - set(tokenizer.all_special_ids)
    decoded = tokenizer.batch_decode([[token] for token in sorted(ids)])
    pieces = dict.fromkeys(piece.strip() for piece in decoded)
    words = [piece for piece in pieces if piece.isalpha()]
    ids_after_space = tokenizer([f" {word}" for word in words], add_special_tokens=False).input_ids
    return {word: tokens[0] for word, tokens in zip(words, ids_after_space, strict=True) if len(tokens) == 1}


def length_limit(network: Any, tokenizer: Any) -> int:
    """The most tokens that both the tokenizer and the network's positions allow."""
    # Prompt tuning puts virtual tokens before the text.
    peft_config = getattr(network, "active_peft_config", None)
    virtual_tokens = getattr(peft_config, "num_virtual_tokens", None) or 0
    return int(min(tokenizer.model_max_length, _count_positions(network) - virtual_tokens))


def _count_positions(network: Any) -> int:
    """How many tokens the position table holds. RoBERTa's starts after its pad id."""
    for name, layer in network.named_modules():
        if name.endswith("position_embeddings") and isinstance(layer, nn.Embedding) and layer.padding_idx is not None:
            return layer.num_embeddings - layer.padding_idx - 1
    declared = getattr(network.config, "max_position_embeddings", None) or 0
    return declared if declared > 0 else NO_LIMIT


def _positions_before_cleaning(text: str) -> list[int]:
    """For each character of the cleaned text, its position in the raw one. A space goes with the next word."""
    positions: list[int] = []
    for word, start, end in clean_words(text):
        if positions:
            # The space before this word.
            positions.append(start)
        # Lower-casing can make a word longer.
        positions.extend(min(start + offset, end - 1) for offset in range(len(word)))
    return positions


def _find_word_embeddings(network: Any) -> list[nn.Module]:
    """The layers that embed words. An encoder and a decoder may have one each."""
    input_embedding = network.get_input_embeddings()
    tables = [(path, layer) for path, layer in network.named_modules() if isinstance(layer, nn.Embedding)]
    layers: list[nn.Module] = [
        layer for path, layer in tables if layer.weight is input_embedding.weight or path.endswith("embed_tokens")
    ]
    return layers or [input_embedding]


def declared_output_kind(config: Any) -> OutputKind:
    """Say what a network's outputs are, as its config declares."""
    if config.problem_type is None and config.num_labels == 1:
        warn('This head has one output, which is read as a regression. For a sigmoid, say outputs="logits".')
        return "regression"
    return OUTPUTS_BY_PROBLEM_TYPE.get(config.problem_type, "logits")


def declared_classes(config: Any, outputs: Outputs) -> list[str]:
    names = [str(config.id2label[column]) for column in range(config.num_labels)]
    if len(names) != 1 or outputs.kind != "logits":
        return names
    # One sigmoid output stands for two classes. LABEL_0 is transformers' name for an unnamed one.
    if names == ["LABEL_0"]:
        return ["0", "1"]
    return [f"not {names[0]}", names[0]]
