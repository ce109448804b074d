"""Requests to a server that speaks OpenAI's chat protocol. The SDK retries them, and every try is counted here."""

import math
import os
import threading
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import msgspec

from whyword.errors import LimitError, TextError, WhywordError, missing_extra_error
from whyword.models.prompts.prompted import Prompted
from whyword.models.prompts.replies import Form, Reply, ServerAnswer, TopTokens

try:
    import openai
except ImportError:
    raise missing_extra_error("A server", "server") from None

_KEY_VARIABLE = "OPENAI_API_KEY"
_MAX_RETRIES = 4
_TIMEOUT_SECONDS = 60.0
# How often a message is sent in all while the token that the server draws has no text.
_MAX_DRAWS = 8
# Servers round, so the probabilities that they show may sum to a little over 1.
_MAX_TOTAL_PROBABILITY = 1.05
_DEFAULT_SETTINGS: dict[Form, dict[str, Any]] = {
    # At temperature 1, log-probabilities are the same before and after sampling.
    Form.TOKENS: {"max_tokens": 1, "temperature": 1, "logprobs": True, "top_logprobs": 20},
    Form.WORDS: {"max_tokens": 32, "temperature": 0},
}
_THINKING_ADVICE = (
    'Turn thinking off with extra_body (--extra-body): {"reasoning_effort": "none"} for Ollama and OpenAI, or '
    '{"chat_template_kwargs": {"enable_thinking": false}} for llama.cpp and vLLM. docs/prompts.md has more.'
)


class RejectedError(TextError):
    """The server will not take this request, for its text or for one of its settings."""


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
        self._settings = {form: _settings_for(form, source.extra_body or {}) for form in Form}
        self._has_shown_tokens = False
        self._api_key = os.environ.get(_KEY_VARIABLE, "").strip()
        http_client = openai.DefaultHttpxClient(
            # A redirect, or a proxy that is no tunnel, would show the texts to another machine.
            follow_redirects=False,
            trust_env=self.address.startswith("https:"),
            # The hook also sees the SDK's retries.
            event_hooks={"request": [lambda _: self.limit.count_one()]},
        )
        self._openai = openai.OpenAI(
            base_url=self.address,
            api_key=self._api_key or "none",
            max_retries=_MAX_RETRIES,
            timeout=_TIMEOUT_SECONDS,
            http_client=http_client,
        )

    def ask(self, message: str, form: Form) -> ServerAnswer:
        """Get the server's answer. It has no `top_tokens` if it is a refusal, or if there are no log-probabilities."""
        if form is Form.TOKENS:
            return self._ask_for_tokens(message) if self._settings[form].get("logprobs") else ServerAnswer()
        reply = self._send(message, form)
        if reply.was_cut_short() and (reply.shows_reasoning() or not reply.has_text()):
            raise TextError(f"{self.model_name} reached the token limit before it answered. {_THINKING_ADVICE}")
        return self._to_answer(reply, [])

    def _ask_for_tokens(self, message: str) -> ServerAnswer:
        """Ask until the drawn token holds a whole character. Otherwise llama.cpp and Ollama give no figures."""
        for _ in range(_MAX_DRAWS):
            reply = self._send(message, Form.TOKENS)
            if reply.is_refusal():
                return self._to_answer(reply, [])
            if reply.shows_reasoning():
                raise WhywordError(f"{self.model_name} reasons before it answers. {_THINKING_ADVICE}")
            first_token = reply.first_token()
            if first_token is not None and first_token.top_logprobs:
                top_tokens = first_token.alternatives()
                self._check_log_probs(top_tokens)
                self._has_shown_tokens = True
                return self._to_answer(reply, top_tokens)
            if reply.has_text() and not self._has_shown_tokens:
                return self._to_answer(reply, [])
        raise TextError(
            f"{self.address} keeps answering with nothing or part of a character, and so without log-probabilities. "
            f"Ask for answers such as A and B. The model may also be thinking. {_THINKING_ADVICE}"
        )

    def _send(self, message: str, form: Form) -> Reply:
        try:
            response = self._openai.chat.completions.with_raw_response.create(
                model=self.model_name, messages=[{"role": "user", "content": message}], extra_body=self._settings[form]
            )
            return msgspec.json.decode(response.content, type=Reply)
        except (openai.OpenAIError, msgspec.DecodeError) as error:
            # Without the original, whose message may quote the key.
            raise self._translate(error) from None

    def _translate(self, error: Exception) -> WhywordError:
        """Return a `TextError` where only this text may be at fault, and otherwise an error that ends the job."""
        if isinstance(error.__cause__, LimitError):
            # Older SDKs wrap what the hook raises.
            return error.__cause__
        cause = self._quote(error)
        match getattr(error, "status_code", 0):
            case HTTPStatus.BAD_REQUEST | HTTPStatus.FORBIDDEN | HTTPStatus.UNPROCESSABLE_ENTITY:
                return RejectedError(
                    f"{self.address} rejected the request. ({cause}) If it objects to a setting, change that with "
                    'extra_body (--extra-body), as in {"logprobs": false}. The value null leaves a setting out.'
                )
            case HTTPStatus.UNAUTHORIZED:
                return WhywordError(f"{self.address} refused the key. Set {_KEY_VARIABLE} to a valid one. ({cause})")
            case HTTPStatus.TOO_MANY_REQUESTS | HTTPStatus.PAYMENT_REQUIRED:
                return LimitError(
                    f"{self.address} takes no more requests for now. ({cause}) The answers so far are cached, so the "
                    "same command continues from here. Under a rate limit, give --batch-size 1."
                )
            case status if status == HTTPStatus.NOT_FOUND or 300 <= status < 400:
                return WhywordError(
                    f"{self.address} serves no model {self.model_name!r}. Check the name and the address. ({cause})"
                )
        return TextError(f"{self.address} gave no usable answer. ({cause})")

    def _check_log_probs(self, top_tokens: TopTokens) -> None:
        # Capped, so that a huge number cannot overflow.
        total_probability = sum(math.exp(min(log_prob, 1)) for _, log_prob in top_tokens)
        if not top_tokens or total_probability > _MAX_TOTAL_PROBABILITY:
            sample = self._quote(top_tokens[:3])
            raise TextError(f"{self.address} gave figures that are no log-probabilities: {sample}.")

    def _to_answer(self, reply: Reply, top_tokens: TopTokens) -> ServerAnswer:
        return ServerAnswer(
            top_tokens=top_tokens,
            words=self._without_key(reply.words()),
            is_refusal=reply.is_refusal(),
            prompt_tokens=reply.prompt_tokens(),
            served_model=self._quote(reply.model or ""),
        )

    def _quote(self, from_server: object) -> str:
        """Turn what the server sent into one short line without the API key."""
        return " ".join(self._without_key(str(from_server)).split())[:300]

    def _without_key(self, text: str) -> str:
        return text.replace(self._api_key, "***") if self._api_key else text


def _settings_for(form: Form, extra_body: Mapping[str, Any]) -> dict[str, Any]:
    """Lay the user's settings over the defaults. A value of None leaves that setting out."""
    settings = {**_DEFAULT_SETTINGS[form], **extra_body}
    if form is Form.WORDS:
        settings |= {"logprobs": None, "top_logprobs": None}
    return {name: value for name, value in settings.items() if value is not None}


def _normalize_address(server: str) -> str:
    """Find the API's base URL from a bare host, from that URL itself or from the URL of the chat endpoint."""
    url = urlsplit(server)
    if url.username or url.password or url.query:
        raise WhywordError(
            f"A server's address may hold no password or key, since runs record it. Set {_KEY_VARIABLE}."
        )
    if url.scheme not in ("http", "https") or not url.hostname:
        raise WhywordError(f"A server's address looks like http://localhost:8080/v1, but got {server!r}.")
    base_path = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return url._replace(path=base_path).geturl()
