"""Results on standard output, remarks on standard error. Nothing a user wrote is read as markup."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from whyword.display.colours import GREY, Colour, Colours, TargetColours, colours_of
from whyword.display.escaping import printable
from whyword.display.highlighting import UNSEEN, Piece, split_by_edits, split_by_units
from whyword.display.reasons import describe_method, list_training_texts, plain_reason
from whyword.display.wording import is_signed
from whyword.text.edits import Edit
from whyword.text.inputs import is_missing

if TYPE_CHECKING:
    import pandas as pd

# The table under an explanation has this many words.
_TOP_WORDS = 10
# A pipe or a file has no width to fit, so its lines may be this long.
_PIPE_WIDTH = 200
# With three decimals, a smaller number would read as 0.
_SCIENTIFIC_BELOW = 5e-4
# Shades run from 0, which is white, to 1, the full colour. Those too faint to see are not drawn.
_MIN_STRENGTH = 0.05
_KEY_STRENGTH = 0.7


class _DiffMarkup(NamedTuple):
    before: str
    after: str
    style: str


# The brackets are those of git's word diff, and keep the edits visible in a file or a pipe.
_DIFF_MARKUP = {
    "same": _DiffMarkup("", "", ""),
    "old": _DiffMarkup("[-", "-]", "dim strike"),
    "new": _DiffMarkup("{+", "+}", "bold reverse"),
}


def _make_console() -> Console:
    return Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def print_note(message: str) -> None:
    print(f"Note: {printable(message)}", file=sys.stderr)


def print_text(text: str = "") -> None:
    print(printable(text))


def print_table(frame: "pd.DataFrame", title: str | None = None) -> None:
    _print_rows(list(frame.columns), list(frame.astype(object).itertuples(index=False)), title)


def _print_rows(names: Sequence[object], rows: Sequence[Sequence[Any]], title: str | None) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=False)
    for index, name in enumerate(names):
        # The first column names the rows, even where those names are numbers.
        is_numeric = index > 0 and not _has_words(row[index] for row in rows)
        table.add_column(Text(printable(str(name))), justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(_format_cell(value))) for value in row))
    console = _make_console()
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)
    console.print()


def _has_words(column: Iterable[object]) -> bool:
    """Tell whether any cell starts with a letter. Types do not tell, since numbers may arrive as text."""
    return any(str(cell)[:1].isalpha() for cell in column if not is_missing(cell))


def _format_cell(value: Any) -> str:
    if is_missing(value):
        return "-"
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < _SCIENTIFIC_BELOW else f"{value:.3f}"
    return f"{value:,}" if type(value) is int else str(value)


def print_explanation(explanation: Mapping[str, Any]) -> None:
    """Print an `Explanation.to_dict()`: its reason, the shaded text, its strongest words, and what the method adds."""
    console = _make_console()
    console.print(Text(printable(plain_reason(explanation)), style="bold"), soft_wrap=True)
    console.print(Text(printable(describe_method(explanation))))
    signed = is_signed(explanation)
    colours = colours_of([explanation])
    target_colours = colours.by_target[explanation["target"]] if signed else TargetColours(GREY, None)
    for segment in split_by_units(explanation):
        console.print(_shade_segment(segment, explanation["scores"], target_colours), soft_wrap=True)
    if signed and console.color_system:
        console.print(_colour_key(colours, target_colours))
    console.print()
    _print_strongest_words(explanation)
    _print_method_details(explanation)
    if "training" in explanation:
        _print_training_texts(explanation)


def _print_training_texts(explanation: Mapping[str, Any]) -> None:
    title, rows = list_training_texts(explanation)
    if rows:
        _print_rows(list(rows[0]), [list(row.values()) for row in rows], title)
    else:
        print_text(f"{title}\n")


def _shade_segment(segment: Sequence[Piece], scores: Sequence[float], colours: TargetColours) -> Text:
    # Where every score is 0, dividing by infinity leaves all unshaded.
    largest = max(map(abs, scores), default=0) or math.inf
    opposing = colours.opposing or GREY
    style_by_unit: dict[int | None, str] = {None: "", UNSEEN: "dim strike"}
    for unit, score in enumerate(scores):
        colour = colours.supporting if score > 0 else opposing
        style_by_unit[unit] = _shade_style(abs(score) / largest, colour)
    return Text.assemble(*((printable(text), style_by_unit[unit]) for text, unit in segment))


def _colour_key(colours: Colours, target_colours: TargetColours) -> Text:
    entries = [(f"for {printable(name)}", colour) for name, colour in colours.legend.items()]
    if target_colours.opposing is None:
        entries.append(("against it", GREY))
    return Text(" ").join(Text(label, _shade_style(_KEY_STRENGTH, colour)) for label, colour in entries)


def _shade_style(strength: float, colour: Colour) -> str:
    """Rich's style for a background between white and the colour."""
    if strength < _MIN_STRENGTH:
        return ""
    red, green, blue = (round(255 - (255 - channel) * strength) for channel in colour)
    return f"black on rgb({red},{green},{blue})"


def _print_strongest_words(explanation: Mapping[str, Any]) -> None:
    columns = {"word": explanation["words"], "score": explanation["scores"]}
    if explanation["errors"] is not None:
        columns["standard error"] = explanation["errors"]
    rows = sorted(zip(*columns.values(), strict=True), key=lambda row: -abs(row[1] or 0))
    if rows:
        title = f"The strongest {_TOP_WORDS} of {len(rows):,}" if len(rows) > _TOP_WORDS else None
        _print_rows(list(columns), rows[:_TOP_WORDS], title)


def _print_method_details(explanation: Mapping[str, Any]) -> None:
    details = explanation["details"]
    if details.get("factuals"):
        print_text(f"The nearest text of the same class: {details['factuals'][0]}\n")
    if details.get("counterfactuals"):
        print_text(f"The nearest text of another class: {details['counterfactuals'][0]}\n")
    if "flip" in details:
        flipping_units = details["flip"] or ()
        words = ", ".join(f'"{explanation["words"][unit]}"' for unit in flipping_units)
        print_text(f"Fewest words found that flip the prediction: {words or 'none'}\n")


def print_difference(heading: str, text: str | tuple[str, str], edits: Sequence[Edit]) -> None:
    """Print the whole text with its edits marked."""
    console = _make_console()
    console.print(Text(printable(heading), style="bold"), soft_wrap=True)
    for segment in split_by_edits(text, edits, whole=True):
        line = Text()
        for piece in segment:
            markup = _DIFF_MARKUP[piece.kind]
            line.append(markup.before + printable(piece.text) + markup.after, markup.style)
        console.print(line, soft_wrap=True)
    console.print()
