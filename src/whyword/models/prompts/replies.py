"""The parts of a reply in OpenAI's chat protocol that whyword reads."""

from typing import Any

import msgspec

# OpenAI and vLLM write -9999 for a token that has no log-probability.
_MISSING_LOG_PROB = -9000
# How the tokens begin with which models open their reasoning.
_REASONING_MARKERS = ("<think", "<|channel", "[THINK")
_REPLACEMENT_CHARACTER = "\ufffd"

# The likeliest first tokens of an answer, each with its log-probability.
TopTokens = list[tuple[str, float]]


class Token(msgspec.Struct):
    token: str
    logprob: float | None = None
    top_logprobs: "list[Token] | None" = None

    def alternatives(self) -> TopTokens:
        """The likeliest tokens in this one's place, as far as they have a log-probability."""
        return [
            (entry.token, entry.logprob)
            for entry in self.top_logprobs or ()
            if entry.logprob is not None and entry.logprob > _MISSING_LOG_PROB
        ]


class Logprobs(msgspec.Struct):
    content: list[Token] | None = None


class Choice(msgspec.Struct):
    message: dict[str, Any] = {}
    logprobs: Logprobs | None = None


class Reply(msgspec.Struct):
    choices: list[Choice]
    model: str = ""
    usage: dict[str, Any] | None = None

    def is_partial_character(self) -> bool:
        """llama.cpp gives no log-probabilities when the token that it happened to draw is only part of a character."""
        return any(
            choice.message.get("content") == _REPLACEMENT_CHARACTER and choice.logprobs is None
            for choice in self.choices
        )

    def first_token(self) -> Token | None:
        """A server that ignores the token limit sends more, but only the first is the answer's beginning."""
        logprobs = self.choices[0].logprobs
        if logprobs is None or not logprobs.content:
            return None
        return logprobs.content[0]

    def shows_reasoning(self) -> bool:
        """Whether the model began by thinking, in any of the ways in which servers report that."""
        token_counts = (self.usage or {}).get("completion_tokens_details") or {}
        message = self.choices[0].message
        if token_counts.get("reasoning_tokens") or message.get("reasoning_content") or message.get("reasoning"):
            return True
        first = self.first_token()
        return first is not None and first.token.strip().startswith(_REASONING_MARKERS)
