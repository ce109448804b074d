"""Blocks as HTML: a complete page that needs no network, or a fragment for a notebook."""

import math
import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from whyword.display import answers, colours, highlighting, reasons, tables, wording
from whyword.display.blocks import Block

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Only whyword's own commands and flags, since a sentence may also quote a user's text with its backticks.
_COMMAND = re.compile(r"`((?:whyword |--)[^`\n]+)`")


def render_page(title: str, blocks: Iterable[Block], *, subtitle: str = "") -> str:
    return templates_with().get_template("page.html").render(title=title, subtitle=subtitle, blocks=list(blocks))


def render_fragment(blocks: Iterable[Block]) -> str:
    """Render HTML to embed in another page. It brings its own style, which affects nothing else there."""
    return templates_with().get_template("fragment.html").render(blocks=list(blocks))


@cache
def templates_with(package: str = "whyword.display", folder: str = "templates") -> Environment:
    """A package's templates, which may use the shared ones. Every string that they print is escaped."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package, folder), PackageLoader("whyword.display")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: wording.replace_undrawable(value) if type(value) is str else value,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.tests["nan"] = math.isnan
    environment.filters |= {
        "number": wording.format_number,
        "count": "{:,}".format,
        "wrapping": _wrapping,
        "svg": _svg,
        "prose": _prose,
        "css": colours.css,
        "kind": lambda block: type(block).__name__,
    }
    environment.globals |= {
        "axis": _axis,
        "plural": wording.plural,
        "method_of": wording.method_of,
        "plain_reason": reasons.plain_reason,
        "runner_up": answers.runner_up,
        "colours_of": colours.colours_of,
        "colour_count": len(colours.CLASS_COLOURS),
        "tables": tables,
        "highlighting": highlighting,
    }
    return environment


def _axis(values: Iterable[float]) -> Callable[[float], float]:
    """From a value to its place in percent, on an axis that holds 0 and all the values."""
    finite = [0.0, *filter(math.isfinite, values)]
    least = min(finite)
    span = max(finite) - least or 1
    return lambda value: round(100 * (value - least) / span, 1)


def _prose(text: str) -> Markup:
    """A sentence of whyword's, with each command that it sets in backticks as code."""
    escaped = escape(wording.replace_undrawable(text))
    return Markup(_COMMAND.sub(r"<code>\1</code>", str(escaped)))


def _wrapping(name: object) -> Markup:
    """A long name, such as a class's, which may wrap after an underscore."""
    return escape(wording.replace_undrawable(str(name))).replace("_", Markup("_<wbr>"))


def _svg(figure: "Figure") -> Markup:
    # A page without charts does not wait for matplotlib.
    from whyword.display.canvas import to_svg

    return Markup(to_svg(figure, transparent=True))
