"""Finding where a tokenizer's tokens stand in the user's text, and what it cuts off."""

import copy
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import regex

from whyword.errors import WhywordError, blame
from whyword.models.parsing import Tokens
from whyword.text.units import Span, Text, clean, clean_words, from_segments, replace_surrogates, segments, split_words

# Stands for no limit. A tokenizer without one reports 1e30.
NO_LIMIT = 10**9


class FastTokenizer:
    """A fast tokenizer of transformers that cuts at `limit` tokens, and is called with the keyword `options`.

    `cleans` applies the papers' cleaning first. `prompt` stands before each text, and belongs to no word of it.
    """

    def __init__(
        self, tokenizer: Any, limit: int | None, options: Mapping[str, Any] = {}, cleans: bool = False, prompt: str = ""
    ) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise WhywordError(
                f"The tokenizer {type(tokenizer).__name__} does not say where its tokens stand in the text. "
                "Pass a fast tokenizer, or wrap the model in a function."
            )
        # Truncating changes a tokenizer's state. So this is a copy, and threads take turns.
        self.backend = copy.deepcopy(tokenizer)
        self._lock = threading.RLock()
        self.limit = int(min(limit or tokenizer.model_max_length, NO_LIMIT))
        self.options = options
        self.cleans_text = cleans
        self._prompt = prompt

    def prepare(self, text: Text) -> tuple[str, ...]:
        """The one or two strings that the tokenizer gets."""
        first, *rest = map(clean if self.cleans_text else replace_surrogates, segments(text))
        return (self._prompt + first, *rest)

    def encode(self, texts: Sequence[Text]) -> Any:
        """Return an `Encoding` for each text or pair."""
        # The encodings hold all that is needed, so the tokenizer is spared building these lists.
        unused = {"return_attention_mask": False, "return_token_type_ids": False}
        options = {"truncation": True, **self.options, "max_length": self.limit, **unused}
        prepared = [from_segments(self.prepare(text)) for text in texts]
        with self._lock, blame("The tokenizer"):
            return self.backend(prepared, **options).encodings if prepared else []

    def tokenize(self, text: Text) -> Tokens:
        (encoding,) = self.encode([text])
        parts = segments(text)
        positions = [self._positions(part, segment) for segment, part in enumerate(parts)]
        spans = [
            None
            if segment is None or start == end or positions[segment][end - 1] < 0
            else Span(max(positions[segment][start], 0), positions[segment][end - 1] + 1, segment)
            for segment, (start, end) in zip(encoding.sequence_ids, encoding.offsets, strict=True)
        ]
        unseen = []
        for segment, prepared in enumerate(self.prepare(text) if len(encoding) == self.limit else ()):
            with self._lock:
                all_ids = self.backend(prepared, add_special_tokens=False, verbose=False).input_ids
            if len(all_ids) > encoding.sequence_ids.count(segment):
                kept = [span for span in spans if span and span.segment == segment]
                if kept and self.backend.truncation_side == "left":
                    unseen.append(Span(0, kept[0].start, segment))
                else:
                    unseen.append(Span(kept[-1].end if kept else 0, len(parts[segment]), segment))
        return Tokens(encoding.ids, encoding.type_ids, spans, [span for span in unseen if span.start < span.end])

    def _positions(self, text: str, segment: int) -> Sequence[int]:
        """For each character that the tokenizer gets, its position in the user's text. The prompt's are negative."""
        if not self.cleans_text:
            return range(0 if segment else -len(self._prompt), len(text) + 1)
        positions: list[int] = []
        for word, start, end in clean_words(text):
            # The space before a word goes with it. Lower-casing can make a word longer.
            positions += [start, *(min(start + offset, end - 1) for offset in range(len(word)))]
        return positions[1:]


def tokenizer_of_encoder(encoder: Any) -> FastTokenizer | None:
    """The tokenizer of a SentenceTransformer or a CrossEncoder, if it is a fast one."""
    if not getattr(getattr(encoder, "tokenizer", None), "is_fast", False):
        return None
    # Before version 5, a CrossEncoder had only `max_length`.
    limit = getattr(encoder, "max_seq_length", None) or getattr(encoder, "max_length", None)
    return FastTokenizer(encoder.tokenizer, limit, prompt=default_prompt(encoder))


def default_prompt(encoder: Any) -> str:
    """What sentence-transformers puts before each text, such as "query: "."""
    name = getattr(encoder, "default_prompt_name", None)
    return str(encoder.prompts[name] or "") if name else ""


def tokenize_with_offsets(text: str, tokenizer: Any) -> Tokens:
    """Tokenize for a user's module. The tokenizer is from transformers or tokenizers, or is a function to ids."""
    if getattr(tokenizer, "is_fast", False):
        encoding = tokenizer(replace_surrogates(text), truncation=True).encodings[0]
    elif hasattr(tokenizer, "encode_batch"):
        encoding = tokenizer.encode(replace_surrogates(text))
    else:
        return _tokens_from_function(text, tokenizer)
    spans = [
        None if segment is None else Span(start, end)
        for segment, (start, end) in zip(encoding.sequence_ids, encoding.offsets, strict=True)
    ]
    visible_end = max((span.end for span in spans if span), default=0)
    unseen = [Span(visible_end, len(text))] if encoding.overflowing else []
    return Tokens(encoding.ids, encoding.type_ids, spans, unseen)


def _tokens_from_function(text: str, tokenizer: Callable[[str], Sequence[int]]) -> Tokens:
    """Find where the ids stand by tokenizing word by word."""
    # What the empty text gives is special or padding.
    special_ids = {int(token) for token in tokenizer("")}
    ids = [int(token) for token in tokenizer(text)]
    text_ids = [token for token in ids if token not in special_ids]

    def word_by_word(words: Iterable[tuple[int, int]]) -> list[tuple[int, Span]]:
        tokens = [(int(token), Span(start, end)) for start, end in words for token in tokenizer(text[start:end])]
        return [(token, span) for token, span in tokens if token not in special_ids]

    # The tokenizer may split off punctuation, or split only at white space.
    alignments = [word_by_word(split_words(text)), word_by_word(match.span() for match in regex.finditer(r"\S+", text))]
    # The shorter one first: the longer can match by chance, and would show a cut where there is none.
    for alignment in sorted(alignments, key=len):
        if [token for token, _ in alignment[: len(text_ids)]] == text_ids:
            word_spans = (span for _, span in alignment)
            spans = [None if token in special_ids else next(word_spans) for token in ids]
            first_cut = next(word_spans, None)
            return Tokens(ids, [0] * len(ids), spans, [Span(first_cut.start, len(text))] if first_cut else [])
    raise WhywordError(
        "The tokenizer gives other ids for a text than for its words one by one, so its tokens cannot be "
        "placed. Pass a tokenizer from the tokenizers package, or wrap the model in a function."
    )


def special_token_ids(tokenizer: Any) -> dict[str, int]:
    """The ids of those of the tokens "mask", "unk" and "pad" that the tokenizer has."""
    ids = {name: getattr(tokenizer, f"{name}_token_id", None) for name in ("mask", "unk", "pad")}
    return {name: token for name, token in ids.items() if token is not None}
