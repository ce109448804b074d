"""What whyword raises, and the checks that every layer shares."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from numbers import Integral
from typing import Any

# If this many texts fail before one works, the model is broken and not merely flaky.
GIVE_UP_AFTER = 5


class WhywordError(ValueError):
    """Input that whyword cannot use. The message says what arrived and what to do."""


class TextError(WhywordError):
    """A failure that may belong to one text alone, or may not happen again. A run goes on without that text."""


class OutputError(WhywordError):
    """A model's outputs are not probabilities. That is a fault of the set-up, unless it happens only on odd texts."""


class LimitError(WhywordError):
    """A limit that the user set is reached. All work stops, and what is finished is kept."""


class WhywordWarning(UserWarning):
    """A result that holds, but with a caveat."""


def describe_error(error: BaseException) -> str:
    return str(error) if isinstance(error, WhywordError) else f"{type(error).__name__}: {error}"


@contextmanager
def blame(culprit: str) -> Iterator[None]:
    """The boundary around a user's code: whatever it raises becomes a `TextError` that names it."""
    try:
        yield
    except WhywordError:
        raise
    except Exception as error:
        raise TextError(f"{culprit} raised {describe_error(error)}") from error


def missing_extra_error(what: str, extra: str) -> WhywordError:
    return WhywordError(f'{what} needs the {extra} extra. In whyword\'s folder, run: pip install ".[{extra}]"')


def import_extra(module: str, what: str, extra: str) -> Any:
    """Import an optional package, or raise an error that names the extra which installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise missing_extra_error(what, extra) from None


def warn(message: str) -> None:
    warnings.warn(message, WhywordWarning, stacklevel=3)


def quoted_list(values: Iterable[object], most: int = 12) -> str:
    """Values for a one-line message."""
    quoted = [repr(str(value)[:40]) for value in values]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def check_choice(what: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise WhywordError(f"Unknown {what} {value!r}. Choose from: {', '.join(choices)}.")


def check_count(what: str, value: object, least: int, most: int | None = None) -> None:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or value < least or (most is not None and value > most):  # type: ignore[operator]
        allowed = f"of at least {least:,}" if most is None else f"from {least:,} to {most:,}"
        raise WhywordError(f"{what} must be a whole number {allowed}, but is {value!r}.")
