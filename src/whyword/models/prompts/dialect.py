"""Getting an answer from a server, whichever of the protocol's settings it takes."""

import math
import threading
from enum import Enum
from typing import Any

from whyword.errors import TextError, WhywordError
from whyword.models.prompts.connection import Connection, RejectedError
from whyword.models.prompts.replies import Reply, ServerAnswer, TopTokens

# How often a message is sent in all while the token that the server draws has no text.
_MAX_DRAWS = 8
# The protocol shows at most this many tokens, and some servers refuse more than the second number.
_TOP_TOKENS = 20
_FALLBACK_TOP_TOKENS = 5
# Limits on an answer's tokens: room for a short sentence, and for reasoning that cannot be turned off.
_SENTENCE_TOKENS = 32
_REASONING_TOKENS = 4096
# Servers round, so the probabilities that they show may sum to a little over 1.
_MAX_TOTAL_PROBABILITY = 1.05

Settings = dict[str, Any]


class Form(Enum):
    """What is asked for: the likeliest first tokens of the answer, or its likeliest words."""

    TOKENS = "tokens"
    WORDS = "words"


# Ollama knows the token limit only as max_tokens. It and OpenAI turn thinking off by reasoning_effort.
_FIRST_SETTINGS: dict[Form, Settings] = {
    Form.TOKENS: {
        "max_tokens": 1,
        "reasoning_effort": "none",
        # At temperature 1, log-probabilities are the same before and after sampling.
        "temperature": 1,
        "logprobs": True,
        "top_logprobs": _TOP_TOKENS,
    },
    Form.WORDS: {"max_tokens": _SENTENCE_TOKENS, "reasoning_effort": "none", "temperature": 0},
}
# How vLLM and llama.cpp turn thinking off. Others reject it, so it is sent only to a model that still thinks.
_TEMPLATE_SWITCH: Settings = {"extra_body": {"chat_template_kwargs": {"enable_thinking": False}}}


class Dialect:
    """Changes a request's settings until the server answers, and keeps those that worked."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._settings = dict(_FIRST_SETTINGS)
        self._has_shown_tokens = False

    def ask(self, message: str, form: Form, stop: threading.Event) -> ServerAnswer:
        """The answer has no `top_tokens` if it is a refusal, or if the server gives no log-probabilities."""
        if form is Form.WORDS:
            return self._to_answer(self._negotiate(message, form, stop))
        try:
            return self._draw_tokens(message, stop)
        except RejectedError as error:
            if self._has_shown_tokens or "logprobs" not in str(error).lower():
                raise
            return ServerAnswer()

    def _draw_tokens(self, message: str, stop: threading.Event) -> ServerAnswer:
        """llama.cpp and Ollama give no figures when the token that they happen to draw has no whole character."""
        for _ in range(_MAX_DRAWS):
            reply = self._negotiate(message, Form.TOKENS, stop)
            if reply.is_refusal():
                return self._to_answer(reply)
            first_token = reply.first_token()
            if first_token is not None and first_token.top_logprobs:
                if reply.shows_reasoning():
                    raise WhywordError(
                        f"{self._connection.model_name} reasons before it answers, though asked not to. Turn that off "
                        "on the server, or use another model."
                    )
                top_tokens = self._checked(first_token.alternatives())
                self._has_shown_tokens = True
                return self._to_answer(reply, top_tokens)
            if not self._has_shown_tokens and (reply.has_text() or reply.shows_reasoning()):
                return self._to_answer(reply)
        raise TextError(
            f"{self._connection.address} keeps answering with nothing or part of a character, and so without "
            "log-probabilities. Ask for answers such as A and B."
        )

    def _negotiate(self, message: str, form: Form, stop: threading.Event) -> Reply:
        settings = self._settings[form]
        while True:
            try:
                reply = self._connection.send(message, settings, stop)
            except RejectedError as error:
                adjusted = _meet_complaint(settings, str(error).lower(), form)
                if adjusted is None:
                    raise
            else:
                adjusted = _meet_reply(settings, reply, form)
                if adjusted is None:
                    # Only now, since a complaint may have been about the text.
                    self._settings[form] = settings
                    return reply
            settings = adjusted

    def _checked(self, top_tokens: TopTokens) -> TopTokens:
        # Capped, so that a huge number cannot overflow.
        total_probability = sum(math.exp(min(log_prob, 1)) for _, log_prob in top_tokens)
        if not top_tokens or total_probability > _MAX_TOTAL_PROBABILITY:
            sample = self._connection.redact(top_tokens[:3])
            raise TextError(f"{self._connection.address} gave figures that are no log-probabilities: {sample}.")
        return top_tokens

    def _to_answer(self, reply: Reply, top_tokens: TopTokens | None = None) -> ServerAnswer:
        return ServerAnswer(
            top_tokens=top_tokens or [],
            words=self._connection.without_key(reply.words()),
            is_refusal=reply.is_refusal(),
            prompt_tokens=reply.prompt_tokens(),
            served_model=self._connection.redact(reply.model or ""),
        )


def _meet_complaint(settings: Settings, complaint: str, form: Form) -> Settings | None:
    """Settings that meet the server's complaint, or None if there are none."""
    if "max_completion_tokens" in complaint and "max_tokens" in settings:
        # OpenAI's newer models know the token limit by this name.
        return _without(settings, "max_tokens") | {"max_completion_tokens": settings["max_tokens"]}
    if "reasoning_effort" in settings and ("reasoning" in complaint or "think" in complaint):
        return _without(settings, "reasoning_effort")
    if "temperature" in settings and "temperature" in complaint:
        return _without(settings, "temperature")
    if settings.get("extra_body") and "chat_template_kwargs" in complaint:
        # Left empty, so that it is not tried again.
        return settings | {"extra_body": {}}
    if "logprobs" in complaint and settings.get("top_logprobs", 0) > _FALLBACK_TOP_TOKENS:
        return settings | {"top_logprobs": _FALLBACK_TOP_TOKENS}
    if any(words in complaint for words in ("output limit", "max_tokens", "max_completion_tokens", "output_tokens")):
        return _with_room(settings, _SENTENCE_TOKENS if form is Form.TOKENS else _REASONING_TOKENS)
    return None


def _meet_reply(settings: Settings, reply: Reply, form: Form) -> Settings | None:
    """Settings with which the model may get to its answer, or None if it did or there are none."""
    if reply.shows_reasoning() and "extra_body" not in settings:
        return settings | _TEMPLATE_SWITCH
    if form is Form.WORDS and reply.was_cut_short() and (reply.shows_reasoning() or not reply.has_text()):
        return _with_room(settings, _REASONING_TOKENS)
    if reply.was_cut_short() and not reply.words() and reply.first_token() is None:
        # The one token may have opened reasoning, which shows only in a longer answer.
        return _with_room(settings, _SENTENCE_TOKENS)
    return None


def _with_room(settings: Settings, tokens: int) -> Settings | None:
    name = "max_tokens" if "max_tokens" in settings else "max_completion_tokens"
    return settings | {name: tokens} if settings[name] < tokens else None


def _without(settings: Settings, name: str) -> Settings:
    return {key: value for key, value in settings.items() if key != name}
