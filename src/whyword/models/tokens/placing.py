"""Finding where a user's tokenizer puts its tokens in the text."""

from collections.abc import Callable, Sequence
from typing import Any

import regex

from whyword.errors import WhywordError
from whyword.models.parsing import Tokens
from whyword.text.cleaning import encodable
from whyword.text.units import Span, split_words


def placed(text: str, tokenizer: Any) -> Tokens:
    if getattr(tokenizer, "is_fast", False):
        return _from_encoding(text, tokenizer(encodable(text), truncation=True).encodings[0])
    if hasattr(tokenizer, "encode_batch"):
        return _from_encoding(text, tokenizer.encode(encodable(text)))
    return _from_function(text, tokenizer)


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
    for placing in sorted(placings, key=len):
        if [token for token, _ in placing[: len(body)]] == body:
            places = (span for _, span in placing)
            spans = [None if token in frame else next(places) for token in ids]
            return Tokens(ids, [0] * len(ids), spans, [Span(span.start, len(text)) for span in places][:1])
    raise WhywordError(
        "The tokenizer gives other ids for a text than for its words one by one, so its tokens cannot be "
        "placed. Pass a tokenizer from the tokenizers package, or wrap the model in a function."
    )
