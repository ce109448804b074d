"""The parts of a reply in OpenAI's chat protocol that whyword reads."""

from enum import Enum
from typing import Annotated, Any

import msgspec

# OpenAI and vLLM write -9999 for a token that has no log-probability.
_MISSING_LOG_PROB = -9000
# How the tokens begin with which models open their reasoning.
_REASONING_MARKERS = ("<think", "<|channel", "[THINK")
_REPLACEMENT_CHARACTER = "\ufffd"

# The likeliest first tokens of an answer, each with its log-probability.
TopTokens = list[tuple[str, float]]


class Form(Enum):
    """What is asked for: the likeliest first tokens of the answer, or its likeliest words."""

    TOKENS = "tokens"
    WORDS = "words"


class ServerAnswer(msgspec.Struct):
    """The parts of a reply that are kept in the cache."""

    # In the server's order.
    top_tokens: TopTokens = []
    words: str = ""
    is_refusal: bool = False
    prompt_tokens: int | None = None
    served_model: str = ""

    def likeliest(self) -> TopTokens:
        return sorted(self.top_tokens, key=lambda token_and_log_prob: -token_and_log_prob[1])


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
    finish_reason: str | None = None


class Reply(msgspec.Struct):
    choices: Annotated[list[Choice], msgspec.Meta(min_length=1)]
    model: str | None = None
    usage: dict[str, Any] | None = None

    def words(self) -> str:
        message = self.choices[0].message
        content = message.get("refusal") or message.get("content") or ""
        if isinstance(content, list):
            # Some servers send parts, of which reasoning is another type.
            return "".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
        return str(content)

    def has_text(self) -> bool:
        """Whether the answer holds a whole character."""
        return bool(self.words().strip(_REPLACEMENT_CHARACTER))

    def is_refusal(self) -> bool:
        """Whether the server itself says that the model refused, or that a filter held the answer back."""
        choice = self.choices[0]
        return bool(choice.message.get("refusal")) or choice.finish_reason in ("content_filter", "refusal")

    def was_cut_short(self) -> bool:
        return self.choices[0].finish_reason == "length"

    def prompt_tokens(self) -> int | None:
        count = (self.usage or {}).get("prompt_tokens")
        return count if isinstance(count, int) else None

    def first_token(self) -> Token | None:
        """Return the first token with its log-probabilities. A server that ignores the token limit sends more."""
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
        opening = self.words() if first is None else first.token
        return opening.strip().startswith(_REASONING_MARKERS)
