"""Which colour stands for which class. It is the same on every text of a page."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

# Red, green and blue, from 0 to 255.
Colour = tuple[int, int, int]

# Okabe and Ito's, which stay apart for colour-blind readers. The blue is lightened for dark pages.
CLASS_COLOURS: tuple[Colour, ...] = ((66, 146, 220), (230, 126, 34), (0, 158, 115), (204, 121, 167), (226, 208, 60))
GREY: Colour = (140, 140, 155)


class TargetColours(NamedTuple):
    """The colours of the words for a target and against it. `opposing` is None where against means no one class."""

    supporting: Colour
    opposing: Colour | None


class Colours(NamedTuple):
    """The colours of one page: those of each target by its class's name, and the entries of the key."""

    by_target: dict[str, TargetColours]
    legend: dict[str, Colour]


def class_colours(classes: Sequence[str], outputs: str, targets: Iterable[str]) -> Colours:
    """The colours of a page that explains these targets. `outputs` is the model's kind of output."""
    on_page = set(targets)
    blue, orange = CLASS_COLOURS[:2]
    if outputs == "regression":
        by_target = dict.fromkeys(on_page, TargetColours(orange, blue))
        return Colours(by_target, {"a lower value": blue, "a higher value": orange})
    if len(classes) == 2 and not outputs.startswith("multilabel"):
        first, second = classes
        by_target = {first: TargetColours(blue, orange), second: TargetColours(orange, blue)}
        return Colours(by_target, {first: blue, second: orange})
    # Where there are more classes than colours, only those on the page take one.
    if len(classes) > len(CLASS_COLOURS):
        classes = [name for name in classes if name in on_page]
    legend = {name: colour for name, colour in zip(classes, cycle(CLASS_COLOURS)) if name in on_page}
    return Colours({name: TargetColours(colour, None) for name, colour in legend.items()}, legend)


def colours_of(explanations: Sequence[Mapping[str, Any]]) -> Colours:
    """The colours for `Explanation.to_dict()`s. Models share a colour for a class's name, in upper or lower case."""
    spellings = _unify_spellings(explanations)
    classes = list(dict.fromkeys(spellings.values()))
    targets = [explanation["target"] for explanation in explanations]
    rivals = [explanation.get("versus") for explanation in explanations]
    unified_targets = {name: spellings.get(name, name) for name in [*targets, *filter(None, rivals)]}
    colours = class_colours(classes, _common_output_kind(explanations), unified_targets.values())
    aliases = {target: colours.by_target[unified] for target, unified in unified_targets.items()}
    if len(set(rivals)) == 1 and rivals[0]:
        # A word against the target then speaks for that one class.
        opposing = aliases[rivals[0]].supporting
        return Colours({target: aliases[target]._replace(opposing=opposing) for target in targets}, colours.legend)
    return Colours(colours.by_target | aliases, colours.legend)


def _unify_spellings(explanations: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    """Map each class's name to the spelling of the first model that has it, in whatever case."""
    class_lists = [tuple(explanation.get("classes") or [explanation["target"]]) for explanation in explanations]
    spellings: dict[str, str] = {}
    for classes in dict.fromkeys(class_lists):
        earlier = {name.casefold(): spelling for name, spelling in spellings.items()}
        for name in classes:
            spellings.setdefault(name, earlier.get(name.casefold(), name))
    return spellings


def _common_output_kind(explanations: Sequence[Mapping[str, Any]]) -> str:
    """Pick one kind of output for a page: regression if all are, multi-label if any is, else probabilities."""
    kinds = {explanation.get("outputs", "") for explanation in explanations}
    if kinds == {"regression"}:
        return "regression"
    if any(kind.startswith("multilabel") for kind in kinds):
        return "multilabel"
    return "probabilities"


def css(colour: Colour | None) -> str:
    """The three numbers that CSS's rgb() takes. None is grey."""
    red, green, blue = colour or GREY
    return f"{red} {green} {blue}"


def to_hex(colour: Colour | None) -> str:
    """Write a colour as in "#4292dc". None is grey."""
    red, green, blue = colour or GREY
    return f"#{red:02x}{green:02x}{blue:02x}"
