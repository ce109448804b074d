"""Finding the character offsets of the tokens that a user's tokenizer gives."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import regex

from whyword.errors import WhywordError
from whyword.models.parsing import Tokens
from whyword.text.cleaning import replace_surrogates
from whyword.text.units import Span, split_words

TokenizerFunction = Callable[[str], Sequence[int]]


def tokenize_with_offsets(text: str, tokenizer: Any) -> Tokens:
    """Tokenize with offsets. The tokenizer is from transformers or tokenizers, or is a function that gives ids."""
    if getattr(tokenizer, "is_fast", False):
        encoding = tokenizer(replace_surrogates(text), truncation=True).encodings[0]
        return _tokens_from_encoding(text, encoding)
    if hasattr(tokenizer, "encode_batch"):
        return _tokens_from_encoding(text, tokenizer.encode(replace_surrogates(text)))
    return _tokens_from_function(text, tokenizer)


def _tokens_from_encoding(text: str, encoding: Any) -> Tokens:
    spans = [
        None if segment is None else Span(start, end)
        for segment, (start, end) in zip(encoding.sequence_ids, encoding.offsets, strict=True)
    ]
    visible_end = max((span.end for span in spans if span), default=0)
    unseen = [Span(visible_end, len(text))] if encoding.overflowing else []
    return Tokens(encoding.ids, encoding.type_ids, spans, unseen)


def _tokens_from_function(text: str, tokenizer: TokenizerFunction) -> Tokens:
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
