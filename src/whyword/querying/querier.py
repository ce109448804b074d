"""The only code that sends a command's queries to a model."""

import hashlib
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.errors import GIVE_UP_AFTER, OutputError, TextError, WhywordError, blame
from whyword.models.contract import Model
from whyword.models.loading import load
from whyword.models.outputs import Threshold, describe_text
from whyword.models.parsing import Row
from whyword.text.units import Text, is_blank

# Texts are encoded and sent this many at a time, so that memory stays flat and a progress bar moves.
_BATCH_TEXTS = 128

Key = bytes
_Encoder = Callable[[Sequence[Text]], list[Row]]


class Budget:
    """Counts the rows sent to a model. Callers must check `remaining`, since `spend` enforces no limit."""

    def __init__(self, limit: int = sys.maxsize, parent: "Budget | None" = None) -> None:
        self.limit = limit
        self.spent = 0
        self._parent = parent
        self._lock = threading.Lock()

    @property
    def remaining(self) -> int:
        own = max(self.limit - self.spent, 0)
        return min(own, self._parent.remaining) if self._parent else own

    def spend(self, queries: int) -> None:
        with self._lock:
            self.spent += queries
        if self._parent is not None:
            self._parent.spend(queries)

    def portion(self, limit: int = sys.maxsize) -> "Budget":
        """A budget for one part of the work. What it spends is spent here too."""
        return Budget(limit, parent=self)


class Answers(NamedTuple):
    """`raw` outputs and `decided` classes, with shape (texts, classes). A `failed` text has NaN and no class."""

    raw: Floats
    decided: Masks
    failed: Masks


class _Query(NamedTuple):
    key: Key
    row: Row
    # What the row encodes, to name it if it fails. A row that a mask made of tokens has no text.
    text: Text | None = None


class Querier:
    """Asks one model. It sends no row twice, counts what it sends, and applies the model's own decision rule.

    `outputs` serves work that needs every answer, and raises for the row that fails. `answer` serves work that can go
    on without a text. A fault of the set-up is raised at once by both. Any thread may call them.
    """

    def __init__(self, model: Model, budget: Budget | None = None) -> None:
        self.model = model
        self.budget = budget or Budget()
        self._lock = threading.RLock()
        self._raw: dict[Key, Floats] = {}
        self._decided: dict[Key, Masks] = {}
        self._errors: dict[Key, str] = {}
        self._row_keys: dict[Key, Key] = {}
        # Only a prompted model's caveats need the rows again.
        self._prompted_rows: dict[Key, Row] = {}
        self._last_answered: Row | None = None
        self._failures_in_a_row = 0
        self._text_faults: tuple[type[WhywordError], ...] = (TextError,)

    def outputs(self, rows: Sequence[Row]) -> Floats:
        """Raw outputs with shape (rows, classes)."""
        queries = [_Query(_key_of(row), row) for row in rows]
        with self._lock:
            self._send_or_raise(_without_repeats([query for query in queries if query.key not in self._raw]))
            return self._stack([self._raw[query.key] for query in queries])

    def take_outputs_of(self, other: "Querier") -> None:
        """Start from the outputs that another querier of the same model has. They count as queries of this one."""
        self._raw, self._prompted_rows = other._raw.copy(), other._prompted_rows.copy()  # noqa: SLF001
        self.budget.spend(len(self._raw))

    def check_answered(self, text: Text) -> None:
        """Raise if a prompted model answers this text, which it has been sent, with none of the classes."""
        if self.model.prompted:
            self.model.check_answered(self.model.encode([text])[0])

    def decisions(self, rows: Sequence[Row]) -> Masks:
        """The classes that the model gives each row, with shape (rows, classes)."""
        return self._decide(rows, self.outputs(rows))

    def answer(
        self, texts: Sequence[Text], advance: Callable[[int], None] = lambda count: None, encode: _Encoder | None = None
    ) -> Answers:
        """The model's answers to whole texts. One that it fails on is set aside, and `failures` names it.

        One for which the budget has no room is not sent, and counts as failed too.

        `advance` is called with the number of texts just finished. `encode` replaces the model's own encoding.
        """
        text_keys = [_key_of((text, encode is None)) for text in texts]
        with self._lock:
            new_texts = {key: text for key, text in zip(text_keys, texts, strict=True) if not self._is_settled(key)}
            advance(len(texts) - len(new_texts))
            # By length, so that a batch needs little padding.
            keys = sorted(new_texts, key=lambda key: len(new_texts[key]))
            if keys and self._last_answered is None:
                self._find_one_that_works([new_texts[key] for key in keys], encode)
            for start in range(0, len(keys), _BATCH_TEXTS):
                batch_keys = keys[start : start + _BATCH_TEXTS]
                queries = self._encode([new_texts[key] for key in batch_keys], encode)
                self._send_or_set_aside(queries)
                self._row_keys.update(zip(batch_keys, (query.key for query in queries), strict=True))
                advance(len(queries))
            return self._collect([self._row_keys[key] for key in text_keys])

    def can_afford(self, texts: Sequence[Text]) -> bool:
        return self.count_affordable(texts) == len(texts)

    def count_affordable(self, texts: Sequence[Text]) -> int:
        """How many of the first texts `answer` could take within the budget. A repeat or a known text is free."""
        new: set[Key] = set()
        remaining = self.budget.remaining
        for place, text in enumerate(texts):
            if not self._is_settled(key := _key_of((text, True))):
                new.add(key)
            if len(new) > remaining:
                return place
        return len(texts)

    def discover_classes(self, texts: Sequence[Text]) -> None:
        """Ask about one text, or a few if that fails.

        Only by answering does a function show its classes, and a server whether it gives probabilities.
        """
        with self._lock:
            worded_texts = [text for text in texts if not is_blank(text)]
            if not self.model.classes or (self.model.path == "server" and worded_texts):
                self._find_one_that_works(worded_texts, None)

    def adopt_threshold(self, threshold: Threshold | None, texts: Sequence[Text]) -> None:
        """Decide by another model's threshold, unless this one has its own or gives only labels, as `texts` show."""
        if not threshold or self.model.threshold:
            return
        with self._lock:
            self._find_one_that_works([text for text in texts if not is_blank(text)], None)
            if not self.model.labels_only:
                self.model = load(self.model, threshold=threshold)
                self._decided.clear()

    def trust_set_up(self) -> None:
        """From now on, treat an invalid output as the failure of one text, and not as a mistake in the set-up."""
        self._text_faults = (TextError, OutputError)

    @contextmanager
    def limited_to(self, queries: int) -> Iterator[None]:
        """Limit `budget` to this many queries inside the block. Only one thread may do so at a time."""
        whole = self.budget
        self.budget = whole.portion(queries)
        try:
            yield
        finally:
            self.budget = whole

    @property
    def failures(self) -> list[str]:
        """A message for each text that was set aside, which names the text and the cause."""
        with self._lock:
            return list(self._errors.values())

    def failure_notes(self) -> list[str]:
        """A sentence on the texts that were set aside, if there are any."""
        failures = self.failures
        if not failures:
            return []
        if len(failures) == 1:
            return [f"The model failed on one text, which was set aside. {failures[0]}"]
        return [f"The model failed on {len(failures):,} texts, which were set aside. The first: {failures[0]}"]

    def all_outputs(self) -> Floats:
        """The raw outputs of all rows so far, in the order in which they were sent."""
        with self._lock:
            return self._stack(list(self._raw.values()))

    def gives_only_labels(self) -> bool:
        """Whether the model says so, or has answered several rows, and each with nothing but 0 and 1."""
        if self.model.labels_only:
            return True
        if self.model.outputs.kind not in ("probabilities", "multilabel"):
            return False
        with self._lock:
            return len(self._raw) > 1 and all(np.isin(raw, (0, 1)).all() for raw in self._raw.values())

    def caveats(self, originals: int) -> list[str]:
        """What a prompted model says of its answers so far. The first `originals` rows were the user's texts."""
        with self._lock:
            if not self._prompted_rows:
                return []
            raw = self._stack([self._raw[key] for key in self._prompted_rows])
            return self.model.caveats(list(self._prompted_rows.values()), raw, min(originals, len(raw)))

    def _is_settled(self, text_key: Key) -> bool:
        row_key = self._row_keys.get(text_key)
        return row_key in self._decided or row_key in self._errors

    def _encode(self, texts: Sequence[Text], encode: _Encoder | None) -> list[_Query]:
        try:
            rows = (encode or self.model.encode)(texts)
        except TextError as error:
            if len(texts) > 1:
                return [query for text in texts for query in self._encode([text], encode)]
            unreadable = _Query(_key_of(texts[0]), None, texts[0])
            self._errors[unreadable.key] = _name_failure(unreadable, error)
            return [unreadable]
        return [_Query(_key_of(row), row, text) for row, text in zip(rows, texts, strict=True)]

    def _send(self, queries: Sequence[_Query]) -> Floats:
        self.budget.spend(len(queries))
        return self.model.run([query.row for query in queries])

    def _keep(self, queries: Sequence[_Query], raw: Floats) -> None:
        self._raw.update(zip((query.key for query in queries), raw, strict=True))
        if self.model.prompted:
            self._prompted_rows.update((query.key, query.row) for query in queries)

    def _decide(self, rows: Sequence[Row], raw: Floats) -> Masks:
        with blame("The model"):
            own = self.model.decide(rows) if self.model.decide else None
        return self.model.decisions(self.model.outputs.values(raw), own)

    def _send_or_raise(self, queries: Sequence[_Query]) -> None:
        """A batch that fails is halved until the row at fault stands alone."""
        if not queries:
            return
        try:
            self._keep(queries, self._send(queries))
        except TextError as error:
            if len(queries) == 1:
                raise TextError(_name_failure(queries[0], error)) from error
            for half in _halves(queries):
                self._send_or_raise(half)

    def _send_or_set_aside(self, queries: Sequence[_Query]) -> None:
        pending = [query for query in queries if query.key not in self._decided and query.key not in self._errors]
        # Halving a batch that failed costs queries that nobody planned, so the budget's end is held here.
        pending = _without_repeats(pending)[: self.budget.remaining]
        if not pending:
            return
        rows = [query.row for query in pending]
        try:
            unsent = [query for query in pending if query.key not in self._raw]
            outputs = dict(zip((query.key for query in unsent), self._send(unsent), strict=True))
            raw = self._stack(
                [outputs[query.key] if query.key in outputs else self._raw[query.key] for query in pending]
            )
            decided = self._decide(rows, raw)
        except self._text_faults as error:
            if len(pending) == 1:
                self._set_aside(pending[0], error)
                return
            for half in _halves(pending):
                self._send_or_set_aside(half)
            return
        refusals = []
        for query, row_raw, row_decided in zip(pending, raw, decided, strict=True):
            try:
                self.model.check_answered(query.row)
                # That check spares the empty text, which explanations need. As a whole text, it has no class either.
                if self.model.prompted and not row_decided.any():
                    raise TextError("The model's answer gives no class.")
            except TextError as refusal:
                refusals.append((query, refusal))
            else:
                self._keep([query], row_raw[None])
                self._decided[query.key] = row_decided
                self._last_answered = query.row
        for query, cause in refusals:
            self._set_aside(query, cause)
        if len(refusals) < len(pending):
            self._failures_in_a_row = 0

    def _set_aside(self, query: _Query, error: WhywordError) -> None:
        self._errors[query.key] = _name_failure(query, error)
        self._failures_in_a_row += 1
        if self._failures_in_a_row < GIVE_UP_AFTER or self._last_answered is None or not self.budget.remaining:
            return
        # After several failures in a row, a row that worked is sent again, to tell bad texts from a broken model.
        self.budget.spend(1)
        try:
            self.model.run_afresh(self._last_answered)
        except TextError as error:
            raise WhywordError(f"The model has stopped working, even on a text that it answered. {error}") from error
        self._failures_in_a_row = 0

    def _find_one_that_works(self, texts: list[Text], encode: _Encoder | None) -> None:
        """Try a few texts singly, so that a model that answers none costs a few queries and not a whole batch."""
        for place in np.unique(np.linspace(0, len(texts) - 1, GIVE_UP_AFTER, dtype=int)).tolist():
            self._send_or_set_aside(self._encode([texts[place]], encode))
            if self._last_answered is not None:
                return
        if len(self._errors) == 1:
            raise TextError(self.failures[0])
        raise WhywordError(f"The first {len(self._errors)} texts all failed. {self.failures[0]}")

    def _collect(self, keys: Sequence[Key]) -> Answers:
        no_outputs = np.full(len(self.model.classes), np.nan)
        no_class = np.zeros(len(self.model.classes), bool)
        raw = self._stack([self._raw.get(key, no_outputs) for key in keys])
        decided = np.array([self._decided.get(key, no_class) for key in keys], bool).reshape(raw.shape)
        return Answers(raw, decided, failed=np.array([key not in self._decided for key in keys], bool))

    def _stack(self, outputs: Sequence[Floats]) -> Floats:
        return np.array(outputs, np.float64).reshape(len(outputs), len(self.model.classes))


def _key_of(row: object) -> Key:
    content = row.tobytes() if isinstance(row, np.ndarray) else repr(row).encode()
    return hashlib.sha256(content).digest()


def _without_repeats(queries: Sequence[_Query]) -> list[_Query]:
    return list({query.key: query for query in queries}.values())


def _halves(queries: Sequence[_Query]) -> tuple[Sequence[_Query], Sequence[_Query]]:
    middle = len(queries) // 2
    return queries[:middle], queries[middle:]


def _name_failure(query: _Query, error: WhywordError) -> str:
    """The error's message, with the text in it."""
    text = query.row if isinstance(query.row, str | tuple) else query.text
    if text is None or describe_text(text) in str(error):
        return str(error)
    return f"On {describe_text(text)}: {error}"
