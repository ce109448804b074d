"""Noticing that a server cut a prompt. Ollama drops the start of one that passes its context, and reports success."""

from collections.abc import Callable

from whyword.models.prompts.connection import RejectedError

# No context is smaller than this many tokens, and a token holds at least a byte.
_SMALLEST_CONTEXT = 256
# It adds a few tokens with any tokenizer.
PADDING = " 1 2"
_SHORT_MESSAGE = "Hi"


class TruncationCheck:
    """Detects a cut prompt by its count of tokens, which does not grow when words are added to it.

    That costs a request, so it is tried only on a message that is longer than any so far, in bytes or in tokens, or
    that has as many tokens as one that was cut.
    """

    def __init__(self, count_tokens: Callable[[str], int | None]) -> None:
        self._count_tokens = count_tokens
        self._most_bytes = _SMALLEST_CONTEXT
        self._most_tokens = _SMALLEST_CONTEXT
        self._cut_counts: set[int] = set()

    def was_cut(self, message: str, prompt_tokens: int | None) -> bool:
        if not prompt_tokens:
            return False
        size = len(message.encode())
        is_longest = size > self._most_bytes or prompt_tokens > self._most_tokens
        if not is_longest and prompt_tokens not in self._cut_counts:
            return False
        if self._stopped_growing(message, prompt_tokens):
            self._cut_counts.add(prompt_tokens)
            return True
        self._most_bytes = max(self._most_bytes, size)
        self._most_tokens = max(self._most_tokens, prompt_tokens)
        return False

    def _stopped_growing(self, message: str, prompt_tokens: int) -> bool:
        try:
            padded_tokens = self._count_tokens(message + PADDING)
        except RejectedError:
            # A server that rejects a long prompt does not cut it.
            return False
        if padded_tokens is None or padded_tokens > prompt_tokens:
            return False
        # Some gateways give one count for everything.
        return self._count_tokens(_SHORT_MESSAGE) != prompt_tokens
