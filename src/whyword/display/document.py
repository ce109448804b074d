"""Blocks as HTML: a complete page that needs no network, or a fragment for a notebook."""

import math
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from whyword.display import colours, highlighting, tables, wording
from whyword.display.blocks import Block

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def render_page(title: str, blocks: Iterable[Block], *, subtitle: str = "") -> str:
    return _templates().get_template("page.html").render(title=title, subtitle=subtitle, blocks=list(blocks))


def render_fragment(blocks: Iterable[Block]) -> str:
    """It brings its own style, which reaches nothing else on the page."""
    return _templates().get_template("fragment.html").render(blocks=list(blocks))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("whyword.display"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: wording.visible(value) if type(value) is str else value,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.tests["nan"] = math.isnan
    templates.filters |= {
        "number": wording.format_number,
        "svg": _svg,
        "css": colours.css,
        "kind": lambda block: type(block).__name__,
    }
    templates.globals |= {
        "axis": _axis,
        "method_of": wording.method_of,
        "colours_of": colours.colours_of,
        "cells": tables.cells,
        "numeric": tables.numeric,
        "pieces": highlighting.pieces,
        "differences": highlighting.differences,
        "UNSEEN": highlighting.UNSEEN,
    }
    return templates


def _axis(values: Iterable[float]) -> Callable[[float], float]:
    """From a value to its place in percent, on an axis that holds 0 and all the values."""
    finite = [0.0, *filter(math.isfinite, values)]
    least, span = min(finite), max(finite) - min(finite) or 1
    return lambda value: round(100 * (value - least) / span, 1)


def _svg(figure: "Figure") -> Markup:
    # A page without charts does not wait for matplotlib.
    from whyword.display.canvas import to_svg

    return Markup(to_svg(figure, transparent=True))
