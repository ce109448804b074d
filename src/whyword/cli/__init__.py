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
from whyword.errors import WhywordError, WhywordWarning, describe_error

# Each with its purpose and an example.
_COMMANDS = {
    "demo": ("show an explanation, a counterfactual, an audit and a verdict", "--out runs/demo"),
    "explain": ("show which words drove a prediction", 'MODEL "Slow start, wonderful ending." --method auto'),
    "counterfactual": ("find the smallest edit that would change a prediction", 'MODEL "The plot takes a wrong turn."'),
    "audit": ("find what a model leans on, where it fails, and what changed", "MODEL reviews.csv --out audit"),
    "evaluate": ("measure which explanation method to trust", "MODEL reviews.csv --sample 100 --out runs/first"),
    "report": ("write the page of one run, or of several side by side", "runs/first --export paper"),
    "plant": (
        "judge explanation methods on a model that was taught a known rule",
        "cnn reviews.csv --out runs/planted",
    ),
    "words": ("list the words that push a model toward each class", "MODEL reviews.csv --html words.html"),
    "train": ("train a BiLSTM, a CNN or DistilBERT on a labelled file", "cnn reviews.csv --out models/cnn"),
    "profile": ("describe a data set", "reviews.csv --html profile.html"),
    "reproduce": ("reproduce the thesis or the WordsWorth paper", "thesis --data data --out runs/thesis --quick"),
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str = "", example: str = "", **options: Any) -> None:
        ending = f"example:\n  whyword {example}"
        # Abbreviated flags would stop working whenever a new flag shares their start.
        options |= {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": prog == "whyword"}
        super().__init__(prog, description=description, epilog=ending, **options)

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
        message = str(error) if expected else f"{describe_error(error)} (Set WHYWORD_TRACEBACK=1 to see where.)"
        print("Error:", printable(" ".join(message.split("\n"))), file=sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        print("Stopped.", *getattr(stop, "__notes__", ()), file=sys.stderr)
        return 130
    return 0


def _dispatch(arguments: list[str]) -> None:
    if not arguments or arguments[0] not in _COMMANDS:
        parser = _Parser("whyword", "Which words drove a decision, and which explanation to trust.", "demo")
        parser.add_argument("--version", action="version", version=__version__)
        commands = parser.add_subparsers(metavar="COMMAND", title="commands", required=True)
        for name, (purpose, _) in _COMMANDS.items():
            commands.add_parser(name, help=purpose)
        parser.parse_args(arguments or ["--help"])
    name = arguments[0]
    command = import_module(f"whyword.cli.{name}")
    purpose, example = _COMMANDS[name]
    parser = _Parser(f"whyword {name}", f"{purpose[0].upper()}{purpose[1:]}.", f"{name} {example}")
    command.register(parser)
    # Listing every flag a second time would push the example off the screen.
    needed = [action for action in parser._actions if action.required or not action.option_strings]  # noqa: SLF001
    formatter = argparse.HelpFormatter(parser.prog, width=200)
    formatter.add_usage(None, needed, [], "")
    parser.usage = f"{formatter.format_help().strip()} [options]"
    command.run(parser.parse_intermixed_args(arguments[1:]))


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    from whyword.display.terminal import print_note

    print_note(str(message))
