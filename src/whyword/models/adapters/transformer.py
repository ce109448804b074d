"""Hugging Face sequence classifiers."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from whyword.arrays import Floats
from whyword.errors import WhywordError, warn
from whyword.models import trial
from whyword.models.adapters.tokenizing import NO_LIMIT, FastTokenizer, special_token_ids
from whyword.models.contract import LoadOptions, Model, digest
from whyword.models.outputs import Outputs
from whyword.models.parsing import Row, Tokens
from whyword.models.tokens.borrowing import borrow, copy_sharing_weights
from whyword.models.tokens.internals import TokenInternals
from whyword.models.tokens.interventions import blend_embeddings
from whyword.models.tokens.model import OUTPUTS_BY_PROBLEM_TYPE, Batch, TokenModel, accepted_arguments, extract_logits
from whyword.text.units import Text

# How far whyword's values may lie from the source's. One in half precision rounds at every step, and whyword does not.
_TOLERANCE = 1e-4
_HALF_PRECISION_TOLERANCE = 0.1


class TransformerModel(TokenModel):
    """A sequence classifier with a fast tokenizer, whose offsets tie each token to the text."""

    internals: TokenInternals
    cpu_batch_tokens = 2**11
    gpu_batch_tokens = 2**16

    def __init__(self, source: Any, tokenizer: FastTokenizer, options: LoadOptions) -> None:
        network = borrow(source, options.device)
        config = network.config
        name = config.name_or_path or type(source).__name__
        super().__init__(network, name, options, *declared_outputs(config, options))
        self.tokenizer = tokenizer
        tokenizer.limit = min(tokenizer.limit, length_limit(network, tokenizer.backend))
        self.word_layers = _find_word_embeddings(network)
        self.special = special_token_ids(tokenizer.backend)
        self._has_decoder = getattr(config, "is_encoder_decoder", False)
        self.internals = TokenInternals(self, shows_attention=not self._has_decoder)
        # As in transformers, None leaves the choice to the tokenizer.
        wants_types = tokenizer.options.get("return_token_type_ids")
        gives_types = "token_type_ids" in tokenizer.backend.model_input_names
        self._uses_types = gives_types if wants_types is None else bool(wants_types)
        input_names = ["attention_mask", "token_type_ids"] if self._uses_types else ["attention_mask"]
        self._input_names = list(accepted_arguments(network, dict.fromkeys(input_names)))

        # LongRoPE, as in Phi-3, scales positions by a batch's longest row. Only it has this setting.
        self.mixes_lengths = "long_factor" not in str(config.to_dict())
        if getattr(config, "pad_token_id", None) is None:
            # Decoders refuse batches without a pad id. This one matches no token, and no row is padded.
            config.pad_token_id = -1
            self.mixes_lengths = False

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        return [np.array([encoding.ids, encoding.type_ids], np.int64) for encoding in self.tokenizer.encode(texts)]

    def tokenize(self, text: Text) -> Tokens:
        return self.tokenizer.tokenize(text)

    def batch(self, rows: Sequence[Row]) -> Batch:
        # A decoder's tokenizer adds no special tokens, and a model cannot read an empty row.
        start_token = self.tokenizer.backend.bos_token_id or self.tokenizer.backend.eos_token_id or 0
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
            self.changes_itself = _describe_layers(disposable.modules()) != _describe_layers(self.network.modules())
            self.mixes_lengths &= not self.changes_itself
        return logits

    def _call(self, network: Any, batch: Batch, **extra_inputs: Tensor) -> Tensor:
        available = {"attention_mask": batch.attended.long(), "token_type_ids": batch.types}
        inputs = {name: available[name] for name in self._input_names}
        logits = extract_logits(network(input_ids=batch.ids, **inputs, **extra_inputs))
        if logits.ndim > 2:
            raise WhywordError(f"{self.name} gives outputs for each token, so it is not a sequence classifier.")
        return logits

    def attention_off(self, batch: Batch) -> Tensor:
        if not self._has_decoder:
            return self.plain_forward(batch)
        # The decoder reads the same tokens, one position to the right.
        return self._call(self.network, batch, decoder_attention_mask=batch.attended.roll(1, 1).long())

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
        options = [str(option) for option in sorted(self.tokenizer.options.items()) if option[0] != "truncation"]
        return digest(super().fingerprint(), self.tokenizer.limit, self.tokenizer.cleans_text, adapters, *options)

    def vocabulary(self) -> list[str]:
        return list(single_token_words(self.tokenizer.backend))


def check_against_source(model: Model, predict: Any, name: str, network: Any = None) -> dict[Text, Floats]:
    """Refuse a model whose values differ from those of `predict`, which takes one text and may call a `network`.

    Returns the model's raw outputs for each trial text, so that fast paths can be checked against them.
    """
    is_half = network is not None and any(weight.itemsize == 2 for weight in network.parameters())
    tolerance = _HALF_PRECISION_TOLERANCE if is_half else _TOLERANCE
    raw_outputs: dict[Text, Floats] = {}
    for text in trial.TEXTS:
        # The source may not cut a text that is too long.
        if (parsed := model.read(text, "words")).unseen and parsed.units:
            text = text[parsed.units[0][0].start : parsed.units[-1][0].end]
        raw = model.run(model.encode([text]))
        raw_outputs[text] = raw[0]
        expected = np.ravel(predict(text))
        actual = model.outputs.values(raw)[0]
        if expected.shape != actual.shape or not np.allclose(actual, expected, rtol=tolerance, atol=tolerance):
            raise WhywordError(
                f"whyword would explain another model than yours. On {str(text)[:30]!r}, {name} gives "
                f"{expected.round(4)[:6]}, and whyword's way of calling it {actual.round(4)[:6]}. {trial.WRAP_ADVICE}"
            )
    return raw_outputs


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
    positions = declared_positions(network.config)
    for name, layer in network.named_modules():
        # RoBERTa's table of positions starts after its pad id.
        if name.endswith("position_embeddings") and isinstance(layer, nn.Embedding) and layer.padding_idx is not None:
            positions = layer.num_embeddings - layer.padding_idx - 1
            break
    # Prompt tuning puts virtual tokens before the text.
    virtual_tokens = getattr(getattr(network, "active_peft_config", None), "num_virtual_tokens", None) or 0
    return int(min(tokenizer.model_max_length, positions - virtual_tokens))


def declared_positions(config: Any) -> int:
    declared = getattr(config, "max_position_embeddings", None) or 0
    return declared if declared > 0 else NO_LIMIT


def _find_word_embeddings(network: Any) -> Sequence[nn.Module]:
    """The layers that embed words. An encoder and a decoder may have one each."""
    embedding = network.get_input_embeddings()
    tables = [(path, layer) for path, layer in network.named_modules() if isinstance(layer, nn.Embedding)]
    layers = [layer for path, layer in tables if layer.weight is embedding.weight or path.endswith("embed_tokens")]
    return layers or [embedding]


def declared_outputs(config: Any, options: LoadOptions) -> tuple[str, list[str]]:
    """The kind of a network's outputs, which its config declares unless the user does, and their names."""
    kind: str = options.outputs or OUTPUTS_BY_PROBLEM_TYPE.get(config.problem_type, "logits")
    names = [str(config.id2label[column]) for column in range(config.num_labels)]
    if len(names) == 1 and not options.outputs and not config.problem_type:
        warn('This head has one output, which is read as a regression. For a sigmoid, say outputs="logits".')
        return "regression", names
    if len(names) == 1 and Outputs(kind).classes_compete:
        # One sigmoid output stands for two classes. LABEL_0 is transformers' name for an unnamed one.
        return kind, ["0", "1"] if names == ["LABEL_0"] else [f"not {names[0]}", names[0]]
    return kind, names


def _describe_layers(layers: Iterable[nn.Module]) -> list[Any]:
    """Each layer's type and string settings, to see whether running the network changes it."""
    return [(type(layer), [value for value in vars(layer).values() if isinstance(value, str)]) for layer in layers]
