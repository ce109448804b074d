"""Asking a server many messages through a cache, and noticing new weights and cut prompts.

Ollama and vLLM give a model's name whatever its weights. Ollama drops the start of a prompt that passes its context,
and reports success.
"""

import json
import math
import threading
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from multiprocessing.pool import ThreadPool

import msgspec

from whyword.display.progress import count_rows
from whyword.errors import LimitError, TextError, WhywordError, warn
from whyword.models.caching import AnswerCache
from whyword.models.prompts.connection import Connection, Form, RejectedError, ServerAnswer
from whyword.models.prompts.prompted import Prompted

# Requests in flight at once, unless batch_size says otherwise.
_DEFAULT_CONCURRENCY = 8
# How many of an earlier visit's answers are asked again before the rest are trusted. Words show less than figures.
_SPOT_CHECKS = {"tokens": 1, "words": 10}
# During work, one answer is asked again this often.
_RECHECK_SECONDS = 60.0
# A sure model's first token hardly moves with its weights, but the log-probabilities of the next ones do.
_COMPARED_TOKENS = 5
# Just over one step of bfloat16 at the size of a usual logit.
_ROUNDING = 0.15
# One model's answers vary by less than this. llama.cpp's first answer after its start was up to 0.23 off.
_CLEAR_DRIFT = 0.5
# A change counts if it is this many times as large as the server's answers vary anyway.
_TIMES_THE_NOISE = 3
# No context is smaller than this many tokens, and a token holds at least a byte.
_SMALLEST_CONTEXT = 256
# It adds a few tokens with any tokenizer.
_PADDING = " 1 2"


class _Entry(msgspec.Struct):
    answer: ServerAnswer
    visit: str


class Client:
    """Asks a server, and caches its answers on disk.

    A *visit* is the life of one client. Its answers come from one model, so they are trusted or discarded together.
    """

    def __init__(self, source: Prompted, concurrency: int | None) -> None:
        self.connection = Connection(source)
        # Other settings may give other answers, so they count as part of the model.
        self.model_key = source.model + (json.dumps(dict(source.extra_body)) if source.extra_body else "")
        self.cache = AnswerCache(source.cache, self.connection.address, self.model_key)
        self._concurrency = concurrency or _DEFAULT_CONCURRENCY
        self._lock = threading.RLock()
        # By message, why it cannot be answered. Halving a batch would otherwise pay for it again and again.
        self._failures: dict[str, str] = {}
        self._begin_visit()

    def _begin_visit(self) -> None:
        self._visit = uuid.uuid4().hex
        # A message with its answer from the present model. Later answers are compared with it.
        self._reference: tuple[str, Form, ServerAnswer] | None = None
        self._checked_at = time.monotonic()
        self._passed_checks: Counter[tuple[str, Form]] = Counter()
        self._confirmed: set[tuple[str, Form]] = set()
        self._doubted_visits: set[str] = set()
        # The size of the longest prompt that was read whole, and the token counts of those that were cut.
        self._most_bytes = self._most_tokens = _SMALLEST_CONTEXT
        self._cut_counts: set[int] = set()

    def ask(self, messages: Sequence[str], form: Form, repeat: int = 0) -> list[ServerAnswer]:
        """Return an answer to each message, from the cache where possible. Each `repeat` is cached separately."""
        with self._lock:
            if failed := [message for message in messages if message in self._failures]:
                raise TextError(self._failures[failed[0]])
            self._recheck_if_due()
            answers = self._ask(messages, form, repeat)
            # The longest goes first: if it was not cut, shorter ones need no check.
            for message in sorted(answers, key=len, reverse=True):
                self._check_whole(message, form, answers[message].prompt_tokens)
            if self._reference is None and messages:
                self._reference = (messages[0], form, answers[messages[0]])
            return [answers[message] for message in messages]

    def _ask(self, messages: Sequence[str], form: Form, repeat: int = 0) -> dict[str, ServerAnswer]:
        """Take the cached answers that can still be trusted, and fetch the rest."""
        entries = {message: self.cache.get([form, message, repeat], _Entry) for message in messages}
        hits = {message: entry for message, entry in entries.items() if entry and self._trusts(message, form, entry)}
        discarded = {visit for visit in {entry.visit for entry in hits.values()} if self._is_discarded(visit)}
        answers = {message: entry.answer for message, entry in hits.items() if entry.visit not in discarded}
        if missing := [message for message in entries if message not in answers]:
            answers |= self._fetch_all(missing, form, repeat)

        earlier = [self._reference[-1]] if self._reference else []
        names = [answer.served_model for answer in [*earlier, *answers.values()] if answer.served_model]
        if new_names := [name for name in names if name != names[0]]:
            raise self._abandon_visit(f"The server now runs {new_names[0]}")
        return answers

    def _fetch_all(self, messages: Sequence[str], form: Form, repeat: int) -> dict[str, ServerAnswer]:
        """Send several messages at once, and cache the answers. After an error, those under way are still kept."""
        answers = {}
        errors: list[WhywordError] = []

        def fetch(message: str) -> None:
            if errors:
                return
            try:
                answers[message] = self.connection.ask(message, form)
                self.cache.set([form, message, repeat], msgspec.to_builtins(_Entry(answers[message], self._visit)))
            except WhywordError as error:
                errors.append(error)
                if isinstance(error, RejectedError):
                    self._failures[message] = str(error)

        # Unlike a ThreadPoolExecutor, this pool does not make Ctrl-C wait for a server that hangs.
        with ThreadPool(min(self._concurrency, len(messages))) as pool:
            for _ in pool.imap_unordered(fetch, messages):
                count_rows(1)
        if errors:
            raise errors[0]
        return answers

    def _is_discarded(self, visit: str) -> bool:
        return bool(self.cache.get(["discarded", visit]))

    def _trusts(self, message: str, form: Form, entry: _Entry) -> bool:
        """Ask again what an earlier visit was told, and discard its answers if the server now says otherwise."""
        is_checked = self._passed_checks[entry.visit, form] >= _SPOT_CHECKS[form] or (message, form) in self._confirmed
        if entry.visit == self._visit or is_checked:
            return True
        if self._is_discarded(entry.visit):
            return False
        model_name = self.connection.model_name
        try:
            most = self.connection.limit.most
            # Otherwise a command with a small limit would never get past its checks.
            if most is not None and len(self._confirmed) >= most / 2:
                raise TextError("At most half of max_requests goes into such checks.")
            drift = self._measure_drift(message, form, entry.answer)
        except TextError as error:
            warn(f"Cached answers are used, though whyword cannot check that {model_name} still gives them. {error}")
            self._passed_checks[entry.visit, form] = _SPOT_CHECKS[form]
            return True
        if not drift:
            self._passed_checks[entry.visit, form] += 1
            self._confirmed.add((message, form))
            return True
        if drift > _CLEAR_DRIFT or entry.visit in self._doubted_visits:
            self.cache.set(["discarded", entry.visit], True)
            warn(f"{model_name} no longer gives its cached answers, as with new weights. They are asked again.")
        # One small change may be chance, so the visit's next answer decides.
        self._doubted_visits.add(entry.visit)
        return False

    def _recheck_if_due(self) -> None:
        """Ask for the reference answer again once a minute, and stop the work if it has clearly changed."""
        if self._reference and time.monotonic() - self._checked_at >= _RECHECK_SECONDS:
            self._checked_at = time.monotonic()
            # The next request meets these errors too, if there is one.
            with suppress(TextError, LimitError):
                if self._measure_drift(*self._reference) > _CLEAR_DRIFT:
                    raise self._abandon_visit("The server's answers have changed, as with new weights")

    def _measure_drift(self, message: str, form: Form, old: ServerAnswer) -> float:
        """Ask a message again, and return how far the new answers lie from the old one, or 0 if noise explains it."""
        fresh = [self.connection.ask(message, form)]
        if _distance(old, fresh[0], form) <= _ROUNDING:
            return 0
        fresh += [self.connection.ask(message, form), self.connection.ask(message, form)]
        noise = max(_distance(first, second, form) for first, second in combinations(fresh, 2))
        nearest = min(_distance(old, answer, form) for answer in fresh)
        return nearest if nearest > max(_ROUNDING, _TIMES_THE_NOISE * noise) else 0

    def _abandon_visit(self, cause: str) -> WhywordError:
        """Discard all answers of this visit, since the time of the change is unknown, and return the error to raise."""
        self.cache.set(["discarded", self._visit], True)
        self._begin_visit()
        return WhywordError(f"{cause}. Two models' answers cannot be mixed, so start again.")

    def _check_whole(self, message: str, form: Form, tokens: int | None) -> None:
        """Fail the text if the server cut its prompt. That costs a request, so only new sizes of prompt are tried."""
        size = len(message.encode())
        if not tokens or (size <= self._most_bytes and tokens <= self._most_tokens and tokens not in self._cut_counts):
            return
        if not self._was_cut(message, form, tokens):
            self._most_bytes = max(self._most_bytes, size)
            self._most_tokens = max(self._most_tokens, tokens)
            return
        self._cut_counts.add(tokens)
        # With a larger context, the server will answer otherwise.
        for cut_message in (message, message + _PADDING):
            self.cache.set([form, cut_message, 0], None)
        self._failures[message] = (
            f"The prompt is too long for {self.connection.model_name}'s context, and the server cut it to {tokens:,} "
            "tokens. Shorten the text, or enlarge the context (for Ollama, num_ctx or OLLAMA_CONTEXT_LENGTH)."
        )
        raise TextError(self._failures[message])

    def _was_cut(self, message: str, form: Form, tokens: int) -> bool:
        """Whether the server's count of tokens stays the same when words are added to the message."""
        try:
            (padded,) = self._ask([message + _PADDING], form).values()
        except RejectedError:
            # A server that rejects a long prompt does not cut it.
            return False
        if padded.prompt_tokens is None or padded.prompt_tokens > tokens:
            return False
        # Some gateways give one count for everything.
        return self._ask(["Hi"], form)["Hi"].prompt_tokens != tokens


def _distance(first: ServerAnswer, second: ServerAnswer, form: Form) -> float:
    """The largest change in a likely token's log-probability. Answers of other kinds are infinitely far apart."""
    if _kind_of(first, form) != _kind_of(second, form):
        return math.inf
    if form == "words" or not first.top_tokens:
        return 0
    return max(_largest_fall(first, second), _largest_fall(second, first))


def _kind_of(answer: ServerAnswer, form: Form) -> tuple[object, ...]:
    """What never varies for one model. Another count of tokens shows another tokenizer, template or context."""
    # What follows the first sentence varies even at temperature 0.
    first_sentence = answer.words.strip().casefold().partition("\n")[0].partition(".")[0]
    content = first_sentence if form == "words" else bool(answer.top_tokens)
    return answer.served_model, answer.is_refusal, answer.prompt_tokens, content


def _largest_fall(before: ServerAnswer, after: ServerAnswer) -> float:
    # Reversed, so that of two tokens with one spelling the likelier stays.
    log_probs = dict(reversed(after.likeliest()))
    likely = before.likeliest()[:_COMPARED_TOKENS]
    if likely[0][0] not in log_probs:
        return math.inf
    # A token that is no longer shown has fallen at least to the last one shown.
    floor = min(log_probs.values())
    return max(log_prob - log_probs.get(token, floor) for token, log_prob in likely)
