"""Results on standard output, remarks on standard error. Nothing a user wrote is read as markup."""

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from whyword.display.colours import GREY, Colour, colours_of
from whyword.display.escaping import printable
from whyword.display.highlighting import UNSEEN, split_by_edits, split_by_units
from whyword.display.reasons import describe_method, list_training_texts, plain_reason
from whyword.display.wording import format_cell, is_signed
from whyword.text.edits import Edit

if TYPE_CHECKING:
    import pandas as pd

# The table under an explanation has this many words.
_TOP_WORDS = 10
# A pipe or a file has no width to fit, so its lines may be this long.
_PIPE_WIDTH = 200
# Shades run from 0, which is white, to 1, the full colour. Those too faint to see are not drawn.
_MIN_STRENGTH = 0.05
_KEY_STRENGTH = 0.7
# The brackets are those of git's word diff, and keep the edits visible in a file or a pipe.
_DIFF_FORMATS = {"same": "{}", "old": "[-{}-]", "new": "{{+{}+}}"}
_DIFF_STYLES = {"same": "", "old": "dim strike", "new": "bold reverse"}


def _console() -> Console:
    return Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def _print_styled(*pieces: tuple[str, str]) -> None:
    """Print one line of texts, each with its style."""
    _console().print(Text.assemble(*((printable(text), style) for text, style in pieces)), soft_wrap=True)


def print_note(message: str) -> None:
    print(f"Note: {printable(message)}", file=sys.stderr)


def print_text(text: str = "") -> None:
    print(printable(text))


def print_table(frame: "pd.DataFrame", title: str | None = None) -> None:
    _print_rows(list(frame.columns), list(frame.astype(object).itertuples(index=False)), title)


def _print_rows(names: Sequence[object], rows: Sequence[Sequence[Any]], title: str | None) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=False)
    cells = [[printable(value) if isinstance(value, str) else format_cell(value) for value in row] for row in rows]
    for index, name in enumerate(names):
        # Types do not tell, since numbers may arrive as text. The first column names the rows, even with numbers.
        is_numeric = index > 0 and not any(row[index][:1].isalpha() for row in cells)
        table.add_column(Text(printable(str(name))), justify="right" if is_numeric else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    if title:
        _print_styled((title, "bold"))
    _console().print(table)
    print_text()


def print_explanation(explanation: Mapping[str, Any]) -> None:
    """Print an `Explanation.to_dict()`: its reason, the shaded text, its strongest words, and what the method adds."""
    _print_styled((plain_reason(explanation), "bold"))
    print_text(describe_method(explanation))
    _print_shaded_text(explanation)
    print_text()
    _print_strongest_words(explanation)
    _print_method_details(explanation)
    if "training" in explanation:
        title, rows = list_training_texts(explanation)
        if rows:
            _print_rows(list(rows[0]), [list(row.values()) for row in rows], title)
        else:
            print_text(f"{title}\n")


def _print_shaded_text(explanation: Mapping[str, Any]) -> None:
    colours = colours_of([explanation])
    supporting, opposing = colours.by_target[explanation["target"]] if is_signed(explanation) else (GREY, None)
    largest = max(map(abs, explanation["scores"]), default=0) or 1
    styles: dict[int | None, str] = {None: "", UNSEEN: "dim strike"}
    for unit, score in enumerate(explanation["scores"]):
        styles[unit] = _shade_style(abs(score) / largest, supporting if score > 0 else opposing or GREY)
    for segment in split_by_units(explanation):
        _print_styled(*((text, styles[unit]) for text, unit in segment))
    if is_signed(explanation) and _console().color_system:
        key = {f"for {name}": colour for name, colour in colours.legend.items()}
        key |= {} if opposing else {"against it": GREY}
        _print_styled(*((f" {label} ", _shade_style(_KEY_STRENGTH, colour)) for label, colour in key.items()))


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
        words = ", ".join(f'"{explanation["words"][unit]}"' for unit in details["flip"] or ())
        print_text(f"Fewest words found that flip the prediction: {words or 'none'}\n")


def print_difference(heading: str, text: str | tuple[str, str], edits: Sequence[Edit]) -> None:
    """Print the whole text with its edits marked."""
    _print_styled((heading, "bold"))
    for segment in split_by_edits(text, edits, whole=True):
        _print_styled(*((_DIFF_FORMATS[kind].format(stretch), _DIFF_STYLES[kind]) for stretch, kind in segment))
    print_text()
