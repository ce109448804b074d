"""A prompted model behind a server, which shows the likeliest first tokens of its answer, or only its words."""

import sys
from collections.abc import Sequence

import numpy as np
import regex

from whyword.arrays import Floats, Masks
from whyword.errors import TextError, warn
from whyword.models.contract import Model, digest
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.models.parsing import ParsedText, Row, parse_visible
from whyword.models.prompts.client import Client
from whyword.models.prompts.first_tokens import check_first_words_differ
from whyword.models.prompts.prompted import Prompted, fit_to_prompt, split_prompt, texts_for
from whyword.models.prompts.readings import Reading, describe_readings, read_first_tokens, read_words
from whyword.models.prompts.replies import Form
from whyword.text.cleaning import replace_surrogates
from whyword.text.units import Splitter, Text, from_segments, is_blank

# The extra requests, for each prompt, that measure how the answers to one text vary.
_NOISE_REPEATS = 2
# Matches just inside the bracket of what looks like a control token, such as <|im_end|>, </s> or [INST].
_INSIDE_CONTROL_TOKEN = regex.compile(
    r"(?<=<)(?=[|｜]|/?(?:s|think|[be]os|(?:start|end)_of_turn)>)|(?<=\[)(?=/?INST\])"
)
# Put in there, it keeps a server from reading those characters as a control token.
_ZERO_WIDTH_SPACE = "\u200b"


class ServerModel(Model):
    """A prompted model on a server. Its rows are texts, and its raw outputs the classes' log-probabilities.

    If the first answer shows that the server gives none, they are probabilities of 0 and 1 instead.
    """

    prompted = True
    path = "server"
    device = "server"
    noise = "the server's answers to one text vary"

    def __init__(self, source: Prompted, options: LoadOptions) -> None:
        self._answers = source.answers
        self._source = source
        self._pieces = split_prompt(source.prompt)
        self._client = Client(source, concurrency=options.batch_size)
        super().__init__(f"{source.model} at {self._client.connection.address}", Outputs("logits"), list(self._answers))
        self.limited = source.max_requests is not None
        self.decide = self._decide
        self._outputs_are_known = False
        self._noise_is_measured = False

    def _read(self, text: Text, units: str | Splitter) -> ParsedText:
        if any(_INSIDE_CONTROL_TOKEN.search(part) for part in texts_for(self._pieces, text)):
            warn("The text holds what a server may read as a control token. It is sent with a zero-width space inside.")
        return parse_visible(text, (), units)

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        return [from_segments(texts_for(self._pieces, text)) for text in texts]

    def alone(self, texts: Sequence[Text]) -> list[Row]:
        return self.encode([fit_to_prompt(self._pieces, text) if isinstance(text, str) else text for text in texts])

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
            (answer,) = self._client.ask([self._fill_prompt(row)], Form.TOKENS)
            if answer.top_tokens:
                check_first_words_differ(self._answers)
            elif not answer.is_refusal:
                self.labels_only = True
                self.outputs = Outputs("probabilities")
            self._outputs_are_known = not answer.is_refusal

    def _readings(self, rows: Sequence[Row], repeat: int = 0) -> list[Reading]:
        messages = [self._fill_prompt(row) for row in rows]
        if self.labels_only:
            return read_words(self._client, messages, self._answers)
        return read_first_tokens(self._client, messages, self._answers, repeat)

    def _decide(self, rows: Sequence[Row]) -> Masks:
        """Mark the likeliest class of each row, and no class for a refusal."""
        decided = np.zeros((len(rows), len(self.classes)), bool)
        for index, reading in enumerate(self._readings(rows)):
            decided[index, reading.raw.argmax()] = reading.why_no_class is None
        return decided

    def run_afresh(self, row: Row) -> None:
        self._client.connection.ask(self._fill_prompt(row), Form.WORDS if self.labels_only else Form.TOKENS)

    @property
    def requests_sent(self) -> int:
        return self._client.connection.limit.sent

    def share_request_limit(self, other: Model) -> None:
        if isinstance(other, ServerModel):
            self._client.connection.limit = other._client.connection.limit

    def _fill_prompt(self, text: Text) -> str:
        message = self._pieces[0]
        for part, piece in zip(texts_for(self._pieces, text), self._pieces[1:], strict=True):
            message += _INSIDE_CONTROL_TOKEN.sub(_ZERO_WIDTH_SPACE, part) + piece
        return replace_surrogates(message)

    def _measure_noise(self, text: Text) -> float:
        """Ask about one text several times, and return the range of its logit. That is cached for each prompt."""
        key = ["noise", self._source.prompt, self._answers]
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
        return describe_readings(self._readings(rows), self.classes, whole, self.labels_only)

    def announce(self, requests: int) -> None:
        connection = self._client.connection
        limit_clause = ""
        if connection.limit.most is not None:
            limit_clause = f" It stops after {connection.limit.most - connection.limit.sent:,} in all."
        print(
            f"This may need up to {requests + _NOISE_REPEATS:,} requests to {connection.address}, and more to check "
            f"doubtful answers.{limit_clause} Answers are kept in {self._client.cache.folder}, and are used again.",
            file=sys.stderr,
        )

    def fingerprint(self) -> str:
        # Without the address, since a restarted server may have another port.
        return digest(self._client.model_key, self._source.prompt, self._answers)
