"""The command line: arguments in, library calls out. Each command imports its library only when it runs."""

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from whyword import __version__
from whyword.errors import WhywordError, WhywordWarning, describe_error

# argparse's status for bad input; then the shell's, 128 plus the number of SIGINT or SIGPIPE.
_EXIT_ERROR = 2
_EXIT_INTERRUPTED = 130
_EXIT_BROKEN_PIPE = 141
# Python's default is 700.
_ALLOCATIONS_PER_COLLECTION = 50_000

# Each is a module of this package, with `register(parser)` to add its arguments and `run(args)` to do its work.
# `run` may return an exit status. Here stand its purpose and the arguments of an example.
_EVERYDAY_COMMANDS = {
    "demo": ("see methods compared, and a model audited and fixed, in about a minute", "--out runs/demo"),
    "explain": ("show which words drove a prediction", 'MODEL "Slow start, wonderful ending."'),
    "explore": ("try texts on a local page, and see at once what the model says", "MODEL reviews.csv --audit audit"),
    "counterfactual": ("find the smallest edit that would change a prediction", 'MODEL "The plot takes a wrong turn."'),
    "evaluate": ("measure which explanation method to trust", "MODEL reviews.csv --sample 100 --out runs/first"),
    "audit": ("find what a model relies on, where it fails, and what changed", "MODEL reviews.csv --out audit"),
    "repair": ("write training data that no longer teaches an audit's faults", "train.csv --audit audit --out new.csv"),
    "check": ("test a new model on an audit's cases, and fail if it got worse", "MODEL audit --junit check.xml"),
}
_RESEARCH_COMMANDS = {
    "report": ("write the page of one run, or of several side by side", "runs/first --export paper"),
    "plant": ("judge explanation methods on a model that was taught a known rule", "cnn reviews.csv --out planted"),
    "words": ("list the words that push a model toward each class", "MODEL reviews.csv --html words.html"),
    "train": ("train a BiLSTM, a CNN or DistilBERT on a labelled file", "cnn reviews.csv --out models/cnn"),
    "profile": ("describe a data set", "reviews.csv --html profile.html"),
    "reproduce": ("reproduce the thesis or the WordsWorth paper", "thesis --data data --out runs/thesis --quick"),
}
_COMMANDS = _EVERYDAY_COMMANDS | _RESEARCH_COMMANDS


class _Parser(argparse.ArgumentParser):
    """A parser whose help ends with an example, and which raises its errors instead of exiting."""

    def __init__(self, prog: str, description: str, example: str, **options: Any) -> None:
        options["formatter_class"] = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, description=description, epilog=f"example:\n  whyword {example}", **options)

    def error(self, message: str) -> NoReturn:
        raise WhywordError(f"{message}. See {self.prog} --help.")

    def shorten_usage(self) -> None:
        """Show only required and positional arguments, on one line. Every flag twice would hide the example."""
        essential = [action for action in self._actions if action.required or not action.option_strings]
        formatter = argparse.HelpFormatter(self.prog, width=sys.maxsize)
        formatter.add_usage(None, essential, [], prefix="")
        self.usage = f"{formatter.format_help().strip()} [options]"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's, and return its exit status."""
    if arguments is None:
        # torch and transformers import a million objects, which Python would search again and again, and on leaving.
        gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A character that the console cannot encode is escaped, and does not stop the command.
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", WhywordWarning)
            warnings.showwarning = _show_warning
            return dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_BROKEN_PIPE
    except Exception as error:
        if os.environ.get("WHYWORD_TRACEBACK"):
            raise
        from whyword.display.escaping import printable

        hint = " (Set WHYWORD_TRACEBACK=1 to see where.)"
        message = str(error) if isinstance(error, WhywordError | OSError) else describe_error(error) + hint
        print("Error:", printable(message.replace("\n", " ")), file=sys.stderr)
        return _EXIT_ERROR
    except KeyboardInterrupt as interrupt:
        print("Stopped.", *getattr(interrupt, "__notes__", ()), file=sys.stderr)
        return _EXIT_INTERRUPTED


def dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in _COMMANDS:
        # This prints the help or the version and exits, or else raises.
        _build_main_parser().parse_args(arguments[:1] or ["--help"])
    name, *command_arguments = arguments
    module = import_module(f"whyword.cli.{name}")
    purpose, example = _COMMANDS[name]
    # Abbreviated flags would stop working whenever a new flag shares their start.
    parser = _Parser(f"whyword {name}", f"{purpose[0].upper()}{purpose[1:]}.", f"{name} {example}", allow_abbrev=False)
    module.register(parser)
    parser.shorten_usage()
    return module.run(parser.parse_intermixed_args(command_arguments)) or 0


def _build_main_parser() -> _Parser:
    """Build a parser that lists the commands without importing them. argparse could list them in one group only."""
    lines = ["Explain a text classifier, see which explanation to trust, and test it for production."]
    width = max(map(len, _COMMANDS))
    for title, commands in (("everyday", _EVERYDAY_COMMANDS), ("research", _RESEARCH_COMMANDS)):
        lines += [f"\n{title} commands:", *(f"  {name:{width}}  {purpose}" for name, (purpose, _) in commands.items())]
    parser = _Parser("whyword", "\n".join(lines), example="demo", usage="whyword COMMAND [options]")
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", metavar="COMMAND", choices=_COMMANDS, help=argparse.SUPPRESS)
    return parser


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    from whyword.display.terminal import print_note

    print_note(str(message))
