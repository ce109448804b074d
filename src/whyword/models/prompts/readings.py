"""What a server's answers say of the classes, and what a user should know of that. A refusal is never a class."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from whyword.arrays import Floats
from whyword.errors import TextError, quoted_list
from whyword.models.prompts.client import Client
from whyword.models.prompts.coverage import TOKENS_TO_NAME, describe_likeliest, find_low_coverage, low_coverage_note
from whyword.models.prompts.first_tokens import AnswersByClass, ClassScores, may_be_refusal, score_classes
from whyword.models.prompts.labels import read_label
from whyword.models.prompts.replies import Form, ServerAnswer

# A message quotes no more of an answer.
_QUOTED_CHARACTERS = 80
# Stands for each class's probability where a server shows no figures with a refusal.
_TRACE_PROBABILITY = 1e-6
_LABELS_ONLY_NOTE = (
    "The server gives no log-probabilities, so its answer is read as a label, with outputs of 0 and 1. That hides how "
    "sure the model is, and any effect too small to change the answer. New weights that change few answers may go "
    "unnoticed, so give them another name or cache."
)


class Reading(NamedTuple):
    # By class. They are all equal for a refusal.
    raw: Floats
    answer: ServerAnswer
    scores: ClassScores | None = None
    why_no_class: str | None = None


def read_words(client: Client, messages: Sequence[str], answers_by_class: AnswersByClass) -> list[Reading]:
    """Ask for answers in words, and give the class that each names the probability 1."""
    count = len(answers_by_class)
    readings = []
    for answer in client.ask(messages, Form.WORDS):
        column = None if answer.is_refusal else read_label(answer.words, answers_by_class)
        if column is None:
            readings.append(Reading(np.full(count, 1 / count), answer, why_no_class=_describe_non_answer(answer)))
        else:
            readings.append(Reading(np.eye(count)[column], answer))
    return readings


def read_first_tokens(
    client: Client, messages: Sequence[str], answers_by_class: AnswersByClass, repeat: int
) -> list[Reading]:
    """Read class log-probabilities from first tokens. Where those may begin a refusal, ask for the words too."""
    readings = [_score(answer, answers_by_class) for answer in client.ask(messages, Form.TOKENS, repeat)]
    doubtful = [index for index, reading in enumerate(readings) if _is_doubtful(reading)]
    if not doubtful:
        return readings
    in_words = read_words(client, [messages[index] for index in doubtful], answers_by_class)
    for index, worded in zip(doubtful, in_words, strict=True):
        reading = readings[index]
        if worded.why_no_class is not None:
            even = np.full_like(reading.raw, logsumexp(reading.raw) - math.log(len(reading.raw)))
            readings[index] = Reading(even, reading.answer, why_no_class=worded.why_no_class)
    return readings


def describe_readings(readings: Sequence[Reading], classes: Sequence[str], whole: int, labels_only: bool) -> list[str]:
    """List the warnings that a user needs. The first `whole` readings are of the user's unedited texts."""
    notes = [_LABELS_ONLY_NOTE] if labels_only else []
    reasons = [reading.why_no_class for reading in readings if reading.why_no_class is not None]
    if reasons:
        notes.append(
            f"In {len(reasons):,} of {len(readings):,} answers, the model gave no class. Those favour none, so a word "
            f"may score for keeping the model from refusing. The first: {reasons[0]}"
        )
    if labels_only:
        return notes

    typical = find_low_coverage(np.array([reading.raw for reading in readings[:whole]]))
    if typical is not None:
        notes.append(low_coverage_note(typical.coverage, _likeliest_tokens(readings[typical.row].answer)))

    scores = [reading.scores for reading in readings if reading.scores is not None]
    if any(row.is_upper_bound.any() for row in scores):
        notes.append(_upper_bound_note(scores, classes))
    partial_answers = {token for row in scores for token in row.partial_answers}
    if partial_answers:
        tokens = quoted_list(sorted(partial_answers))
        notes.append(f"A server shows only first tokens, so {tokens} counts as the whole answer.")
    return notes


def _score(answer: ServerAnswer, answers_by_class: AnswersByClass) -> Reading:
    if answer.is_refusal:
        trace = np.full(len(answers_by_class), math.log(_TRACE_PROBABILITY))
        return Reading(trace, answer, why_no_class=_describe_non_answer(answer))
    if not answer.top_tokens:
        raise TextError("The server gave no log-probabilities for this text, though it does for others.")
    scores = score_classes(answer.top_tokens, answers_by_class)
    if scores.is_upper_bound.all():
        advice = describe_likeliest(_likeliest_tokens(answer))
        reason = f"No class is among the server's {len(answer.top_tokens)} likeliest tokens. {advice}"
        return Reading(scores.log_probs, answer, why_no_class=reason)
    return Reading(scores.log_probs, answer, scores)


def _is_doubtful(reading: Reading) -> bool:
    return reading.scores is not None and may_be_refusal(reading.answer.top_tokens, reading.scores)


def _describe_non_answer(answer: ServerAnswer) -> str:
    words = answer.words.strip()[:_QUOTED_CHARACTERS]
    if answer.is_refusal:
        return f"The server refused to answer: {words!r}." if words else "The server's filter held the answer back."
    return f"The answer {words!r} gives no class. Ask for one of the classes alone, or name its answers in classes."


def _likeliest_tokens(answer: ServerAnswer) -> list[tuple[str, float]]:
    """The first few, with probabilities in place of log-probabilities."""
    return [(token, math.exp(log_prob)) for token, log_prob in answer.likeliest()[:TOKENS_TO_NAME]]


def _upper_bound_note(scores: Sequence[ClassScores], classes: Sequence[str]) -> str:
    is_upper_bound = np.array([row.is_upper_bound for row in scores])
    names = quoted_list(np.array(classes)[is_upper_bound.any(axis=0)])
    affected_rows = is_upper_bound.any(axis=1).sum()
    largest_bound = softmax([row.log_probs for row in scores], axis=1)[is_upper_bound].max()
    return (
        f"In {affected_rows:,} of {len(is_upper_bound):,} answers, {names} was not among the tokens that the "
        f"server showed. There its probability is an upper bound, too high by at most {largest_bound:.2g}."
    )
