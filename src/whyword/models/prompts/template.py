"""A prompt around a text, as tokens. The prompt is never cut, and the text never becomes a control token."""

import copy
from typing import Any, NamedTuple

import regex

from whyword.errors import WhywordError
from whyword.models.parsing import Tokens
from whyword.models.prompts.answers import Answer
from whyword.models.prompts.prompted import TEXT_PLACEHOLDER
from whyword.text.cleaning import replace_surrogates
from whyword.text.units import Span


class _Token(NamedTuple):
    """A token's id, and the characters of the filled prompt that it stands for."""

    id: int
    start: int
    end: int

    def overlaps(self, span: Span) -> bool:
        return self.start < span.end and span.start < self.end


class PromptTemplate:
    """The prompt as the model reads it, chat template included: the strings `before` and `after` the text."""

    def __init__(self, tokenizer: Any, prompt: str, chat: bool | None) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise WhywordError(f"The tokenizer {type(tokenizer).__name__} is a slow one. Pass a fast tokenizer.")
        if chat and not tokenizer.chat_template:
            raise WhywordError("This model has no chat template. Leave chat (--chat) out.")
        self.tokenizer = copy.deepcopy(tokenizer)
        self._uses_chat = bool(tokenizer.chat_template) if chat is None else chat
        self.before, _, self.after = self._apply_chat_template(prompt).partition(TEXT_PLACEHOLDER)
        # Some chat templates strip a message, and so a text that stands at its edge.
        spaced = self._apply_chat_template(prompt.replace(TEXT_PLACEHOLDER, f" {TEXT_PLACEHOLDER} "))
        self._strips_left = f" {TEXT_PLACEHOLDER}" not in spaced
        self._strips_right = f"{TEXT_PLACEHOLDER} " not in spaced
        self._control_tokens = {
            token_id: token.content
            for token_id, token in tokenizer.added_tokens_decoder.items()
            if token.special or regex.fullmatch(r"<.+>", token.content)
        }

    def tokenize(self, text: str, max_length: int) -> Tokens:
        """The filled prompt, with the text cut so that the whole takes at most `max_length` tokens.

        Spans are positions in the text. The prompt's tokens have none.
        """
        visible_end = len(text)
        tokens = self._tokenize_uncut(replace_surrogates(text))
        while len(tokens.ids) > max_length:
            if visible_end == 0:
                raise WhywordError(f"The prompt takes {len(tokens.ids):,} tokens, and this model reads {max_length:,}.")
            excess = len(tokens.ids) - max_length
            token_starts = [span.start for span in tokens.spans if span]
            first_dropped = max(len(token_starts) - excess, 0)
            # At least one character goes each time, so that the loop ends.
            cut = min(token_starts[first_dropped], visible_end - 1)
            visible_end = len(text[:cut].rstrip())
            tokens = self._tokenize_uncut(replace_surrogates(text[:visible_end]))
        unseen = [Span(visible_end, len(text))] if visible_end < len(text) else []
        return Tokens(tokens.ids, tokens.types, tokens.spans, unseen)

    def tokenize_answer(self, answer: str, continues_prompt: bool) -> Answer:
        """Its token ids, where possible as they are after the prompt. Alone, some tokenizers put a space before it."""
        if continues_prompt:
            prompt = self.before + "text" + self.after
            prompt_ids = [token.id for token in self._encode(prompt)]
            joined_ids = [token.id for token in self._encode(prompt + answer)]
            if joined_ids[: len(prompt_ids)] == prompt_ids:
                return tuple(joined_ids[len(prompt_ids) :])
        return tuple(token.id for token in self._encode(answer))

    def _apply_chat_template(self, prompt: str) -> str:
        if not self._uses_chat:
            return prompt
        rendered: str = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            tokenize=False,
            add_generation_prompt=True,
            # A model that can think first would not begin with its answer.
            enable_thinking=False,
        )
        if rendered.count(TEXT_PLACEHOLDER) != 1:
            raise WhywordError("This model's chat template does not keep the prompt. Pass chat=False (--no-chat).")
        return rendered

    def _tokenize_uncut(self, text: str) -> Tokens:
        stripped = text.lstrip() if self._strips_left else text
        stripped_count = len(text) - len(stripped)
        if self._strips_right:
            stripped = stripped.rstrip()
        filled = self.before + stripped + self.after
        text_span = Span(len(self.before), len(self.before) + len(stripped))

        # As one string, since a token may reach across the text's edge.
        tokens = self._encode(filled, add_special_tokens=not self._uses_chat)
        if any(self._is_control(token, filled) and token.overlaps(text_span) for token in tokens):
            tokens = self._escape_control_tokens(tokens, filled, text_span)

        # From positions in the filled prompt to positions in the text.
        shift = stripped_count - text_span.start
        spans = []
        for token in tokens:
            start = max(token.start, text_span.start)
            end = min(token.end, text_span.end)
            spans.append(Span(start + shift, end + shift) if start < end else None)
        return Tokens([token.id for token in tokens], [0] * len(tokens), spans)

    def _encode(
        self, string: str, offset: int = 0, *, add_special_tokens: bool = False, split_special_tokens: bool = False
    ) -> list[_Token]:
        """Tokenize a string that stands at `offset` in the filled prompt."""
        (encoding,) = self.tokenizer(
            string, add_special_tokens=add_special_tokens, split_special_tokens=split_special_tokens, verbose=False
        ).encodings
        return [
            _Token(token_id, start + offset, end + offset)
            for token_id, (start, end) in zip(encoding.ids, encoding.offsets, strict=True)
        ]

    def _is_control(self, token: _Token, filled: str) -> bool:
        if token.id not in self._control_tokens:
            return False
        # The unknown token stands for other characters too, and then controls nothing.
        characters = filled[token.start : token.end].strip()
        return characters in ("", self._control_tokens[token.id])

    def _escape_control_tokens(self, tokens: list[_Token], filled: str, text_span: Span) -> list[_Token]:
        """Tokenize again, as plain text, what lies between the prompt's control tokens on either side of the text."""
        text_indices = [index for index, token in enumerate(tokens) if token.overlaps(text_span)]
        control_indices = [index for index, token in enumerate(tokens) if self._is_control(token, filled)]
        first = max((index + 1 for index in control_indices if index < text_indices[0]), default=0)
        stop = min((index for index in control_indices if index > text_indices[-1]), default=len(tokens))
        start = tokens[first - 1].end if first > 0 else 0
        end = tokens[stop - 1].end

        escaped = []
        for token in self._encode(filled[start:end], start, split_special_tokens=True):
            if self._is_control(token, filled):
                # Some vocabularies hold a control token as a word too. Then only its characters are safe.
                for position in range(token.start, token.end):
                    escaped += self._encode(filled[position], position)
            else:
                escaped.append(token)
        return tokens[:first] + escaped + tokens[stop:]
