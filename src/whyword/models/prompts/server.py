"""A prompted model behind a server, which shows only the likeliest first tokens of its answer."""

import math
import sys
from collections.abc import Sequence

import numpy as np
import regex

from whyword.arrays import Floats, Masks
from whyword.errors import TextError, quoted_list, warn
from whyword.models.contract import Model, digest
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.models.parsing import ParsedText, Row, parse_visible
from whyword.models.prompts.client import Client
from whyword.models.prompts.coverage import TOKENS_TO_NAME, describe_likeliest, find_low_coverage, low_coverage_note
from whyword.models.prompts.first_tokens import check_first_words_differ, score_classes
from whyword.models.prompts.prompted import TEXT_PLACEHOLDER, Prompted, require_single_text
from whyword.models.prompts.replies import TopTokens
from whyword.text.cleaning import replace_surrogates
from whyword.text.units import Splitter, Text, is_blank

# The extra requests, for each prompt, that measure how the answers to one text vary.
_NOISE_REPEATS = 2
# Matches just inside the bracket of what looks like a control token, such as <|im_end|>, </s> or [INST].
_INSIDE_CONTROL_TOKEN = regex.compile(
    r"(?<=<)(?=[|｜]|/?(?:s|think|[be]os|(?:start|end)_of_turn)>)|(?<=\[)(?=/?INST\])"
)
# Put in there, it keeps a server from reading those characters as a control token.
_ZERO_WIDTH_SPACE = "\u200b"


class ServerModel(Model):
    """A row is the text itself. The raw outputs are the log-probabilities of the classes' answers."""

    prompted = True
    path = "server"
    device = "server"
    noise = "the server's answers to one text vary"

    def __init__(self, source: Prompted, options: LoadOptions) -> None:
        self._answers = source.answers
        self._prompt = source.prompt
        check_first_words_differ(self._answers)
        self._client = Client(source, concurrency=options.batch_size)
        super().__init__(f"{source.model} at {self._client.address}", Outputs("logits"), list(self._answers))
        self.limited = source.max_requests is not None
        self._noise_is_measured = False

    def _read(self, text: Text, units: str | Splitter, html_breaks: bool) -> ParsedText:
        if _INSIDE_CONTROL_TOKEN.search(require_single_text(text)):
            warn("The text holds what a server may read as a control token. It is sent with a zero-width space inside.")
        return parse_visible(text, (), units, html_breaks)

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        return [require_single_text(text) for text in texts]

    def _run(self, rows: Sequence[Row]) -> Floats:
        raw = self._class_log_probs(rows)
        if not self._noise_is_measured and not is_blank(rows[0]):
            self.rounding = self._measure_noise(rows[0])
            self._noise_is_measured = True
        return raw

    def run_afresh(self, row: Row) -> None:
        self._client.ask_afresh(self._fill_prompt(row))

    def share_request_limit(self, other: Model) -> None:
        if isinstance(other, ServerModel):
            self._client.limit = other._client.limit

    def _ask(self, texts: Sequence[str], repeat: int = 0) -> list[TopTokens]:
        return self._client.ask([self._fill_prompt(text) for text in texts], repeat)

    def _fill_prompt(self, text: str) -> str:
        escaped = _INSIDE_CONTROL_TOKEN.sub(_ZERO_WIDTH_SPACE, text)
        return replace_surrogates(self._prompt.replace(TEXT_PLACEHOLDER, escaped))

    def _class_log_probs(self, texts: Sequence[str], repeat: int = 0) -> Floats:
        return np.array([score_classes(top_tokens, self._answers).log_probs for top_tokens in self._ask(texts, repeat)])

    def _measure_noise(self, text: str) -> float:
        """The range of the predicted class's logit when one text is asked again. It is cached for each prompt."""
        key = ["noise", self._prompt, self._answers]
        noise: float | None = self._client.cache_get(key)
        if noise is not None:
            return noise
        raw = np.vstack([self._class_log_probs([text], repeat) for repeat in range(_NOISE_REPEATS + 1)])
        logits = self.outputs.logit(raw, int(raw[0].argmax()))
        return float(self._client.cache_setdefault(key, float(np.ptp(logits))))

    def check_answered(self, row: Row) -> None:
        (top_tokens,) = self._ask([row])
        if score_classes(top_tokens, self._answers).is_upper_bound.all() and not is_blank(row):
            advice = describe_likeliest(_likeliest_tokens(top_tokens))
            raise TextError(f"No class is among the server's {len(top_tokens)} likeliest tokens. {advice}")

    def caveats(self, rows: Sequence[Row], raw: Floats, whole: int) -> list[str]:
        top_tokens_by_row = self._ask(rows)
        row_scores = [score_classes(top_tokens, self._answers) for top_tokens in top_tokens_by_row]
        notes = []

        typical = find_low_coverage(raw[:whole])
        if typical is not None:
            notes.append(low_coverage_note(typical.coverage, _likeliest_tokens(top_tokens_by_row[typical.row])))

        is_upper_bound = np.array([scores.is_upper_bound for scores in row_scores])
        if is_upper_bound.any():
            notes.append(self._upper_bound_note(raw, is_upper_bound))

        partial_answers = {token for scores in row_scores[:whole] for token in scores.partial_answers}
        if partial_answers:
            tokens = quoted_list(sorted(partial_answers))
            notes.append(f"A server shows only first tokens, so {tokens} counts as the whole answer.")
        return notes

    def _upper_bound_note(self, raw: Floats, is_upper_bound: Masks) -> str:
        names = quoted_list(np.array(self.classes)[is_upper_bound.any(axis=0)])
        affected_rows = is_upper_bound.any(axis=1).sum()
        largest_bound = self.outputs.values(raw)[is_upper_bound].max()
        return (
            f"In {affected_rows:,} of {len(is_upper_bound):,} answers, {names} was not among the tokens that the "
            f"server showed. There its probability is an upper bound, too high by at most {largest_bound:.2g}."
        )

    def announce(self, requests: int) -> None:
        client = self._client
        limit_clause = ""
        if client.limit.most is not None:
            limit_clause = f", and stops after {client.limit.most - client.limit.sent:,}"
        print(
            f"This may need up to {requests + _NOISE_REPEATS:,} requests to {client.address}{limit_clause}. "
            f"Answers are kept in {client.cache_folder}, and those there already cost nothing.",
            file=sys.stderr,
        )

    def fingerprint(self) -> str:
        # Without the address, since a restarted server may have another port.
        model_name, _, _ = self.name.rpartition(" at ")
        return digest(model_name, self._prompt, self._answers)


def _likeliest_tokens(top_tokens: TopTokens) -> list[tuple[str, float]]:
    """The first few, with probabilities in place of log-probabilities."""
    return [(token, math.exp(log_prob)) for token, log_prob in top_tokens[:TOKENS_TO_NAME]]
