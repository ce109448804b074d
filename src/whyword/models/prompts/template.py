"""A prompt around a text, as tokens. The prompt is never cut, and the text never becomes a control token."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any, NamedTuple

import regex

from whyword.errors import WhywordError
from whyword.models.parsing import Tokens
from whyword.models.prompts.prompted import PAIR_PLACEHOLDER, TEXT_PLACEHOLDER, split_prompt, texts_for
from whyword.text.units import Span, Text, replace_surrogates

# The day that a chat template is told, so that scores do not change overnight. Llama 3's templates default to it.
_TEMPLATE_DATE = date(2024, 7, 26)
_CALL_FOR_DATE = regex.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")


class _Token(NamedTuple):
    """A token's id, and the characters of the filled prompt that it stands for."""

    id: int
    start: int
    end: int

    def overlaps(self, span: Span) -> bool:
        return self.start < span.end and span.start < self.end


class PromptTemplate:
    """The prompt as the model reads it, chat template included: the `pieces` around its one or two texts."""

    def __init__(self, tokenizer: Any, prompt: str, chat: bool | None) -> None:
        if not getattr(tokenizer, "is_fast", False):
            raise WhywordError(f"The tokenizer {type(tokenizer).__name__} is a slow one. Pass a fast tokenizer.")
        if chat and not tokenizer.chat_template:
            raise WhywordError("This model has no chat template. Leave chat (--chat) out.")
        self.tokenizer = copy.deepcopy(tokenizer)
        self._uses_chat = bool(tokenizer.chat_template) if chat is None else chat
        self.pieces = split_prompt(self._apply_chat_template(prompt))
        # Some chat templates strip a message, and so a text that stands at its edge.
        last_placeholder = PAIR_PLACEHOLDER if PAIR_PLACEHOLDER in prompt else TEXT_PLACEHOLDER
        spaced = prompt.replace(TEXT_PLACEHOLDER, f" {TEXT_PLACEHOLDER}")
        spaced = self._apply_chat_template(spaced.replace(last_placeholder, f"{last_placeholder} "))
        self._strips_left = f" {TEXT_PLACEHOLDER}" not in spaced
        self._strips_right = f"{last_placeholder} " not in spaced
        self._control_tokens = {
            token_id: token.content
            for token_id, token in tokenizer.added_tokens_decoder.items()
            if token.special or regex.fullmatch(r"<.+>", token.content)
        }

    def tokenize(self, text: Text, max_length: int) -> Tokens:
        """The filled prompt, with the text cut so that the whole takes at most `max_length` tokens.

        Of a pair, the longer text is cut first. Spans are positions in the text. The prompt's tokens have none.
        """
        whole = texts_for(self.pieces, text)
        visible = list(whole)
        tokens = self._tokenize_uncut(visible)
        while len(tokens.ids) > max_length:
            if not any(visible):
                raise WhywordError(f"The prompt takes {len(tokens.ids):,} tokens, and this model reads {max_length:,}.")
            visible = _shorten(visible, tokens, excess=len(tokens.ids) - max_length)
            tokens = self._tokenize_uncut(visible)
        rests = [Span(len(part), len(whole[segment]), segment) for segment, part in enumerate(visible)]
        return replace(tokens, unseen=[rest for rest in rests if rest.start < rest.end])

    def tokenize_answer(self, answer: str, continues_prompt: bool) -> tuple[int, ...]:
        """Its token ids, where possible as they are after the prompt. Alone, some tokenizers put a space before it."""
        if continues_prompt:
            prompt = "text".join(self.pieces)
            prompt_ids = [token.id for token in self._encode(prompt)]
            joined_ids = [token.id for token in self._encode(prompt + answer)]
            if joined_ids[: len(prompt_ids)] == prompt_ids:
                return tuple(joined_ids[len(prompt_ids) :])
        return tuple(token.id for token in self._encode(answer))

    def _apply_chat_template(self, prompt: str) -> str:
        if not self._uses_chat:
            return prompt
        # transformers passes a template only plain data, so its clock cannot be replaced, but its calls can.
        template = self.tokenizer.get_chat_template()
        dated = _CALL_FOR_DATE.sub(lambda call: call[1] + _TEMPLATE_DATE.strftime(call[2]) + call[1], template)
        rendered: str = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            chat_template=dated,
            tokenize=False,
            add_generation_prompt=True,
            # A model that can think first would not begin with its answer.
            enable_thinking=False,
        )
        if rendered.count(TEXT_PLACEHOLDER) != 1:
            raise WhywordError("This model's chat template does not keep the prompt. Pass chat=False (--no-chat).")
        # Some templates open the reasoning whatever they are told, and the answer would be its first word.
        return rendered + "\n</think>\n\n" if rendered.rstrip().endswith("<think>") else rendered

    def _tokenize_uncut(self, texts: Sequence[str]) -> Tokens:
        stripped = [replace_surrogates(text) for text in texts]
        if self._strips_left:
            stripped[0] = stripped[0].lstrip()
        stripped_count = len(texts[0]) - len(stripped[0])
        if self._strips_right:
            stripped[-1] = stripped[-1].rstrip()
        filled = self.pieces[0]
        text_spans = []
        for segment, (text, piece) in enumerate(zip(stripped, self.pieces[1:], strict=True)):
            text_spans.append(Span(len(filled), len(filled) + len(text), segment))
            filled += text + piece

        # As one string, since a token may reach across a text's edge.
        tokens = self._encode(filled, add_special_tokens=not self._uses_chat)
        for text_span in text_spans:
            if any(self._is_control(token, filled) and token.overlaps(text_span) for token in tokens):
                tokens = self._escape_control_tokens(tokens, filled, text_span)

        def span_in_text(token: _Token) -> Span | None:
            for start, end, segment in text_spans:
                if max(token.start, start) < min(token.end, end):
                    origin = start if segment else start - stripped_count
                    return Span(max(token.start, start) - origin, min(token.end, end) - origin, segment)
            return None

        return Tokens([token.id for token in tokens], [0] * len(tokens), list(map(span_in_text, tokens)))

    def _encode(self, string: str, offset: int = 0, **options: bool) -> list[_Token]:
        """Tokenize a string that stands at `offset` in the filled prompt."""
        options = {"add_special_tokens": False, "split_special_tokens": False, "verbose": False} | options
        (encoding,) = self.tokenizer(string, **options).encodings
        tokens = zip(encoding.ids, encoding.offsets, strict=True)
        return [_Token(token_id, start + offset, end + offset) for token_id, (start, end) in tokens]

    def _is_control(self, token: _Token, filled: str) -> bool:
        content = self._control_tokens.get(token.id)
        # The unknown token stands for other characters too, and then controls nothing.
        return content is not None and filled[token.start : token.end].strip() in ("", content)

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


def _shorten(texts: Sequence[str], tokens: Tokens, excess: int) -> list[str]:
    """Drop up to `excess` tokens from the end of the longest text. What is needed past the other's length is shared."""
    starts = [[span.start for span in tokens.spans if span and span.segment == index] for index in range(len(texts))]
    longest = max(range(len(texts)), key=lambda index: (len(starts[index]), len(texts[index])))
    fair_share = (sum(map(len, starts)) - excess) // len(texts)
    first_dropped = max(len(starts[longest]) - excess, fair_share, 0)
    # At least one character goes each time, so that cutting ends.
    cut = min([*starts[longest][first_dropped:], len(texts[longest]) - 1])
    return [text[:cut].rstrip() if index == longest else text for index, text in enumerate(texts)]
