"""The deployed decision: a class is predicted from a given probability up."""

from collections.abc import Mapping, Sequence
from numbers import Real

from whyword.display.wording import join_names
from whyword.errors import WhywordError, check_choice
from whyword.models.outputs import Outputs

# By class, the least probability at which it is predicted.
Threshold = Mapping[str, float]


def as_threshold(given: object) -> dict[str, float]:
    """Check what the user passed, as far as that needs no model."""
    if not isinstance(given, Mapping):
        raise WhywordError(f'threshold names a class and a probability, as in {{"spam": 0.9}}, but got {given!r}.')
    for name, least in given.items():
        if isinstance(least, bool) or not isinstance(least, Real) or not 0 <= float(least) <= 1:
            raise WhywordError(f"A threshold is a probability from 0 to 1, but that of {str(name)!r} is {least!r}.")
    return {str(name): float(least) for name, least in given.items()}


def fit_threshold(threshold: Threshold, classes: Sequence[str], outputs: Outputs) -> dict[str, float]:
    """Spell the classes as the model does, and refuse a threshold that would leave some text's class open."""
    spellings = {name.casefold(): name for name in classes}
    fitted = {}
    for given, least in threshold.items():
        name = given if given in classes else spellings.get(given.casefold(), given)
        check_choice("class in the threshold:", name, classes)
        if name in fitted:
            raise WhywordError(f"The class {name!r} has two thresholds. Give one.")
        fitted[name] = least
    if not outputs.multilabel:
        if len(fitted) == len(classes):
            raise WhywordError("Every class has a threshold, so a text that reaches none has no class. Leave one out.")
        if len(fitted) > 1 and sum(sorted(fitted.values())[:2]) <= 1:
            raise WhywordError(
                f"The thresholds of {join_names(fitted)} conflict, since a text could reach two of them at once. "
                "Give one, or make any two add up to more than 1."
            )
    return fitted


def describe_threshold(threshold: Threshold | None) -> str:
    """As in 'a threshold of 0.95 for "spam"', or "no threshold"."""
    if not threshold:
        return "no threshold"
    return "a threshold of " + join_names(f'{least:.15g} for "{name}"' for name, least in threshold.items())
