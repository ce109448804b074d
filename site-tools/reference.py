"""A Markdown extension that fills the manual's reference with the commands' `--help` and the docstrings."""

import contextlib
import io
import os
from unittest import mock

from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor

import whyword
from whyword import cli
from whyword.cli import _COMMANDS

# A git host shows neither comment.
COMMANDS_MARKER = "<!-- The site has every command's help here. -->"
API_MARKER = "<!-- The site has every public name's docstring here. -->"

# What fits the site's column of text.
_HELP_WIDTH = 80
# The priority of this step. The help that it adds stands in fences.
_BEFORE_CODE_FENCES = 100
_CLASSES_TO_BUILD = (
    *("Prompted", "Gates", "Hedge", "IntegratedGradients", "Lime", "Search", "Shap", "Shapley", "WordsWorth"),
    *("Xprob", "Imported", "Scores"),
)
# The members of these classes serve whyword itself, but for those named.
_PUBLIC_MEMBERS = dict.fromkeys(_CLASSES_TO_BUILD, "false") | {"Model": "[predict]"}


class Reference(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.preprocessors.register(_Filler(md), "reference", _BEFORE_CODE_FENCES)


class _Filler(Preprocessor):
    def run(self, lines: list[str]) -> list[str]:
        return fill("\n".join(lines)).split("\n")


def fill(markdown: str) -> str:
    """Put the generated reference in place of its marker."""
    if COMMANDS_MARKER in markdown:
        return markdown.replace(COMMANDS_MARKER, describe_commands())
    return markdown.replace(API_MARKER, describe_api())


def describe_commands() -> str:
    """The overview of the commands, and a section for each."""
    sections = [f"## {name}\n\n{_help_block(name)}" for name in _COMMANDS]
    return "\n\n".join([_help_block(), *sections])


def describe_api() -> str:
    """An instruction to mkdocstrings for each public name, in three groups."""
    functions = [name for name in whyword.__all__ if name.islower()]
    other_classes = [name for name in whyword.__all__ if name not in (*functions, *_CLASSES_TO_BUILD)]
    groups = {"Functions": functions, "Classes that you build": _CLASSES_TO_BUILD, "Results and errors": other_classes}
    lines = []
    for title, names in groups.items():
        lines.append(f"## {title}\n")
        for name in names:
            members = _PUBLIC_MEMBERS.get(name, "null")
            lines.append(
                f"::: whyword.{name}\n    options:\n      members: {members}\n      filters: ['!^_', '^__call__$']\n"
            )
    return "\n".join(lines)


def _help_block(*command: str) -> str:
    output = io.StringIO()
    with (
        mock.patch.dict(os.environ, COLUMNS=str(_HELP_WIDTH), NO_COLOR="1"),
        contextlib.redirect_stdout(output),
        contextlib.suppress(SystemExit),
    ):
        cli.main([*command, "--help"])
    if not output.getvalue():
        raise RuntimeError(f"whyword {' '.join(command)} --help printed nothing.")
    return f"```text\n{output.getvalue()}```"
