"""Requests to a server that speaks OpenAI's chat protocol. None is paid twice, and none goes anywhere else."""

import math
import os
import sqlite3
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from whyword.display.progress import count_rows
from whyword.errors import LimitError, TextError, WhywordError, missing_extra_error
from whyword.models.contract import digest
from whyword.models.prompts.prompted import Prompted
from whyword.models.prompts.replies import Reply, TopTokens

try:
    import diskcache
    import openai
    import platformdirs
except ImportError:
    raise missing_extra_error("A server", "server") from None

_KEY_VARIABLE = "OPENAI_API_KEY"
# Requests in flight at once, unless batch_size says otherwise.
_DEFAULT_CONCURRENCY = 8
# How often the openai package sends a request again after a passing fault, such as a rate limit or a timeout.
_MAX_RETRIES = 4
_TIMEOUT_SECONDS = 60.0
# How often a message is sent in all while the server draws only part of a character.
_MAX_DRAWS = 8
# The protocol shows at most this many tokens, and some servers refuse more than the second number.
_TOP_TOKENS = 20
_FALLBACK_TOP_TOKENS = 5
# Servers round, so the probabilities that they show may sum to a little over 1.
_MAX_TOTAL_PROBABILITY = 1.05
# An error quotes no more of what a server sent.
_MAX_QUOTED_CHARACTERS = 300
_REDIRECT_STATUSES = range(300, 400)


class RequestLimit:
    """Counts requests against `most`, which is None for no limit. The clients of one command share one."""

    def __init__(self, most: int | None) -> None:
        self.most = most
        self.sent = 0
        self._lock = threading.Lock()

    def count_one(self, cache_folder: Path) -> None:
        """Count a request that is about to be sent, or raise at the limit."""
        with self._lock:
            if self.sent == self.most:
                raise LimitError(
                    f"Stopped at the limit of {self.most:,} requests. Their answers are kept in {cache_folder}, so "
                    "the same command continues from here. --max-requests raises the limit."
                )
            self.sent += 1


class Client:
    """Asks a server for the likeliest first tokens of its answers, and caches them on disk."""

    def __init__(self, source: Prompted, concurrency: int | None) -> None:
        self.address = _normalize_address(str(source.server))
        self._model_name = source.model
        self._concurrency = concurrency or _DEFAULT_CONCURRENCY

        self.limit = RequestLimit(source.max_requests)

        self._api_key = os.environ.get(_KEY_VARIABLE, "").strip()
        self._openai = _connect(self.address, self._api_key)
        self._settings: dict[str, Any] = {
            # Ollama knows the token limit only by this name.
            "max_tokens": 1,
            # At temperature 1, log-probabilities are the same before and after sampling.
            "temperature": 1,
            "logprobs": True,
            "top_logprobs": _TOP_TOKENS,
        }

        self.cache_folder = Path(source.cache or platformdirs.user_cache_path("whyword") / "answers").expanduser()
        self._cache = _open_cache(self.cache_folder)

    def ask(self, messages: Sequence[str], repeat: int = 0) -> list[TopTokens]:
        """The top tokens for each message, from the cache where possible. Each `repeat` is cached separately."""
        keys = [self._cache_key([message, repeat]) for message in messages]
        uncached = {key: message for key, message in zip(keys, messages, strict=True) if key not in self._cache}
        pool = ThreadPoolExecutor(self._concurrency)
        try:
            futures = [pool.submit(self._fetch_into_cache, key, message) for key, message in uncached.items()]
            for future in as_completed(futures):
                future.result()
                count_rows(1)
        finally:
            # Those under way are paid for, so they are waited for and kept.
            pool.shutdown(cancel_futures=True)
        # JSON has turned the tuples into lists.
        return [[(token, log_prob) for token, log_prob in self._cache[key]] for key in keys]

    def ask_afresh(self, message: str) -> None:
        """Send a message past the cache, to see that the server answers."""
        self._extract_top_tokens(self._request_reply(message))

    def cache_get(self, key_parts: Sequence[object]) -> Any:
        """What the cache holds under this key, for this server and model, or None."""
        return self._cache.get(self._cache_key(key_parts))

    def cache_setdefault(self, key_parts: Sequence[object], value: Any) -> Any:
        """Store the value unless the key has one already, and return the one that is stored."""
        self._cache.add(self._cache_key(key_parts), value)
        return self.cache_get(key_parts)

    def _cache_key(self, key_parts: Sequence[object]) -> str:
        return digest(self.address, self._model_name, *key_parts)

    def _fetch_into_cache(self, key: str, message: str) -> None:
        reply = self._request_reply(message)
        top_tokens = self._extract_top_tokens(reply)
        self._check_same_model(reply.model)
        self._cache[key] = top_tokens

    def _check_same_model(self, served_model: str) -> None:
        """Refuse to mix the answers of two models that were served under one name."""
        model_digest = digest(served_model)
        if self.cache_setdefault(["served"], model_digest) != model_digest:
            raise WhywordError(
                f"The server now runs {self._redact(served_model)}, but {self.cache_folder} holds another model's "
                f"answers under the name {self._model_name}. Use another name or another cache (--cache)."
            )

    def _request_reply(self, message: str) -> Reply:
        """Send the message until the reply is more than part of a character."""
        for _ in range(_MAX_DRAWS):
            self.limit.count_one(self.cache_folder)
            reply = self._send(message, self._settings)
            if not reply.is_partial_character():
                return reply
        raise TextError(f"{self.address} keeps answering with part of a character. Ask for answers such as A and B.")

    def _send(self, message: str, settings: dict[str, Any]) -> Reply:
        """Send one message. If the server refuses a setting that has an alternative, switch to that for good."""
        try:
            response = self._openai.chat.completions.with_raw_response.create(
                model=self._model_name, messages=[{"role": "user", "content": message}], **settings
            )
            return msgspec.json.decode(response.content, type=Reply)
        except (openai.OpenAIError, msgspec.DecodeError) as error:
            status = getattr(error, "status_code", None)
            cause = self._redact(error)
        # Handled out here, so that no traceback holds the error itself, which may quote the key.
        if status == HTTPStatus.BAD_REQUEST:
            adjusted_settings = _adjust_settings(settings, cause)
            if adjusted_settings is not None:
                self._settings = adjusted_settings
                return self._send(message, adjusted_settings)
        raise self._error_for(status, cause)

    def _error_for(self, status: int | None, cause: str) -> WhywordError:
        """A `TextError` where only this text may be at fault, and otherwise an error that ends the job."""
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return WhywordError(f"{self.address} refused the key. Set {_KEY_VARIABLE} to one that it knows. ({cause})")
        refuses_log_probs = status == HTTPStatus.BAD_REQUEST and "logprobs" in cause
        if status == HTTPStatus.NOT_FOUND or status in _REDIRECT_STATUSES or refuses_log_probs:
            return WhywordError(f"{self.address} gives no log-probabilities of a model {self._model_name!r}. ({cause})")
        return TextError(f"{self.address} gave no usable answer. ({cause})")

    def _extract_top_tokens(self, reply: Reply) -> TopTokens:
        """The reply's candidates for the first token, the likeliest first."""
        if not reply.choices:
            raise TextError(f"{self.address} gave a reply without an answer.")
        if reply.shows_reasoning():
            raise WhywordError(
                f"{self._model_name} reasons before it answers. Turn that off on the server, or use another."
            )
        first_token = reply.first_token()
        if first_token is None or not first_token.top_logprobs:
            raise WhywordError(
                f"{self.address} gave no log-probabilities of the likeliest tokens, and a label alone cannot be "
                "explained. Use a model and a version of the server that give top_logprobs."
            )
        top_tokens = first_token.alternatives()
        # Capped, so that a huge number cannot overflow.
        total_probability = sum(math.exp(min(log_prob, 1)) for _, log_prob in top_tokens)
        if not top_tokens or total_probability > _MAX_TOTAL_PROBABILITY:
            sample = self._redact(top_tokens[:3])
            raise TextError(f"{self.address} gave figures that are no log-probabilities: {sample}.")
        return sorted(top_tokens, key=lambda token_and_log_prob: -token_and_log_prob[1])

    def _redact(self, from_server: object) -> str:
        """One short line without the API key, fit to be quoted in an error."""
        text = str(from_server)
        if self._api_key:
            text = text.replace(self._api_key, "***")
        return " ".join(text.split())[:_MAX_QUOTED_CHARACTERS]


def _connect(address: str, api_key: str) -> openai.OpenAI:
    # A redirect, or a proxy that is no tunnel, would show the texts to another machine.
    http_client = openai.DefaultHttpxClient(follow_redirects=False, trust_env=address.startswith("https:"))
    return openai.OpenAI(
        base_url=address,
        api_key=api_key or "none",
        max_retries=_MAX_RETRIES,
        timeout=_TIMEOUT_SECONDS,
        http_client=http_client,
    )


def _open_cache(folder: Path) -> Any:
    try:
        # As JSON, since a pickle from a shared folder could run code.
        return diskcache.Cache(folder, disk=diskcache.JSONDisk, eviction_policy="none")
    except (OSError, sqlite3.Error) as error:
        raise WhywordError(f"Cannot keep answers in {folder}: {error}. Choose another (--cache).") from None


def _adjust_settings(settings: dict[str, Any], complaint: str) -> dict[str, Any] | None:
    """Settings that meet the server's complaint, or None if there are none."""
    if "max_completion_tokens" in complaint and "max_tokens" in settings:
        # OpenAI's newer models know the token limit by this name.
        return {name.replace("max_tokens", "max_completion_tokens"): value for name, value in settings.items()}
    if "logprobs" in complaint and settings["top_logprobs"] > _FALLBACK_TOP_TOKENS:
        return settings | {"top_logprobs": _FALLBACK_TOP_TOKENS}
    return None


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
