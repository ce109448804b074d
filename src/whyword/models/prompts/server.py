"""A prompted model behind a server, which shows only the likeliest first tokens of its answer."""

import math
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import regex
from scipy.special import logsumexp

from whyword.arrays import Floats, Masks
from whyword.errors import TextError, WhywordError, quoted_list, warn
from whyword.models.contract import Model, digest
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs
from whyword.models.parsing import ParsedText, Row, read_visible
from whyword.models.prompts.client import Client, Top
from whyword.models.prompts.prompted import (
    LOW_COVERAGE,
    TEXT_PLACEHOLDER,
    Prompted,
    describe_likeliest,
    low_coverage_note,
    require_single_text,
)
from whyword.text.cleaning import encodable
from whyword.text.units import Splitter, Text, is_blank, split_words

_REPEATS = 2
# Servers round their figures, so what the shown tokens leave is never taken as less than this.
_LEAST_LEFT = 1e-6
# A share of the answers' probability that is too small to matter.
_SLIGHT = 0.01
# Where a zero-width space keeps a server from reading a text's characters as a control token.
_CONTROL = regex.compile(r"(?<=<)(?=[|｜]|/?(?:s|think|[be]os|(?:start|end)_of_turn)>)|(?<=\[)(?=/?INST\])")


class Scored(NamedTuple):
    """By class: the log-probability, and whether it is only an upper bound."""

    raw: Floats
    bounded: Masks
    # The tokens that were taken for a longer answer, and that matter.
    beginnings: list[str]


class ServerModel(Model):
    prompted = True
    path = "server"
    device = "server"
    noise = "the server's answers to one text vary"

    def __init__(self, request: Prompted, options: LoadOptions) -> None:
        self._answers, self._prompt = request.answers, request.prompt
        _check_first_words(self._answers)
        self._client = Client(request, options.batch_size)
        super().__init__(f"{request.model} at {self._client.address}", Outputs("logits"), list(self._answers))
        self.limited = request.max_requests is not None
        self._measured = False

    def _read(self, text: Text, units: str | Splitter, breaks: bool) -> ParsedText:
        if _CONTROL.search(require_single_text(text)):
            warn("The text holds what a server may read as a control token. It is sent with a zero-width space inside.")
        return read_visible(text, (), units, breaks)

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        return [require_single_text(text) for text in texts]

    def _ask(self, rows: Sequence[str], turn: int = 0) -> list[Top]:
        messages = [self._prompt.replace(TEXT_PLACEHOLDER, _CONTROL.sub("\u200b", row)) for row in rows]
        return self._client.ask([encodable(message) for message in messages], turn)

    def _run(self, rows: Sequence[Row]) -> Floats:
        raw = np.array([score(top, self._answers).raw for top in self._ask(rows)])
        if not self._measured and not is_blank(rows[0]):
            self._measure_noise(rows[0])
        return raw

    def _measure_noise(self, row: str) -> None:
        """Once for each prompt, the first text is asked again."""
        key = ["noise", self._prompt, self._answers]
        if (noise := self._client.recalled(key)) is None:
            raw = np.array([score(self._ask([row], turn)[0], self._answers).raw for turn in range(_REPEATS + 1)])
            noise = self._client.remembered(key, float(np.ptp(self.outputs.logit(raw, int(raw[0].argmax())))))
        self.rounding, self._measured = noise, True

    def check_answered(self, row: Row) -> None:
        (top,) = self._ask([row])
        if score(top, self._answers).bounded.all() and not is_blank(row):
            raise TextError(
                f"No class is among the server's {len(top)} likeliest tokens. {describe_likeliest(_likeliest(top))}"
            )

    def caveats(self, rows: Sequence[Row], raw: Floats, whole: int) -> list[str]:
        tops = self._ask(rows)
        scored = [score(top, self._answers) for top in tops]
        notes = []
        coverages = np.exp(logsumexp(raw[:whole], axis=1))
        if np.median(coverages) < LOW_COVERAGE:
            typical = np.argsort(coverages)[(whole - 1) // 2]
            notes.append(low_coverage_note(coverages[typical], _likeliest(tops[typical])))
        if (bounded := np.array([own.bounded for own in scored])).any():
            names = quoted_list(np.array(self.classes)[bounded.any(axis=0)])
            notes.append(
                f"In {bounded.any(axis=1).sum():,} of {len(rows):,} answers, {names} was not among the tokens that the "
                "server showed. There its probability is an upper bound, too high by at most "
                f"{self.outputs.values(raw)[bounded].max():.2g}."
            )
        if beginnings := sorted({token for own in scored[:whole] for token in own.beginnings}):
            notes.append(f"A server shows only first tokens, so {quoted_list(beginnings)} counts as the whole answer.")
        return notes

    def announce(self, requests: int) -> None:
        limit = "" if self._client.most is None else f", and stops after {self._client.most - self._client.sent:,}"
        print(
            f"This may need up to {requests + _REPEATS:,} requests to {self._client.address}{limit}. "
            f"Answers are kept in {self._client.folder}, and those there already cost nothing.",
            file=sys.stderr,
        )

    def fingerprint(self) -> str:
        # Without the address, since a restarted server may have another port.
        return digest(self.name.rpartition(" at ")[0], self._prompt, self._answers)


def score(top: Top, answers: Mapping[str, Sequence[str]]) -> Scored:
    """An answer's first token is the longest shown one with which it begins."""
    shown: dict[str, float] = defaultdict(float)
    for token, logprob in top:
        # Some servers write a token's leading space as the vocabulary does.
        shown[regex.sub(r"^[▁Ġ]", " ", token)] += math.exp(max(logprob, -700))
    claims: dict[str, set[int]] = defaultdict(set)
    for column, own in enumerate(answers.values()):
        for answer in own:
            if fitting := [token for token in shown if token.strip() and answer.startswith(token)]:
                claims[max(fitting, key=len)].add(column)
    found, doubtful = np.zeros((2, len(answers)))
    for token, columns in claims.items():
        (found if len(columns) == 1 else doubtful)[list(columns)] += shown[token]
    if doubtful.max() > _SLIGHT * found.sum() and doubtful.max() > _SLIGHT:
        token = max((token for token in claims if len(claims[token]) > 1), key=shown.__getitem__)
        raise _shared(token, [name for column, name in enumerate(answers) if column in claims[token]])
    # A token that is not shown is no likelier than the last that is, and all of them share what is left.
    left = max(1 - sum(shown.values()), _LEAST_LEFT)
    unseen = np.minimum([math.exp(max(top[-1][1], -700)) * len(own) for own in answers.values()], left)
    whole = {answer for own in answers.values() for answer in own}
    beginnings = [token for token in claims if token not in whole and shown[token] > _SLIGHT * found.sum()]
    return Scored(np.log(np.where(found > 0, found, unseen + doubtful)), found == 0, beginnings)


def _likeliest(top: Top) -> list[tuple[str, float]]:
    return [(token, math.exp(logprob)) for token, logprob in top[:3]]


def _check_first_words(answers: Mapping[str, Sequence[str]]) -> None:
    owners: dict[str, str] = {}
    for name, own in answers.items():
        for answer in own:
            word = answer[: split_words(answer.replace("_", " "))[0][1]] if answer.strip("_ ") else answer
            if owners.setdefault(word, name) != name:
                raise _shared(word, [owners[word], name])


def _shared(token: str, names: Sequence[str]) -> WhywordError:
    return WhywordError(
        f"The answers of {quoted_list(names)} share their first token, {token!r}, and a server shows no other. Ask for "
        "answers that begin differently, such as A and B, and name them in classes."
    )
