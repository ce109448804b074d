"""What a server's answers say of the classes, and what a user should know of that. A refusal is never a class."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from whyword.arrays import Floats
from whyword.errors import TextError, quoted_list
from whyword.models.prompts.client import Client
from whyword.models.prompts.coverage import describe_coverage, describe_likeliest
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
    """One answer of the server, as an output for each class."""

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
    doubtful = [
        index
        for index, (_, answer, scores, _) in enumerate(readings)
        if scores and may_be_refusal(answer.top_tokens, scores)
    ]
    in_words = read_words(client, [messages[index] for index in doubtful], answers_by_class) if doubtful else []
    for index, worded in zip(doubtful, in_words, strict=True):
        if worded.why_no_class is not None:
            raw, answer, *_ = readings[index]
            even = np.full_like(raw, logsumexp(raw) - math.log(len(raw)))
            readings[index] = Reading(even, answer, why_no_class=worded.why_no_class)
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

    whole_raw = np.array([reading.raw for reading in readings[:whole]])
    notes += describe_coverage(whole_raw, lambda row: readings[row].answer.likeliest())
    scores = [reading.scores for reading in readings if reading.scores is not None]
    if any(row.is_upper_bound.any() for row in scores):
        notes.append(_upper_bound_note(scores, classes))
    partial_answers = {token for row in scores for token in row.partial_answers}
    if partial_answers:
        tokens = quoted_list(sorted(partial_answers))
        notes.append(f"A server shows only first tokens, so {tokens} counts as the whole answer.")
    return notes


def _score(answer: ServerAnswer, answers_by_class: AnswersByClass) -> Reading:
    """Read an answer's first tokens as the classes' log-probabilities, or say why they name no class."""
    if answer.is_refusal:
        trace = np.full(len(answers_by_class), math.log(_TRACE_PROBABILITY))
        return Reading(trace, answer, why_no_class=_describe_non_answer(answer))
    if not answer.top_tokens:
        raise TextError("The server gave no log-probabilities for this text, though it does for others.")
    scores = score_classes(answer.top_tokens, answers_by_class)
    if scores.is_upper_bound.all():
        advice = describe_likeliest(answer.likeliest())
        reason = f"No class is among the server's {len(answer.top_tokens)} likeliest tokens. {advice}"
        return Reading(scores.log_probs, answer, why_no_class=reason)
    return Reading(scores.log_probs, answer, scores)


def _describe_non_answer(answer: ServerAnswer) -> str:
    words = answer.words.strip()[:_QUOTED_CHARACTERS]
    if answer.is_refusal:
        return f"The server refused to answer: {words!r}." if words else "The server's filter held the answer back."
    return f"The answer {words!r} gives no class. Ask for one of the classes alone, or name its answers in classes."


def _upper_bound_note(scores: Sequence[ClassScores], classes: Sequence[str]) -> str:
    is_upper_bound = np.array([row.is_upper_bound for row in scores])
    names = quoted_list(np.array(classes)[is_upper_bound.any(axis=0)])
    affected_rows = is_upper_bound.any(axis=1).sum()
    largest_bound = softmax([row.log_probs for row in scores], axis=1)[is_upper_bound].max()
    return (
        f"In {affected_rows:,} of {len(is_upper_bound):,} answers, {names} was not among the tokens that the "
        f"server showed. There its probability is an upper bound, too high by at most {largest_bound:.2g}."
    )
