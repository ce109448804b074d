"""The command line: arguments in, library calls out. Each command imports its library only when it runs."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from whyword import __version__
from whyword.errors import WhywordError, WhywordWarning, cause_of

_COMMANDS = {
    "demo": "compare five methods on a real DistilBERT model",
    "explain": "show which words drove a prediction",
    "audit": "find what a model leans on, where it fails, and what changed",
    "evaluate": "measure which explanation method is faithful",
    "report": "write the HTML report of one run, or of several side by side",
    "words": "show which words a model relies on overall",
    "train": "train a BiLSTM, a CNN or DistilBERT on a labelled file",
    "profile": "describe a data set",
    "reproduce": "reproduce the thesis or the WordsWorth paper",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise WhywordError(f"{message}. See {self.prog} --help.")


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", WhywordWarning)
            warnings.showwarning = _show_warning
            _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if os.environ.get("WHYWORD_TRACEBACK"):
            raise
        from whyword.display.escaping import printable

        expected = isinstance(error, WhywordError | OSError)
        message = str(error) if expected else f"{cause_of(error)} (Set WHYWORD_TRACEBACK=1 to see where.)"
        print("Error:", printable(" ".join(message.split("\n"))), file=sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        print("Stopped.", *getattr(stop, "__notes__", ()), file=sys.stderr)
        return 130
    return 0


def _dispatch(arguments: list[str]) -> None:
    if not arguments or arguments[0] not in _COMMANDS:
        parser = _Parser(prog="whyword", description="Which words drove a decision, and which explanation to trust.")
        parser.add_argument("--version", action="version", version=__version__)
        commands = parser.add_subparsers(metavar="COMMAND", title="commands", required=True)
        for name, purpose in _COMMANDS.items():
            commands.add_parser(name, help=purpose)
        parser.parse_args(arguments or ["--help"])
    name = arguments[0]
    command = import_module(f"whyword.cli.{name}")
    # Abbreviated flags would stop working whenever a new flag shares their start.
    parser = _Parser(prog=f"whyword {name}", description=_COMMANDS[name], allow_abbrev=False)
    command.register(parser)
    command.run(parser.parse_intermixed_args(arguments[1:]))


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    from whyword.display.terminal import note

    note(str(message))
