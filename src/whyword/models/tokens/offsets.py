"""Finding the character offsets of the tokens that a user's tokenizer gives."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import regex

from whyword.errors import WhywordError
from whyword.models.parsing import Tokens
from whyword.text.cleaning import replace_surrogates
from whyword.text.units import Span, split_words

TokenizerFunction = Callable[[str], Sequence[int]]


class _WordToken(NamedTuple):
    id: int
    word_span: Span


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
    unseen = []
    if encoding.overflowing:
        visible_end = max((span.end for span in spans if span), default=0)
        unseen.append(Span(visible_end, len(text)))
    return Tokens(encoding.ids, encoding.type_ids, spans, unseen)


def _tokens_from_function(text: str, tokenizer: TokenizerFunction) -> Tokens:
    """Find where the ids stand by tokenizing word by word."""
    # What the empty text gives is special or padding.
    special_ids = {int(token) for token in tokenizer("")}
    ids = [int(token) for token in tokenizer(text)]
    text_ids = [token for token in ids if token not in special_ids]

    # The tokenizer may split off punctuation, or split only at white space.
    splits = (split_words(text), [match.span() for match in regex.finditer(r"\S+", text)])
    alignments = [_tokenize_words(text, words, tokenizer, special_ids) for words in splits]
    # The shorter one first: the longer can match by chance, and would show a cut where there is none.
    for alignment in sorted(alignments, key=len):
        visible = alignment[: len(text_ids)]
        cut_off = alignment[len(text_ids) :]
        if [token.id for token in visible] != text_ids:
            continue
        word_spans = (token.word_span for token in visible)
        spans = [None if token in special_ids else next(word_spans) for token in ids]
        unseen = [Span(cut_off[0].word_span.start, len(text))] if cut_off else []
        return Tokens(ids, [0] * len(ids), spans, unseen)
    raise WhywordError(
        "The tokenizer gives other ids for a text than for its words one by one, so its tokens cannot be "
        "placed. Pass a tokenizer from the tokenizers package, or wrap the model in a function."
    )


def _tokenize_words(
    text: str, words: Iterable[tuple[int, int]], tokenizer: TokenizerFunction, special_ids: set[int]
) -> list[_WordToken]:
    tokens = []
    for start, end in words:
        for token in map(int, tokenizer(text[start:end])):
            if token not in special_ids:
                tokens.append(_WordToken(token, Span(start, end)))
    return tokens
