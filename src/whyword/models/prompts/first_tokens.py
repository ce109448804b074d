"""Each class's probability from only the likeliest first tokens of an answer, which is all that a server shows."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import regex

from whyword.arrays import Floats, Masks
from whyword.errors import WhywordError, quoted_list
from whyword.models.prompts.prompted import shared_answers
from whyword.models.prompts.replies import TopTokens
from whyword.text.units import split_words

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

AnswersByClass = Mapping[str, Sequence[str]]


class ClassScores(NamedTuple):
    # By class.
    log_probs: Floats
    # By class: whether none of the top tokens was its alone, so that its log-probability is only an upper bound.
    is_upper_bound: Masks
    # The tokens that were taken for a longer answer, and that matter.
    partial_answers: list[str]


def score_classes(top_tokens: TopTokens, answers_by_class: AnswersByClass) -> ClassScores:
    """Give each class the probability of the top tokens with which its answers begin."""
    probabilities = _token_probabilities(top_tokens)
    columns_by_token = _match_first_tokens(list(probabilities), answers_by_class)

    # By class: the probability of the tokens that only it begins with, and of those that it shares.
    exclusive = np.zeros(len(answers_by_class))
    shared = np.zeros(len(answers_by_class))
    for token, columns in columns_by_token.items():
        totals = exclusive if len(columns) == 1 else shared
        totals[list(columns)] += probabilities[token]

    negligible = _NEGLIGIBLE_SHARE * exclusive.sum()
    if shared.max() > max(negligible, _NEGLIGIBLE_SHARE):
        shared_tokens = [token for token, columns in columns_by_token.items() if len(columns) > 1]
        likeliest = max(shared_tokens, key=lambda token: probabilities[token])
        names = [name for column, name in enumerate(answers_by_class) if column in columns_by_token[likeliest]]
        raise _shared_token_error(likeliest, names)

    # A hidden token is no likelier than the last of the top tokens, and all hidden ones share what those leave.
    # vLLM lists the token that it drew first, however unlikely, so that one bounds nothing.
    last_log_prob = min(log_prob for _, log_prob in top_tokens[1:] or top_tokens)
    remaining = max(1 - sum(probabilities.values()), _MIN_REMAINING_PROBABILITY)
    answer_counts = np.array([len(answers) for answers in answers_by_class.values()])
    hidden_bounds = np.minimum(_to_probability(last_log_prob) * answer_counts, remaining)
    log_probs = np.log(np.where(exclusive > 0, exclusive, hidden_bounds + shared))

    whole_answers = {answer for answers in answers_by_class.values() for answer in answers}
    partial_answers = [
        token for token in columns_by_token if token not in whole_answers and probabilities[token] > negligible
    ]
    return ClassScores(log_probs, exclusive == 0, partial_answers)


def may_be_refusal(top_tokens: TopTokens, scores: ClassScores) -> bool:
    """Whether the first tokens leave it open that the model gives a class. "I" begins "Insult" and "I cannot"."""
    probabilities = _token_probabilities(top_tokens)
    likeliest = max(probabilities, key=lambda token: probabilities[token])
    is_short_part = likeliest in scores.partial_answers and len(likeliest.strip()) <= _FEW_LETTERS
    opens_refusal = likeliest.strip().casefold() in _REFUSAL_OPENERS
    coverage = np.exp(scores.log_probs[~scores.is_upper_bound]).sum()
    return bool(is_short_part or opens_refusal or coverage < _TRACE_COVERAGE)


def check_first_words_differ(answers_by_class: AnswersByClass) -> None:
    """Refuse two classes whose answers begin with the same word."""
    first_words = {name: map(_first_word, answers) for name, answers in answers_by_class.items()}
    for word, first, second in shared_answers(first_words):
        raise _shared_token_error(word, [first, second])


def _token_probabilities(top_tokens: TopTokens) -> dict[str, float]:
    probabilities: dict[str, float] = defaultdict(float)
    for token, log_prob in top_tokens:
        # Some servers write a token's leading space as the vocabulary does.
        plain_token = regex.sub(r"^[▁Ġ]", " ", token)
        probabilities[plain_token] += _to_probability(log_prob)
    return probabilities


def _to_probability(log_prob: float) -> float:
    return math.exp(max(log_prob, _MIN_LOG_PROB))


def _match_first_tokens(tokens: Sequence[str], answers_by_class: AnswersByClass) -> dict[str, set[int]]:
    """By token, the classes with an answer whose first token it is: the longest with which the answer begins."""
    columns_by_token: dict[str, set[int]] = defaultdict(set)
    for column, answers in enumerate(answers_by_class.values()):
        for answer in answers:
            prefixes = [token for token in tokens if token.strip() and answer.startswith(token)]
            if prefixes:
                columns_by_token[max(prefixes, key=len)].add(column)
    return columns_by_token


def _first_word(answer: str) -> str:
    """The answer up to the end of its first word. An underscore ends a word too."""
    if not answer.strip("_ "):
        return answer
    _, end = split_words(answer.replace("_", " "))[0]
    return answer[:end]


def _shared_token_error(token: str, names: Sequence[str]) -> WhywordError:
    return WhywordError(
        f"The answers of {quoted_list(names)} share their first token, {token!r}, and a server shows no other. Ask for "
        "answers that begin differently, such as A and B, and name them in classes."
    )
