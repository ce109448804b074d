"""Which colour stands for which class. It is the same on every text of a page."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

Colour = tuple[int, int, int]

# Okabe and Ito's, which stay apart for colour-blind readers. The blue is lightened for dark pages.
CLASSES: tuple[Colour, ...] = ((66, 146, 220), (230, 126, 34), (0, 158, 115), (204, 121, 167), (226, 208, 60))
GREY: Colour = (140, 140, 155)


class Sides(NamedTuple):
    """The colours of the words for a target, and of those against it, which is None where they mean no one class."""

    supporting: Colour
    opposing: Colour | None


class Colours(NamedTuple):
    by_target: dict[str, Sides]
    legend: dict[str, Colour]

    @property
    def repeat(self) -> bool:
        return len(self.legend) > len(CLASSES)

    @property
    def has_grey(self) -> bool:
        return any(sides.opposing is None for sides in self.by_target.values())


def class_colours(classes: Sequence[str], outputs: str, targets: Iterable[str]) -> Colours:
    shown = set(targets)
    if outputs == "regression":
        legend = {"a lower value": CLASSES[0], "a higher value": CLASSES[1]}
        return Colours(dict.fromkeys(shown, Sides(CLASSES[1], CLASSES[0])), legend)
    if len(classes) == 2 and not outputs.startswith("multilabel"):
        sides = {name: Sides(CLASSES[at], CLASSES[1 - at]) for at, name in enumerate(classes)}
        return Colours(sides, dict(zip(classes, CLASSES, strict=False)))
    # Of many classes, only those on the page take a colour.
    named = [name for name in classes if name in shown or len(classes) <= len(CLASSES)]
    legend = {name: CLASSES[at % len(CLASSES)] for at, name in enumerate(named) if name in shown}
    return Colours({name: Sides(colour, None) for name, colour in legend.items()}, legend)


def colours_of(explanations: Sequence[Mapping[str, Any]]) -> Colours:
    """For `Explanation.to_dict()`s. Those of other models share a colour for a class's name, in any case."""
    spelling: dict[str, str] = {}
    for names in dict.fromkeys(tuple(own.get("classes") or [own["target"]]) for own in explanations):
        earlier = {name.casefold(): first for name, first in spelling.items()}
        spelling |= {name: earlier.get(name.casefold(), name) for name in names if name not in spelling}
    targets = {own["target"]: spelling.get(own["target"], own["target"]) for own in explanations}
    kinds = {own.get("outputs", "") for own in explanations}
    kind = "regression" if kinds == {"regression"} else next((own for own in kinds if own.startswith("multi")), "")
    found = class_colours(list(dict.fromkeys(spelling.values())), kind, targets.values())
    found.by_target.update({name: found.by_target[first] for name, first in targets.items()})
    return found


def css(colour: Colour | None) -> str:
    return " ".join(map(str, colour or GREY))


def to_hex(colour: Colour | None) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour or GREY)
