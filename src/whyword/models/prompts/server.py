"""A prompted model behind a server, whose answer is read from its likeliest first tokens, or else from its words.

In doubt an answer gives no class, since a wrong class would go unnoticed.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import regex
from scipy.special import logsumexp, softmax

from whyword.arrays import Floats, Masks
from whyword.errors import TextError, WhywordError, quoted_list, warn
from whyword.models.contract import LoadOptions, Model, digest
from whyword.models.outputs import Outputs
from whyword.models.parsing import ParsedText, Row, parse_visible
from whyword.models.prompts.client import Client
from whyword.models.prompts.connection import ServerAnswer
from whyword.models.prompts.prompted import (
    Prompted,
    classes_sharing_an_answer,
    describe_coverage,
    describe_likeliest,
    fit_to_prompt,
    split_prompt,
    texts_for,
)
from whyword.text.units import Splitter, Text, from_segments, is_blank, replace_surrogates, split_words

# Servers round their numbers, so what the top tokens leave is never taken as less than this.
_MIN_REMAINING_PROBABILITY = 1e-6
# A share of the answers' probability that is too small to matter.
_NEGLIGIBLE_SHARE = 0.01
# The exponential of a much lower number is 0 in float64, whose logarithm is not finite.
_MIN_LOG_PROB = -700
# How refusals begin, in English. A token of so few letters may begin any word of any language.
_REFUSAL_OPENERS = ("i", "i'm", "sorry", "as", "unfortunately", "apologies")
_FEW_LETTERS = 2
# If the classes hold less of the probability than this, the model is saying something else.
_TRACE_COVERAGE = 0.001
# Stands for each class's probability where a server shows no figures with a refusal.
_TRACE_PROBABILITY = 1e-6

_REASONING = regex.compile(r"^.*(?:</think>|\[/THINK\])|^\s*(?:<think>|\[THINK\]).*", regex.DOTALL)
# Markdown, quotes and JSON around an answer. An underscore inside a name stays.
_DECORATION = regex.compile(r"```\w*|[*`\"“”{}\[\]()]|(?<!\w)[_'#]+|[_']+(?!\w)")
_SENTENCE_END = regex.compile(r"[.!](?=\s|$)|[\n。！]")
# What may stand before the answer: "Label:" or "The review is". No word of it may deny or hedge.
_LEAD_IN = r"(?:[\w' ]+:\s*|[\w' ]+\b(?:is|as|be|are|was|it's)\s+)?"
# What may follow it in the same sentence.
_REASON = r"(?:\s*[,;:，]\s*.*|\s+[-–—]\s.*|\s+(?:because|since)\b.*)?"
_DENIAL = regex.compile(r"\b(?:not|never|neither|whether|if|unclear|unsure|cannot)\b|n't\b", regex.IGNORECASE)
_REFUSAL = regex.compile(
    r"\b(?:sorry|as an ai|i(?: am|'m)? (?:cannot|can't|can not|won't|will not|unable|not able|refuse))\b",
    regex.IGNORECASE,
)

AnswersByClass = Mapping[str, Sequence[str]]
# The extra requests, for each prompt, that measure how the answers to one text vary.
_NOISE_REPEATS = 2
# Matches just inside the bracket of what looks like a control token, such as <|im_end|>, </s> or [INST].
_INSIDE_CONTROL_TOKEN = regex.compile(
    r"(?<=<)(?=[|｜]|/?(?:s|think|[be]os|(?:start|end)_of_turn)>)|(?<=\[)(?=/?INST\])"
)
_LABELS_ONLY_NOTE = (
    "The server gives no log-probabilities, so its answer is read as a label, with outputs of 0 and 1. That hides how "
    "sure the model is, and any effect too small to change the answer. New weights that change few answers may go "
    "unnoticed, so give them another name or cache."
)


class Reading(NamedTuple):
    # By class. They are all equal for a refusal.
    raw: Floats
    answer: ServerAnswer
    why_no_class: str | None = None
    # The classes that no top token belongs to alone, so that their log-probability is only an upper bound.
    bounded_columns: Sequence[int] = ()
    # The tokens that were taken for a longer answer, and that matter.
    partial_answers: Sequence[str] = ()
    # Whether the first tokens leave it open that the model gives a class. "I" begins "Insult" and "I cannot".
    may_be_refusal: bool = False


def read_first_tokens(answer: ServerAnswer, answers_by_class: AnswersByClass) -> Reading:
    """Give each class the log-probability of the top tokens with which its answers begin."""
    if answer.is_refusal:
        return Reading(np.full(len(answers_by_class), math.log(_TRACE_PROBABILITY)), answer, _why_no_class(answer))
    if not answer.top_tokens:
        raise TextError("The server gave no log-probabilities for this text, though it does for others.")
    shown = [(token, math.exp(max(log_prob, _MIN_LOG_PROB))) for token, log_prob in answer.top_tokens]
    probabilities: dict[str, float] = defaultdict(float)
    for token, probability in shown:
        # Some servers write a token's leading space as the vocabulary does.
        probabilities[regex.sub(r"^[▁Ġ]", " ", token)] += probability
    columns_by_token = _match_first_tokens(list(probabilities), answers_by_class)

    # By class: the probability of the tokens that only it begins with, and of those that it shares.
    exclusive, shared = np.zeros((2, len(answers_by_class)))
    for token, columns in columns_by_token.items():
        totals = exclusive if len(columns) == 1 else shared
        totals[list(columns)] += probabilities[token]
    negligible = _NEGLIGIBLE_SHARE * exclusive.sum()
    if shared.max() > max(negligible, _NEGLIGIBLE_SHARE):
        raise _shared_token_error(np.array(list(answers_by_class))[shared == shared.max()])

    # A hidden token is no likelier than the last of the top tokens, and all hidden ones share what those leave.
    # vLLM lists the token that it drew first, however unlikely, so that one bounds nothing.
    last_probability = min(probability for _, probability in shown[1:] or shown)
    remaining = max(1 - sum(probabilities.values()), _MIN_REMAINING_PROBABILITY)
    hidden_bounds = np.minimum([last_probability * len(answers) for answers in answers_by_class.values()], remaining)
    log_probs = np.log(np.where(exclusive > 0, exclusive, hidden_bounds + shared))
    if not exclusive.any():
        advice = describe_likeliest(answer.likeliest())
        return Reading(log_probs, answer, f"No class is among the server's {len(shown)} likeliest tokens. {advice}")

    whole = set().union(*answers_by_class.values())
    partial = [token for token in columns_by_token if token not in whole and probabilities[token] > negligible]
    likeliest = max(probabilities, key=lambda token: probabilities[token])
    is_short_part = likeliest in partial and len(likeliest.strip()) <= _FEW_LETTERS
    is_doubtful = is_short_part or likeliest.strip().casefold() in _REFUSAL_OPENERS or exclusive.sum() < _TRACE_COVERAGE
    return Reading(log_probs, answer, None, np.flatnonzero(exclusive == 0).tolist(), partial, is_doubtful)


def _match_first_tokens(tokens: Sequence[str], answers_by_class: AnswersByClass) -> dict[str, set[int]]:
    """By token, the classes with an answer whose first token it is: the longest with which the answer begins."""
    columns_by_token: dict[str, set[int]] = defaultdict(set)
    for column, answers in enumerate(answers_by_class.values()):
        for answer in answers:
            if prefixes := [token for token in tokens if token.strip() and answer.startswith(token)]:
                columns_by_token[max(prefixes, key=len)].add(column)
    return columns_by_token


def check_first_words_differ(answers_by_class: AnswersByClass) -> None:
    """Refuse two classes whose answers begin with the same word. An underscore ends a word too."""

    def first_word(answer: str) -> str:
        words = split_words(answer.replace("_", " "))
        return answer[: words[0][1]] if words else answer

    first_words = {name: map(first_word, answers) for name, answers in answers_by_class.items()}
    if names := classes_sharing_an_answer(first_words):
        raise _shared_token_error(names)


def _shared_token_error(names: Iterable[str]) -> WhywordError:
    return WhywordError(
        f"The answers of {quoted_list(names)} share their first token, and a server shows no other. Ask for answers "
        "that begin differently, such as A and B, and name them in classes."
    )


def read_words(answer: ServerAnswer, answers_by_class: AnswersByClass) -> Reading:
    """Give the class that the answer names the probability 1."""
    count = len(answers_by_class)
    column = None if answer.is_refusal else read_label(answer.words, answers_by_class)
    if column is None:
        return Reading(np.full(count, 1 / count), answer, _why_no_class(answer))
    return Reading(np.eye(count)[column], answer)


def read_label(words: str, answers_by_class: AnswersByClass) -> int | None:
    """Return the column of the class that the first sentence names, or None if it does not name exactly one."""
    answers = [(answer, column) for column, answers in enumerate(answers_by_class.values()) for answer in answers]
    # Exactly first, since two classes may differ only in case or in signs.
    if (exact := dict(answers).get(words.strip())) is not None:
        return exact

    plain = _undecorated(_REASONING.sub("", words))
    sentence = _SENTENCE_END.split(plain, maxsplit=1)[0].strip().casefold()
    spellings = [(_undecorated(answer).casefold(), column) for answer, column in answers]
    columns = {column for spelling, column in spellings if spelling == sentence}
    columns = columns or {column for spelling, column in spellings if _gives(sentence, spelling)}
    # As in "positive, negative or neutral".
    parts = {part.strip() for part in regex.split(r"[,;]|\b(?:or|and|but)\b", sentence)}
    listed = {column for spelling, column in spellings if spelling in parts}
    return columns.pop() if len(columns) == 1 and listed <= columns and not _REFUSAL.search(plain) else None


def _undecorated(words: str) -> str:
    return _DECORATION.sub("", words.replace("’", "'")).strip()


def _gives(sentence: str, spelling: str) -> bool:
    match = regex.fullmatch(f"({_LEAD_IN}){regex.escape(spelling)}{_REASON}", sentence, regex.IGNORECASE)
    return match is not None and not _DENIAL.search(match[1])


def _why_no_class(answer: ServerAnswer) -> str:
    words = answer.words.strip()[:80]
    if answer.is_refusal:
        return f"The server refused to answer: {words!r}." if words else "The server's filter held the answer back."
    return f"The answer {words!r} gives no class. Ask for one of the classes alone, or name its answers in classes."


class ServerModel(Model):
    """A prompted model on a server. Its rows are texts, and its raw outputs the classes' log-probabilities.

    If the first answer shows that the server gives none, they are probabilities of 0 and 1 instead.
    """

    prompted = True
    path = "server"
    device = "server"
    noise = "the server's answers to one text vary"
    _outputs_are_known = False
    _noise_is_measured = False

    def __init__(self, source: Prompted, options: LoadOptions) -> None:
        self._answers = source.answers
        self._prompt = source.prompt
        self._pieces = split_prompt(source.prompt)
        self._client = Client(source, concurrency=options.batch_size)
        self._connection = self._client.connection
        super().__init__(f"{source.model} at {self._connection.address}", options, "logits", list(self._answers))
        self.limited = source.max_requests is not None
        self.decide = self._decide

    def _read(self, text: Text, units: str | Splitter) -> ParsedText:
        if any(_INSIDE_CONTROL_TOKEN.search(part) for part in texts_for(self._pieces, text)):
            warn("The text holds what a server may read as a control token. It is sent with a zero-width space inside.")
        return parse_visible(text, (), units)

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        return [from_segments(texts_for(self._pieces, text)) for text in texts]

    def alone(self, texts: Sequence[Text]) -> list[Row]:
        return self.encode([fit_to_prompt(self._pieces, text) for text in texts])

    def _run(self, rows: Sequence[Row]) -> Floats:
        self._learn_outputs(rows)
        raw = np.array([reading.raw for reading in self._readings(rows)])
        if not self._noise_is_measured and not self.labels_only and not is_blank(rows[0]):
            self.rounding = self._measure_noise(rows[0])
            self._noise_is_measured = True
        return raw

    def _learn_outputs(self, rows: Sequence[Row]) -> None:
        """Ask singly until an answer shows whether the server gives log-probabilities. A refusal does not."""
        for row in rows:
            if self._outputs_are_known:
                return
            (answer,) = self._client.ask([self._fill_prompt(row)], "tokens")
            if answer.top_tokens:
                check_first_words_differ(self._answers)
            elif not answer.is_refusal:
                self.labels_only = True
                self.outputs = Outputs("probabilities")
            self._outputs_are_known = not answer.is_refusal

    def _readings(self, rows: Sequence[Row], repeat: int = 0) -> list[Reading]:
        messages = [self._fill_prompt(row) for row in rows]
        if self.labels_only:
            return self._read_words(messages)
        answers = self._client.ask(messages, "tokens", repeat)
        readings = [read_first_tokens(answer, self._answers) for answer in answers]
        # Where the first tokens may begin a refusal, the words decide. A refusal favours no class.
        doubtful = [index for index, reading in enumerate(readings) if reading.may_be_refusal]
        for index, worded in zip(doubtful, self._read_words([messages[index] for index in doubtful]), strict=True):
            if worded.why_no_class:
                even = logsumexp(readings[index].raw) - math.log(len(self.classes))
                readings[index] = Reading(np.full(len(self.classes), even), answers[index], worded.why_no_class)
        return readings

    def _read_words(self, messages: Sequence[str]) -> list[Reading]:
        return [read_words(answer, self._answers) for answer in self._client.ask(messages, "words")]

    def _decide(self, rows: Sequence[Row]) -> Masks:
        """Mark the likeliest class of each row, and no class for a refusal."""
        decided = np.zeros((len(rows), len(self.classes)), bool)
        for index, reading in enumerate(self._readings(rows)):
            decided[index, reading.raw.argmax()] = reading.why_no_class is None
        return decided

    def run_afresh(self, row: Row) -> None:
        self._connection.ask(self._fill_prompt(row), "words" if self.labels_only else "tokens")

    @property
    def requests_sent(self) -> int:
        return self._connection.limit.sent

    def share_request_limit(self, other: Model) -> None:
        if isinstance(other, ServerModel):
            self._connection.limit = other._connection.limit

    def _fill_prompt(self, text: Text) -> str:
        """Put the text into the prompt. A zero-width space keeps a server from reading a control token in it."""
        message = self._pieces[0]
        for part, piece in zip(texts_for(self._pieces, text), self._pieces[1:], strict=True):
            message += _INSIDE_CONTROL_TOKEN.sub("\N{ZERO WIDTH SPACE}", part) + piece
        return replace_surrogates(message)

    def _measure_noise(self, text: Text) -> float:
        """Ask about one text several times, and return the range of its logit. That is cached for each prompt."""
        key = ["noise", self._prompt, self._answers]
        noise: float | None = self._client.cache.get(key, float)
        if noise is None:
            raw = np.array([self._readings([text], repeat)[0].raw for repeat in range(_NOISE_REPEATS + 1)])
            noise = float(np.ptp(self.outputs.logit(raw, int(raw[0].argmax()))))
            self._client.cache.set(key, noise)
        return noise

    def check_answered(self, row: Row) -> None:
        (reading,) = self._readings([row])
        if reading.why_no_class is not None and not is_blank(row):
            raise TextError(reading.why_no_class)

    def caveats(self, rows: Sequence[Row], raw: Floats, whole: int) -> list[str]:
        readings = self._readings(rows)
        notes = [_LABELS_ONLY_NOTE] if self.labels_only else []
        if reasons := [reading.why_no_class for reading in readings if reading.why_no_class]:
            notes.append(
                f"In {len(reasons):,} of {len(rows):,} answers, the model gave no class. Those favour none, so a word "
                f"may score for keeping the model from refusing. The first: {reasons[0]}"
            )
        if not self.labels_only:
            notes += describe_coverage(raw[:whole], lambda row: readings[row].answer.likeliest())
        if bounded := [reading for reading in readings if reading.bounded_columns]:
            names = sorted({self.classes[column] for reading in bounded for column in reading.bounded_columns})
            largest = max(softmax(reading.raw)[reading.bounded_columns].max() for reading in bounded)
            notes.append(
                f"In {len(bounded):,} of {len(rows):,} answers, {quoted_list(names)} was not among the tokens that the "
                f"server showed. There its probability is an upper bound, too high by at most {largest:.2g}."
            )
        if tokens := sorted({token for reading in readings for token in reading.partial_answers}):
            notes.append(f"A server shows only first tokens, so {quoted_list(tokens)} counts as the whole answer.")
        return notes

    def announce(self, requests: int) -> None:
        limit = self._connection.limit
        limit_clause = "" if limit.most is None else f" It stops after {limit.most - limit.sent:,} in all."
        print(
            f"This may need up to {requests + _NOISE_REPEATS:,} requests to {self._connection.address}, and more to "
            f"check doubtful answers.{limit_clause} Answers are kept in {self._client.cache.folder} for reuse.",
            file=sys.stderr,
        )

    def fingerprint(self) -> str:
        # Without the address, since a restarted server may have another port.
        return digest(self._client.model_key, self._prompt, self._answers)
