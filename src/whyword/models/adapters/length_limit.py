"""Where a source that tokenizes its texts itself cuts them."""

from collections.abc import Sequence
from typing import Any

from tokenizers import Tokenizer

from whyword.text.cleaning import replace_surrogates
from whyword.text.units import Span, Text, segments

# Stands for no limit. A tokenizer without one reports 1e30.
NO_LIMIT = 10**9


class LengthLimit:
    """Tokenizes as a fast tokenizer from transformers does, cut at `limit` tokens. `prompt` stands before each text."""

    def __init__(self, tokenizer: Any, limit: int, prompt: str = "") -> None:
        # Copies, since truncating is a state of a tokenizer.
        self._whole = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._whole.no_padding()
        self._whole.no_truncation()
        self._cutting = Tokenizer.from_str(self._whole.to_str())
        self._cutting.enable_truncation(min(limit, NO_LIMIT), direction=tokenizer.truncation_side)
        self._side = tokenizer.truncation_side
        self._prompt = prompt

    def encode(self, text: Text) -> Any:
        """The `Encoding` of what the model sees."""
        first, *rest = self._parts(text)
        return self._cutting.encode(first, rest[0] if rest else None)

    def find_unseen(self, text: Text) -> Sequence[Span]:
        """The part of each segment that is cut off."""
        encoding = self.encode(text)
        # Each access builds the list anew.
        tokens = list(zip(encoding.sequence_ids, encoding.offsets, strict=True))
        unseen = []
        for segment, (part, prompted) in enumerate(zip(segments(text), self._parts(text), strict=True)):
            kept = [offsets for token_segment, offsets in tokens if token_segment == segment]
            if len(self._whole.encode(prompted, add_special_tokens=False)) > len(kept):
                shift = len(prompted) - len(part)
                kept = [(max(start - shift, 0), max(end - shift, 0)) for start, end in kept]
                unseen.append(cut_off_span(kept, len(part), segment, self._side))
        return [span for span in unseen if span.start < span.end]

    def _parts(self, text: Text) -> list[str]:
        first, *rest = map(replace_surrogates, segments(text))
        return [self._prompt + first, *rest]


def cut_off_span(kept: Sequence[tuple[int, int]], length: int, segment: int, side: str) -> Span:
    """Return what truncation on this side took from a text of `length` characters, given the offsets of its tokens."""
    if not kept:
        return Span(0, length, segment)
    return Span(0, kept[0][0], segment) if side == "left" else Span(kept[-1][1], length, segment)


def limit_of_encoder(encoder: Any) -> LengthLimit | None:
    """Find the length limit of a SentenceTransformer or a CrossEncoder, if it has a fast tokenizer."""
    tokenizer = getattr(encoder, "tokenizer", None)
    # Before version 5, a CrossEncoder had only `max_length`.
    limit = getattr(encoder, "max_seq_length", None) or getattr(encoder, "max_length", None)
    if tokenizer is None or not getattr(tokenizer, "is_fast", False):
        return None
    return LengthLimit(tokenizer, limit or tokenizer.model_max_length, default_prompt(encoder))


def default_prompt(encoder: Any) -> str:
    """What sentence-transformers puts before each text, such as "query: "."""
    name = getattr(encoder, "default_prompt_name", None)
    return str(encoder.prompts[name] or "") if name else ""
