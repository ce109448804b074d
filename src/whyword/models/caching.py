"""Keeping a function's answers on disk, so that a repeated command pays for nothing twice."""

import inspect
import pickle
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd
from msgspec import to_builtins

from whyword.models.answer_cache import AnswerCache
from whyword.text.units import Text

# The key under which a row of a DataFrame is kept, since its columns are read otherwise than a dict's keys.
_TABLE_ROW = "row of a table"


class CachedFunction:
    """Asks the function only about texts whose answer is not in the folder. A missing answer is not kept."""

    def __init__(self, function: Callable[[list[Text]], Any], folder: str) -> None:
        self._function = function
        self._cache = AnswerCache(folder, "function", _identity_of(function))

    def __call__(self, texts: list[Text]) -> Any:
        answers = {text: self._cache.get([text]) for text in texts}
        if new_texts := [text for text, answer in answers.items() if answer is None]:
            returned = self._function(list(new_texts))
            new_answers = _answer_per_text(returned)
            if len(new_answers) != len(new_texts):
                # The adapter says what is wrong with it.
                return returned if len(new_texts) == len(texts) else new_answers
            for text, answer in zip(new_texts, new_answers, strict=True):
                answers[text] = answer
                if _is_complete(answer):
                    self._cache.set([text], answer)
        rows = [answers[text] for text in texts]
        if all(isinstance(row, dict) and _TABLE_ROW in row for row in rows):
            return pd.DataFrame([row[_TABLE_ROW] for row in rows])
        return rows

    def forget(self, texts: list[Text]) -> None:
        for text in texts:
            self._cache.set([text], None)


def _identity_of(function: Any) -> str:
    """Describe a function by its name, code, bound arguments, and the strings and floats it holds.

    What it calls, and a list that it closes over, may still change unseen.
    """
    if isinstance(function, partial):
        return f"{_identity_of(function.func)} {_digest_of((function.args, function.keywords))}"
    # A pipeline's method changes whenever that is trained again.
    if hasattr(getattr(function, "__self__", None), "get_params"):
        return f"{function.__name__} {_digest_of(function.__self__)}"
    definition = function if inspect.isroutine(function) else type(function)
    try:
        code = inspect.getsource(definition)
    except (OSError, TypeError):
        # As in an interactive shell.
        code = ""
    # Whole numbers and lists are left out, since they often count or log the calls.
    constants = [value for value in _values_held_by(function) if isinstance(value, str | float)]
    return f"{definition.__module__}.{definition.__qualname__} {code} {constants}"


def _values_held_by(function: Any) -> list[object]:
    if not inspect.isfunction(function):
        return list(getattr(getattr(function, "__self__", function), "__dict__", {}).values())
    closed_over = inspect.getclosurevars(function).nonlocals.values()
    return [*function.__code__.co_consts, *function.__code__.co_names, *(function.__defaults__ or ()), *closed_over]


def _digest_of(value: object) -> str:
    try:
        return str(joblib.hash(value))
    except (pickle.PicklingError, TypeError, AttributeError):
        # Such as a client with an open connection. Its address in memory only makes the cache miss.
        return repr(value)


def _answer_per_text(returned: Any) -> list[Any]:
    """Split a function's result into one answer for each text, as plain data that the cache can store."""
    if isinstance(returned, pd.DataFrame):
        return [{_TABLE_ROW: _as_plain(row)} for row in returned.to_dict("records")]
    if isinstance(returned, list) and all(getattr(table, "ndim", 0) == 2 for table in returned):
        # scikit-learn gives a table for each label.
        returned = np.stack(returned, axis=1) if returned else returned
    plain = _as_plain(returned)
    return plain if isinstance(plain, list) else []


def _as_plain(value: Any) -> Any:
    def from_array(array: Any) -> Any:
        return array.tolist() if hasattr(array, "tolist") else str(array)

    plain = to_builtins(value, enc_hook=from_array, str_keys=True)
    return list(plain) if isinstance(plain, tuple) else plain


def _is_complete(answer: Any) -> bool:
    if isinstance(answer, Mapping):
        return all(map(_is_complete, answer.values()))
    if isinstance(answer, list | tuple):
        return all(map(_is_complete, answer))
    return not pd.isna(answer)
