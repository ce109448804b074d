"""A prompted model behind a server, which shows the likeliest first tokens of its answer, or only its words."""

import math
import sys
from collections.abc import Sequence

import numpy as np
import regex
from scipy.special import logsumexp, softmax

from whyword.arrays import Floats, Masks
from whyword.errors import TextError, quoted_list, warn
from whyword.models.contract import LoadOptions, Model, digest
from whyword.models.outputs import Outputs
from whyword.models.parsing import ParsedText, Row, parse_visible
from whyword.models.prompts.client import Client
from whyword.models.prompts.prompted import Prompted, describe_coverage, fit_to_prompt, split_prompt, texts_for
from whyword.models.prompts.readings import Reading, check_first_words_differ, read_first_tokens, read_words
from whyword.text.units import Splitter, Text, from_segments, is_blank, replace_surrogates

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
