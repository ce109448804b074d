"""Reading a server's answer as an output for each class, from its likeliest first tokens or from its words.

In doubt an answer gives no class, since a wrong class would go unnoticed.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import regex

from whyword.arrays import Floats
from whyword.errors import TextError, WhywordError, quoted_list
from whyword.models.prompts.connection import ServerAnswer
from whyword.models.prompts.prompted import classes_sharing_an_answer, describe_likeliest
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
