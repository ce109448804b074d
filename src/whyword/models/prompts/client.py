"""Requests to a server that speaks OpenAI's chat protocol. None is paid twice, and none goes anywhere else."""

import math
import os
import sqlite3
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec

from whyword.display.progress import count_rows
from whyword.errors import LimitError, TextError, WhywordError, missing_extra
from whyword.models.contract import digest
from whyword.models.prompts.prompted import Prompted

try:
    import diskcache
    import openai
    import platformdirs
except ImportError:
    raise missing_extra("A server", "server") from None

KEY = "OPENAI_API_KEY"
_AT_ONCE, _RETRIES, _DRAWS, _SECONDS = 8, 4, 8, 60.0
# OpenAI and vLLM write -9999 for a token that has no figure.
_NO_FIGURE = -9000
_THINKING = ("<think", "<|channel", "[THINK")

# The likeliest first tokens, each with its log-probability.
Top = list[tuple[str, float]]


class _Token(msgspec.Struct):
    token: str
    logprob: float | None = None
    top_logprobs: "list[_Token] | None" = None


class _Logprobs(msgspec.Struct):
    content: list[_Token] | None = None


class _Choice(msgspec.Struct):
    message: dict[str, Any] = {}
    logprobs: _Logprobs | None = None


class _Reply(msgspec.Struct):
    choices: list[_Choice]
    model: str = ""
    usage: dict[str, Any] | None = None


class Client:
    def __init__(self, request: Prompted, at_once: int | None) -> None:
        self.address = _checked(str(request.server))
        self.sent, self.most = 0, request.max_requests
        self._model, self._at_once = request.model, at_once or _AT_ONCE
        self._key = os.environ.get(KEY, "").strip()
        # A redirect, or a proxy that is no tunnel, would show the texts to another machine.
        http = openai.DefaultHttpxClient(follow_redirects=False, trust_env=self.address.startswith("https:"))
        self._openai = openai.OpenAI(
            base_url=self.address, api_key=self._key or "none", max_retries=_RETRIES, timeout=_SECONDS, http_client=http
        )
        # Ollama knows only max_tokens. At temperature 1, figures are the same before and after sampling.
        self._settings: dict[str, Any] = {"max_tokens": 1, "temperature": 1, "logprobs": True, "top_logprobs": 20}
        self._counting = threading.Lock()
        self.folder = Path(request.cache or platformdirs.user_cache_path("whyword") / "answers").expanduser()
        try:
            # As JSON, since a pickle from a shared folder could run code.
            self._cache = diskcache.Cache(self.folder, disk=diskcache.JSONDisk, eviction_policy="none")
        except (OSError, sqlite3.Error) as error:
            raise WhywordError(f"Cannot keep answers in {self.folder}: {error}. Choose another (--cache).") from None

    def recalled(self, subject: Sequence[object]) -> Any:
        return self._cache.get(digest(self.address, self._model, *subject))

    def remembered(self, subject: Sequence[object], value: Any) -> Any:
        """The first value that was ever given for the subject, with this server and model."""
        self._cache.add(digest(self.address, self._model, *subject), value)
        return self.recalled(subject)

    def ask(self, messages: Sequence[str], turn: int = 0) -> list[Top]:
        """Another `turn` asks the same again."""
        keys = [digest(self.address, self._model, message, turn) for message in messages]
        new = {key: message for key, message in zip(keys, messages, strict=True) if key not in self._cache}
        pool = ThreadPoolExecutor(self._at_once)
        try:
            for done in as_completed([pool.submit(self._fetch, *pair) for pair in new.items()]):
                done.result()
                count_rows(1)
        finally:
            # Those under way are paid for, so they are waited for and kept.
            pool.shutdown(cancel_futures=True)
        return [[(token, logprob) for token, logprob in self._cache[key]] for key in keys]

    def _count(self) -> None:
        with self._counting:
            if self.sent == self.most:
                raise LimitError(
                    f"Stopped at the limit of {self.most:,} requests. Their answers are kept in {self.folder}, so "
                    "the same command continues from here. --max-requests raises the limit."
                )
            self.sent += 1

    def _reply(self, message: str) -> _Reply:
        for _ in range(_DRAWS):
            self._count()
            reply = self._send(message, self._settings)
            # llama.cpp gives no figures when the token that it happened to draw is only part of a character.
            if not any(own.message.get("content") == "\ufffd" and not own.logprobs for own in reply.choices):
                return reply
        raise TextError(f"{self.address} keeps answering with part of a character. Ask for answers such as A and B.")

    def _fetch(self, key: str, message: str) -> None:
        reply = self._reply(message)
        top = self._first_tokens(reply)
        if self.remembered(["served"], digest(reply.model)) != digest(reply.model):
            raise WhywordError(
                f"The server now runs {self._safe(reply.model)}, but {self.folder} holds another model's answers under "
                f"the name {self._model}. Use another name or another cache (--cache)."
            )
        self._cache[key] = top

    def _send(self, message: str, settings: dict[str, Any]) -> _Reply:
        try:
            response = self._openai.chat.completions.with_raw_response.create(
                model=self._model, messages=[{"role": "user", "content": message}], **settings
            )
            return msgspec.json.decode(response.content, type=_Reply)
        except (openai.OpenAIError, msgspec.DecodeError) as error:
            status, cause = getattr(error, "status_code", None), self._safe(error)
        # Raised out here, so that no traceback holds the error itself, which may quote the key.
        if status == 400 and (other := _adjusted(settings, cause)):
            self._settings = other
            return self._send(message, other)
        if status in (401, 403):
            raise WhywordError(f"{self.address} refused the key. Set {KEY} to one that it knows. ({cause})")
        if status == 404 or status in range(300, 400) or (status == 400 and "logprobs" in cause):
            raise WhywordError(f"{self.address} gives no log-probabilities of a model {self._model!r}. ({cause})")
        raise TextError(f"{self.address} gave no usable answer. ({cause})")

    def _first_tokens(self, reply: _Reply) -> Top:
        if not reply.choices:
            raise TextError(f"{self.address} gave a reply without an answer.")
        choice = reply.choices[0]
        # A server that ignores the token limit sends more, but only the first is the answer's beginning.
        first = next(iter((choice.logprobs and choice.logprobs.content) or ()), None)
        thought = ((reply.usage or {}).get("completion_tokens_details") or {}).get("reasoning_tokens")
        thought = thought or choice.message.get("reasoning_content") or choice.message.get("reasoning")
        if thought or (first and first.token.strip().startswith(_THINKING)):
            raise WhywordError(f"{self._model} reasons before it answers. Turn that off on the server, or use another.")
        if not first or not first.top_logprobs:
            raise WhywordError(
                f"{self.address} gave no log-probabilities of the likeliest tokens, and a label alone cannot be "
                "explained. Use a model and a version of the server that give top_logprobs."
            )
        top = [(own.token, own.logprob) for own in first.top_logprobs if own.logprob is not None]
        top = [(token, logprob) for token, logprob in top if logprob > _NO_FIGURE]
        if not top or sum(math.exp(min(logprob, 1)) for _, logprob in top) > 1.05:
            raise TextError(f"{self.address} gave figures that are no log-probabilities: {self._safe(top[:3])}.")
        return sorted(top, key=lambda pair: -pair[1])

    def _safe(self, said: object) -> str:
        text = str(said).replace(self._key, "***") if self._key else str(said)
        return " ".join(text.split())[:300]


def _adjusted(settings: dict[str, Any], complaint: str) -> dict[str, Any] | None:
    """OpenAI's newer models know the token limit by another name, and some servers show only five tokens."""
    if "max_completion_tokens" in complaint and "max_tokens" in settings:
        return {name.replace("max_tokens", "max_completion_tokens"): value for name, value in settings.items()}
    return settings | {"top_logprobs": 5} if "logprobs" in complaint and settings["top_logprobs"] > 5 else None


def _checked(server: str) -> str:
    parts = urlsplit(server)
    if parts.username or parts.password or parts.query:
        raise WhywordError(f"A server's address may hold no password or key, since runs record it. Set {KEY}.")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise WhywordError(f"A server's address looks like http://localhost:8080/v1, but got {server!r}.")
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1").geturl()
