"""A prompt around a text, as tokens. The prompt is never cut, and the text never becomes a control token."""

import copy
from typing import Any

import regex

from whyword.errors import WhywordError
from whyword.models.parsing import Tokens
from whyword.models.prompts.prompted import TEXT_PLACEHOLDER
from whyword.text.cleaning import encodable
from whyword.text.units import Span

# A token's id, and the characters that it stands for.
Piece = tuple[int, int, int]


class Frame:
    def __init__(self, tokenizer: Any, prompt: str, chat: bool | None) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise WhywordError(f"The tokenizer {type(tokenizer).__name__} is a slow one. Pass a fast tokenizer.")
        if chat and not tokenizer.chat_template:
            raise WhywordError("This model has no chat template. Leave chat (--chat) out.")
        self.tokenizer = copy.deepcopy(tokenizer)
        self._chat = bool(tokenizer.chat_template) if chat is None else chat
        self.before, _, self.after = self._rendered(prompt).partition(TEXT_PLACEHOLDER)
        # Some templates trim a message, and so a text that stands at its edge.
        spaced = self._rendered(prompt.replace(TEXT_PLACEHOLDER, f" {TEXT_PLACEHOLDER} "))
        self._trims = f" {TEXT_PLACEHOLDER}" not in spaced, f"{TEXT_PLACEHOLDER} " not in spaced
        added = tokenizer.added_tokens_decoder.items()
        self._controls = {id: own.content for id, own in added if own.special or regex.fullmatch(r"<.+>", own.content)}

    def _rendered(self, prompt: str) -> str:
        if not self._chat:
            return prompt
        message = [{"role": "user", "content": prompt}]
        # A model that can think first would not begin with its answer.
        options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        rendered: str = self.tokenizer.apply_chat_template(message, **options)
        if rendered.count(TEXT_PLACEHOLDER) != 1:
            raise WhywordError("This model's chat template does not keep the prompt. Pass chat=False (--no-chat).")
        return rendered

    def tokens(self, text: str, limit: int) -> Tokens:
        """The whole input, with the text cut so that it takes at most `limit` tokens."""
        seen = len(text)
        while len((found := self._tokens(encodable(text[:seen]))).ids) > limit:
            starts = [span.start for span in found.spans if span]
            if not seen:
                raise WhywordError(f"The prompt takes {len(found.ids):,} tokens, and this model reads {limit:,}.")
            seen = len(text[: min(starts[max(len(starts) - len(found.ids) + limit, 0)], seen - 1)].rstrip())
        return Tokens(found.ids, found.types, found.spans, [Span(seen, len(text))] if seen < len(text) else [])

    def _tokens(self, text: str) -> Tokens:
        skipped = len(text) - len(text.lstrip()) if self._trims[0] else 0
        shown = text[skipped:].rstrip() if self._trims[1] else text[skipped:]
        whole, first, last = self.before + shown + self.after, len(self.before), len(self.before) + len(shown)
        # As one string, since a token may reach across the text's edge.
        pieces = self._pieces(whole, add_special_tokens=not self._chat)
        if any(self._commands(piece, whole) and piece[1] < last and first < piece[2] for piece in pieces):
            pieces = self._disarmed(pieces, whole, first, last)
        shift = skipped - first
        spans = [
            Span(max(start, first) + shift, min(end, last) + shift) if max(start, first) < min(end, last) else None
            for _, start, end in pieces
        ]
        return Tokens([piece[0] for piece in pieces], [0] * len(pieces), spans)

    def _pieces(self, text: str, offset: int = 0, **options: bool) -> list[Piece]:
        options = {"add_special_tokens": False, "split_special_tokens": False} | options
        (encoding,) = self.tokenizer(text, verbose=False, **options).encodings
        places = zip(encoding.ids, encoding.offsets, strict=True)
        return [(id, start + offset, end + offset) for id, (start, end) in places]

    def _commands(self, piece: Piece, whole: str) -> bool:
        """The unknown token stands for other characters too, and then commands nothing."""
        id, start, end = piece
        return id in self._controls and whole[start:end].strip() in ("", self._controls[id])

    def _disarmed(self, pieces: list[Piece], whole: str, first: int, last: int) -> list[Piece]:
        """With the stretch between the prompt's own control tokens read again, as plain text."""
        inside = [at for at, (_, start, end) in enumerate(pieces) if start < last and first < end]
        own = [at for at, piece in enumerate(pieces) if self._commands(piece, whole)]
        opening = max((at + 1 for at in own if at < inside[0]), default=0)
        closing = min((at for at in own if at > inside[-1]), default=len(pieces))
        start, end = pieces[opening - 1][2] if opening else 0, pieces[closing - 1][2]
        again = []
        for piece in self._pieces(whole[start:end], start, split_special_tokens=True):
            # Some vocabularies hold a control token as a word too. Then only its characters are safe.
            armed = piece[0] in self._controls and self._commands(piece, whole)
            again += [each for at in range(*piece[1:]) for each in self._pieces(whole[at], at)] if armed else [piece]
        return [*pieces[:opening], *again, *pieces[closing:]]

    def answer(self, answer: str, continues: bool) -> tuple[int, ...]:
        """Its tokens after the prompt. Alone, some tokenizers would put a space before it."""
        prompt = self.before + "text" + self.after
        context, both = ([piece[0] for piece in self._pieces(own)] for own in (prompt, prompt + answer))
        fits = continues and both[: len(context)] == context
        return tuple(both[len(context) :] if fits else (piece[0] for piece in self._pieces(answer)))
