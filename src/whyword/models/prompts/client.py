"""Asking a server many messages, through a cache that is checked for new weights, and noticing cut prompts."""

import json
import threading
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path

import msgspec

from whyword.display.progress import count_rows
from whyword.errors import LimitError, TextError, WhywordError, warn
from whyword.models.answer_cache import AnswerCache
from whyword.models.prompts.connection import Connection, RejectedError
from whyword.models.prompts.drift import CLEAR_DRIFT, measure_drift
from whyword.models.prompts.prompted import Prompted
from whyword.models.prompts.replies import Form, ServerAnswer
from whyword.models.prompts.truncation import PADDING, TruncationCheck

# Requests in flight at once, unless batch_size says otherwise.
_DEFAULT_CONCURRENCY = 8
# How many of an earlier visit's answers are asked again before the rest are trusted. Words show less than figures.
_SPOT_CHECKS = {Form.TOKENS: 1, Form.WORDS: 10}
# During work, one answer is asked again this often.
_RECHECK_SECONDS = 60.0


class _Entry(msgspec.Struct):
    answer: ServerAnswer
    visit: str


class Client:
    """Asks a server, and caches its answers on disk.

    A *visit* is the life of one client. Its answers come from one model, so they are trusted or discarded together.
    """

    # A message with its answer from the present model. Later answers are compared with it, to notice new weights.
    _reference: tuple[str, Form, ServerAnswer] | None

    def __init__(self, source: Prompted, concurrency: int | None) -> None:
        self.connection = Connection(source)
        # Other settings may give other answers, so they count as part of the model.
        self.model_key = source.model + (json.dumps(dict(source.extra_body)) if source.extra_body else "")
        folder = Path(source.cache) if source.cache else None
        self.cache = AnswerCache(folder, self.connection.address, self.model_key)
        self._concurrency = concurrency or _DEFAULT_CONCURRENCY
        self._lock = threading.RLock()
        # By message, why it cannot be answered. Halving a batch would otherwise pay for it again and again.
        self._failures: dict[str, str] = {}
        self._begin_visit()

    def ask(self, messages: Sequence[str], form: Form, repeat: int = 0) -> list[ServerAnswer]:
        """Return an answer to each message, from the cache where possible. Each `repeat` is cached separately."""
        with self._lock:
            for message in messages:
                if message in self._failures:
                    raise TextError(self._failures[message])
            self._recheck_if_due()
            answers = self._ask(messages, form, repeat)
            # The longest goes first: if it was not cut, shorter ones need no check.
            for message in sorted(answers, key=len, reverse=True):
                self._check_whole(message, form, answers[message])
            if self._reference is None and messages:
                self._reference = (messages[0], form, answers[messages[0]])
            return [answers[message] for message in messages]

    def _begin_visit(self) -> None:
        self._visit = uuid.uuid4().hex
        self._passed_checks: Counter[tuple[str, Form]] = Counter()
        self._confirmed: set[tuple[str, Form]] = set()
        self._doubted_visits: set[str] = set()
        self._reference = None
        self._checked_at = time.monotonic()
        self._truncation = {form: TruncationCheck(partial(self._count_tokens, form=form)) for form in Form}

    def _ask(self, messages: Sequence[str], form: Form, repeat: int = 0) -> dict[str, ServerAnswer]:
        """Take the cached answers that can still be trusted, and fetch the rest."""
        entries = {
            message: self.cache.get([form.value, message, repeat], _Entry) for message in dict.fromkeys(messages)
        }
        hits = {
            message: entry
            for message, entry in entries.items()
            if entry and self._passes_spot_check(message, form, entry)
        }
        discarded = {visit for visit in {entry.visit for entry in hits.values()} if self._is_discarded(visit)}
        answers = {message: entry.answer for message, entry in hits.items() if entry.visit not in discarded}

        missing = [message for message in entries if message not in answers]
        if missing:
            answers |= self._fetch_all(missing, form, repeat)
        self._check_served_model(list(answers.values()))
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
                entry = _Entry(answers[message], self._visit)
                self.cache.set([form.value, message, repeat], msgspec.to_builtins(entry))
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

    def _passes_spot_check(self, message: str, form: Form, entry: _Entry) -> bool:
        """Ask again what an earlier visit was told, and discard its answers if the server now says otherwise."""
        if entry.visit == self._visit or (message, form) in self._confirmed:
            return True
        if self._passed_checks[entry.visit, form] >= _SPOT_CHECKS[form]:
            return True
        if self._is_discarded(entry.visit):
            return False
        model_name = self.connection.model_name
        try:
            most = self.connection.limit.most
            # Otherwise a command with a small limit would never get past its checks.
            if most is not None and len(self._confirmed) >= most / 2:
                raise TextError("At most half of max_requests goes into such checks.")
            drift = measure_drift(entry.answer, form, partial(self.connection.ask, message, form))
        except TextError as error:
            warn(f"Cached answers are used, though whyword cannot check that {model_name} still gives them. {error}")
            self._passed_checks[entry.visit, form] = _SPOT_CHECKS[form]
            return True
        if not drift:
            self._passed_checks[entry.visit, form] += 1
            self._confirmed.add((message, form))
            return True
        if drift > CLEAR_DRIFT or entry.visit in self._doubted_visits:
            self.cache.set(["discarded", entry.visit], True)
            warn(f"{model_name} no longer gives its cached answers, as with new weights. They are asked again.")
        # One small change may be chance, so the visit's next answer decides.
        self._doubted_visits.add(entry.visit)
        return False

    def _recheck_if_due(self) -> None:
        """Ask for the reference answer again once a minute, and stop the work if it has clearly changed."""
        if self._reference is None or time.monotonic() - self._checked_at < _RECHECK_SECONDS:
            return
        self._checked_at = time.monotonic()
        message, form, answer = self._reference
        try:
            drift = measure_drift(answer, form, partial(self.connection.ask, message, form))
        except (TextError, LimitError):
            # The next request meets these too, if there is one.
            return
        if drift > CLEAR_DRIFT:
            raise self._abandon_visit("The server's answers have changed, as with new weights")

    def _check_served_model(self, answers: Sequence[ServerAnswer]) -> None:
        """Stop the work if the server names another model than it did before."""
        if self._reference is not None:
            *_, reference_answer = self._reference
            answers = [reference_answer, *answers]
        names = list(dict.fromkeys(answer.served_model for answer in answers if answer.served_model))
        if len(names) > 1:
            raise self._abandon_visit(f"The server now runs {names[-1]}")

    def _abandon_visit(self, cause: str) -> WhywordError:
        """Discard all answers of this visit, since the time of the change is unknown, and return the error to raise."""
        self.cache.set(["discarded", self._visit], True)
        self._begin_visit()
        return WhywordError(
            f"{cause}, while whyword was asking {self.connection.model_name}. Two models' answers cannot be mixed, so "
            "start again."
        )

    def _count_tokens(self, message: str, form: Form) -> int | None:
        return self._ask([message], form)[message].prompt_tokens

    def _check_whole(self, message: str, form: Form, answer: ServerAnswer) -> None:
        """Fail the text if the server cut its prompt."""
        if not self._truncation[form].was_cut(message, answer.prompt_tokens):
            return
        # With a larger context, the server will answer otherwise.
        for cut_message in (message, message + PADDING):
            self.cache.set([form.value, cut_message, 0], None)
        self._failures[message] = (
            f"The prompt is too long for {self.connection.model_name}'s context, and the server cut it to "
            f"{answer.prompt_tokens:,} tokens. Shorten the text, or enlarge the context (for Ollama, num_ctx or "
            "OLLAMA_CONTEXT_LENGTH)."
        )
        raise TextError(self._failures[message])
