"""One request to a server that speaks OpenAI's chat protocol. Every try is counted, and none goes anywhere else."""

import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import msgspec

from whyword.errors import LimitError, TextError, WhywordError, missing_extra_error
from whyword.models.prompts.limits import Pacer, RequestLimit
from whyword.models.prompts.replies import Reply

try:
    import openai
except ImportError:
    raise missing_extra_error("A server", "server") from None

_KEY_VARIABLE = "OPENAI_API_KEY"
# How often a request is sent again after a passing fault, such as a timeout. Each pause is twice the last.
_MAX_RETRIES = 4
_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 60.0
_TIMEOUT_SECONDS = 60.0
# An error quotes no more of what a server sent.
_MAX_QUOTED_CHARACTERS = 300
_REDIRECT_STATUSES = range(300, 400)
_PASSING_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, *range(500, 600))


class RejectedError(TextError):
    """The server will not take this request, for its text or for one of its settings."""


class _Fault(NamedTuple):
    # None if no whole reply came.
    status: int | None
    cause: str
    retry_after: float | None = None


class Connection:
    """Sends a message, keeps to the server's rate limit, and tries again after a passing fault."""

    def __init__(self, server: str, model_name: str, max_requests: int | None) -> None:
        self.address = _normalize_address(server)
        self.model_name = model_name
        self.limit = RequestLimit(max_requests)
        self._pacer = Pacer()
        self._api_key = os.environ.get(_KEY_VARIABLE, "").strip()
        self._openai = _connect(self.address, self._api_key)

    def send(self, message: str, settings: Mapping[str, Any], stop: threading.Event) -> Reply:
        retries = 0
        while True:
            self._pacer.wait_for_turn(stop)
            if stop.is_set():
                raise TextError("The request was given up.")
            self.limit.count_one()
            outcome = self._try_once(message, settings)
            if isinstance(outcome, Reply):
                self._pacer.speed_up()
                return outcome
            # OpenAI gives an empty account the status of a rate limit.
            if outcome.status == HTTPStatus.TOO_MANY_REQUESTS and "insufficient_quota" not in outcome.cause:
                self._pacer.slow_down(outcome.retry_after, outcome.cause)
                continue
            may_pass = outcome.status is None or outcome.status in _PASSING_STATUSES
            if not may_pass or retries == _MAX_RETRIES:
                raise self._error_for(outcome)
            pause = outcome.retry_after or _FIRST_PAUSE_SECONDS * 2**retries
            stop.wait(min(pause, _LONGEST_PAUSE_SECONDS))
            retries += 1

    def redact(self, from_server: object) -> str:
        """One short line without the API key, fit to be quoted in an error."""
        return " ".join(self.without_key(str(from_server)).split())[:_MAX_QUOTED_CHARACTERS]

    def without_key(self, text: str) -> str:
        return text.replace(self._api_key, "***") if self._api_key else text

    def _try_once(self, message: str, settings: Mapping[str, Any]) -> Reply | _Fault:
        """A fault is returned, so that no traceback holds the error itself, which may quote the key."""
        try:
            response = self._openai.chat.completions.with_raw_response.create(
                model=self.model_name, messages=[{"role": "user", "content": message}], **settings
            )
            reply = msgspec.json.decode(response.content, type=Reply)
        except openai.APIStatusError as error:
            cause = self.redact(f"{error.code}: {error}" if error.code else error)
            return _Fault(error.status_code, cause, _retry_after(error.response.headers))
        except (openai.OpenAIError, msgspec.DecodeError) as error:
            return _Fault(None, self.redact(error))
        return reply if reply.choices else _Fault(None, "A reply without an answer.")

    def _error_for(self, fault: _Fault) -> WhywordError:
        """A `TextError` where only this text may be at fault, and otherwise an error that ends the job."""
        status, cause, _ = fault
        # OpenAI forbids some models' log-probabilities to a good key, and gateways forbid what they filter.
        forbids_request = status == HTTPStatus.FORBIDDEN and any(
            word in cause.lower() for word in ("logprobs", "moderation", "flagged")
        )
        if status in (HTTPStatus.BAD_REQUEST, HTTPStatus.UNPROCESSABLE_ENTITY) or forbids_request:
            return RejectedError(f"{self.address} rejected the request. ({cause})")
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return WhywordError(f"{self.address} refused the key. Set {_KEY_VARIABLE} to one that it knows. ({cause})")
        if status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.PAYMENT_REQUIRED):
            return LimitError(f"The account at {self.address} has no credit left. Add some, and run again. ({cause})")
        if status == HTTPStatus.NOT_FOUND or status in _REDIRECT_STATUSES:
            return WhywordError(
                f"{self.address} serves no model {self.model_name!r}. Check the name and the address. ({cause})"
            )
        return TextError(f"{self.address} gave no usable answer. ({cause})")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks to wait, if it gives a number."""
    for name, seconds_per_unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            seconds = float(headers[name]) * seconds_per_unit
            if seconds > 0:
                return seconds
    return None


def _connect(address: str, api_key: str) -> openai.OpenAI:
    # A redirect, or a proxy that is no tunnel, would show the texts to another machine.
    http_client = openai.DefaultHttpxClient(follow_redirects=False, trust_env=address.startswith("https:"))
    return openai.OpenAI(
        base_url=address,
        api_key=api_key or "none",
        # The package's retries would pass the count and the pace.
        max_retries=0,
        timeout=_TIMEOUT_SECONDS,
        http_client=http_client,
    )


def _normalize_address(server: str) -> str:
    """The API's base URL, from a bare host, that URL itself or the URL of the chat endpoint."""
    url = urlsplit(server)
    if url.username or url.password or url.query:
        raise WhywordError(
            f"A server's address may hold no password or key, since runs record it. Set {_KEY_VARIABLE}."
        )
    if url.scheme not in ("http", "https") or not url.hostname:
        raise WhywordError(f"A server's address looks like http://localhost:8080/v1, but got {server!r}.")
    base_path = url.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    return url._replace(path=base_path).geturl()
