"""Requests to a server that speaks OpenAI's chat protocol. The SDK retries them, and every try is counted here."""

import math
import os
import threading
from collections.abc import Callable
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec
import numpy as np

from whyword.errors import LimitError, TextError, WhywordError, describe_error, missing_extra_error
from whyword.models.prompts.prompted import Prompted

try:
    import openai
except ImportError:
    raise missing_extra_error("A server", "server") from None

# What is asked for: the likeliest first tokens of the answer, or its words.
Form = Literal["tokens", "words"]
# The likeliest first tokens of an answer, each with its log-probability.
TopTokens = list[tuple[str, float]]

_MAX_RETRIES = 4
_TIMEOUT_SECONDS = 60.0
# How often a message is sent in all while the token that the server draws has no text.
_MAX_DRAWS = 8
# Servers round, so the probabilities that they show may sum to a little over 1.
_MAX_TOTAL_PROBABILITY = 1.05
# OpenAI and vLLM write -9999 for a token that has no log-probability.
_MISSING_LOG_PROB = -9000
_REASONING_MARKERS = ("<think", "<|channel", "[THINK")
_DEFAULT_SETTINGS: dict[Form, dict[str, Any]] = {
    # At temperature 1, log-probabilities are the same before and after sampling.
    "tokens": {"max_tokens": 1, "temperature": 1, "logprobs": True, "top_logprobs": 20},
    "words": {"max_tokens": 32, "temperature": 0},
}
_THINKING_ADVICE = (
    'Turn thinking off with extra_body (--extra-body): {"reasoning_effort": "none"} for Ollama and OpenAI, or '
    '{"chat_template_kwargs": {"enable_thinking": false}} for llama.cpp and vLLM. docs/prompts.md has more.'
)


class ServerAnswer(msgspec.Struct):
    """What whyword needs of a reply. The cache keeps it."""

    # In the server's order. A refusal has none, and neither has a server without log-probabilities.
    top_tokens: TopTokens = []
    words: str = ""
    # Whether the server itself says that the model refused, or that a filter held the answer back.
    is_refusal: bool = False
    is_reasoning: bool = False
    hit_token_limit: bool = False
    prompt_tokens: int | None = None
    served_model: str = ""

    def likeliest(self) -> TopTokens:
        return sorted(self.top_tokens, key=lambda token_and_log_prob: -token_and_log_prob[1])

    def has_whole_character(self) -> bool:
        return bool(self.words.strip("\N{REPLACEMENT CHARACTER}"))


class RejectedError(TextError):
    """The server will not take this request, for its text or for one of its settings."""


_REJECTED = (
    "rejected the request. If it objects to a setting, change that with extra_body (--extra-body), as in "
    '{"logprobs": false}. The value null leaves a setting out.'
)
_EXHAUSTED = (
    "takes no more requests for now. The answers so far are cached, so the same command continues from here. Under a "
    "rate limit, give --batch-size 1."
)
# By HTTP status: the kind of error, and what it says of the server.
_FAULTS: dict[int, tuple[type[WhywordError], str]] = {
    **dict.fromkeys([*range(300, 400), 404], (WhywordError, "serves no such model. Check the name and the address.")),
    **dict.fromkeys([400, 403, 422], (RejectedError, _REJECTED)),
    **dict.fromkeys([402, 429], (LimitError, _EXHAUSTED)),
    401: (WhywordError, "refused the key. Set OPENAI_API_KEY to a valid one."),
}


class RequestLimit:
    """Counts requests against `most`, which is None for no limit. The clients of one command share one."""

    def __init__(self, most: int | None) -> None:
        self.most = most
        self.sent = 0
        self._lock = threading.Lock()

    def count_one(self) -> None:
        """Count a request that is about to be sent, or raise at the limit."""
        with self._lock:
            if self.sent == self.most:
                raise LimitError(
                    f"Stopped at the limit of {self.most:,} requests. Their answers are kept in the cache, so the "
                    "same command continues from here. --max-requests raises the limit."
                )
            self.sent += 1


class Connection:
    """Sends one message at a time to the server of a `Prompted`, and checks the reply."""

    def __init__(self, source: Prompted) -> None:
        self.address = _normalize_address(str(source.server))
        self.model_name: str = source.model
        self.limit = RequestLimit(source.max_requests)
        self._extra_body = source.extra_body or {}
        self._has_shown_tokens = False
        self._api_key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._openai = openai.OpenAI(
            base_url=self.address,
            api_key=self._api_key or "none",
            max_retries=_MAX_RETRIES,
            timeout=_TIMEOUT_SECONDS,
            http_client=openai.DefaultHttpxClient(
                # A redirect, or a proxy that is no tunnel, would show the texts to another machine.
                follow_redirects=False,
                trust_env=self.address.startswith("https:"),
                # The hook also sees the SDK's retries.
                event_hooks={"request": [lambda _: self.limit.count_one()]},
            ),
        )

    def ask(self, message: str, form: Form) -> ServerAnswer:
        settings = {**_DEFAULT_SETTINGS[form], **self._extra_body}
        if form == "tokens":
            return self._ask_for_tokens(message, settings) if settings["logprobs"] else ServerAnswer()
        answer = self._send(message, settings | {"logprobs": None, "top_logprobs": None})
        if answer.hit_token_limit and (answer.is_reasoning or not answer.has_whole_character()):
            raise TextError(f"{self.model_name} reached the token limit before it answered. {_THINKING_ADVICE}")
        return answer

    def _ask_for_tokens(self, message: str, settings: dict[str, Any]) -> ServerAnswer:
        """Ask until the drawn token holds a whole character. Otherwise llama.cpp and Ollama give no figures."""
        for _ in range(_MAX_DRAWS):
            answer = self._send(message, settings)
            if answer.is_reasoning:
                raise WhywordError(f"{self.model_name} reasons before it answers. {_THINKING_ADVICE}")
            self._has_shown_tokens |= bool(answer.top_tokens)
            gives_only_words = answer.has_whole_character() and not self._has_shown_tokens
            if answer.top_tokens or answer.is_refusal or gives_only_words:
                return answer
        raise TextError(
            f"{self.address} keeps answering with nothing or part of a character, and so without log-probabilities. "
            f"Ask for answers such as A and B. The model may also be thinking. {_THINKING_ADVICE}"
        )

    def _send(self, message: str, settings: dict[str, Any]) -> ServerAnswer:
        try:
            response = self._openai.chat.completions.with_raw_response.create(
                model=self.model_name,
                messages=[{"role": "user", "content": message}],
                extra_body={name: value for name, value in settings.items() if value is not None},
            )
            return _read_reply(msgspec.json.decode(response.content), self._without_key)
        except (openai.OpenAIError, ValueError, LookupError, TypeError, AttributeError) as error:
            # Without the original, whose message may quote the key.
            raise self._translate(error) from None

    def _translate(self, error: Exception) -> WhywordError:
        """Return a `TextError` where only this text may be at fault, and otherwise an error that ends the job."""
        # Older SDKs wrap what the hook raises.
        if isinstance(original := error.__cause__ or error, LimitError):
            return original
        kind, advice = _FAULTS.get(getattr(error, "status_code", 0), (TextError, "gave no usable answer."))
        cause = " ".join(self._without_key(describe_error(error)).split())[:300]
        return kind(f"{self.address} {advice} ({cause})")

    def _without_key(self, text: str) -> str:
        return text.replace(self._api_key, "***") if self._api_key else text


def _read_reply(reply: Any, without_key: Callable[[str], str]) -> ServerAnswer:
    """Read a chat completion. One of another shape raises whatever error it happens to."""
    choice = reply["choices"][0]
    message = choice.get("message", {})
    usage = reply.get("usage") or {}
    words = message.get("refusal") or message.get("content") or ""
    if isinstance(words, list):
        # Some servers send parts, of which reasoning is another type.
        words = "".join(part.get("text", "") for part in words)
    answer = ServerAnswer(
        words=without_key(str(words)),
        is_refusal=bool(message.get("refusal")) or choice.get("finish_reason") in ("content_filter", "refusal"),
        hit_token_limit=choice.get("finish_reason") == "length",
        prompt_tokens=usage["prompt_tokens"] if isinstance(usage.get("prompt_tokens"), int) else None,
        served_model=without_key(reply.get("model") or "")[:300],
    )
    if answer.is_refusal:
        return answer

    # A server that ignores the token limit sends more tokens than the first.
    first, *_ = (choice.get("logprobs") or {}).get("content") or [{"token": answer.words}]
    reasoning_tokens = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
    reports_reasoning = reasoning_tokens or message.get("reasoning_content") or message.get("reasoning")
    answer.is_reasoning = bool(reports_reasoning) or first["token"].strip().startswith(_REASONING_MARKERS)
    if shown := first.get("top_logprobs"):
        known = [entry for entry in shown if entry.get("logprob") is not None and entry["logprob"] > _MISSING_LOG_PROB]
        answer.top_tokens = msgspec.convert([(entry["token"], entry["logprob"]) for entry in known], TopTokens)
        if not known or np.logaddexp.reduce([entry["logprob"] for entry in known]) > math.log(_MAX_TOTAL_PROBABILITY):
            raise TextError(f"Its figures are no log-probabilities: {answer.top_tokens[:3]}")
    return answer


def _normalize_address(server: str) -> str:
    """Find the API's base URL from a bare host, from that URL itself or from the URL of the chat endpoint."""
    url = urlsplit(server)
    if url.username or url.password or url.query:
        raise WhywordError("A server's address may hold no password or key, since runs record it. Set OPENAI_API_KEY.")
    if url.scheme not in ("http", "https") or not url.hostname:
        raise WhywordError(f"A server's address looks like http://localhost:8080/v1, but got {server!r}.")
    base_path = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return url._replace(path=base_path).geturl()
