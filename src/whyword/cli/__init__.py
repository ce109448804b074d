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
from typing import Any, NamedTuple, NoReturn

from whyword import __version__
from whyword.errors import WhywordError, WhywordWarning, describe_error

# argparse's status for bad input; then the shell's, 128 plus the number of SIGINT or SIGPIPE.
_EXIT_ERROR = 2
_EXIT_INTERRUPTED = 130
_EXIT_BROKEN_PIPE = 141
# Wide enough that a usage line never wraps.
_USAGE_WIDTH = 200
# Python's default is 700.
_ALLOCATIONS_PER_COLLECTION = 50_000


class _Command(NamedTuple):
    purpose: str
    example_arguments: str


# Each is a module of this package, with `register(parser)` to add its arguments and `run(args)` to do its work.
# `run` may return an exit status.
_EVERYDAY_COMMANDS = {
    "demo": _Command("see a shortcut found, fixed and kept out, in about a minute", "--out runs/demo"),
    "audit": _Command("find what a model relies on, where it fails, and what changed", "MODEL reviews.csv --out audit"),
    "repair": _Command(
        "write training data that no longer teaches an audit's faults", "train.csv --audit audit --out repaired.csv"
    ),
    "check": _Command(
        "test a new model on an audit's cases, and fail if it got worse", "MODEL audit --junit check.xml"
    ),
    "explore": _Command(
        "try texts on a local page and see at once what the model makes of them", "MODEL reviews.csv --audit audit"
    ),
    "explain": _Command("show which words drove a prediction", 'MODEL "Slow start, wonderful ending."'),
    "counterfactual": _Command(
        "find the smallest edit that would change a prediction", 'MODEL "The plot takes a wrong turn."'
    ),
}
_RESEARCH_COMMANDS = {
    "evaluate": _Command(
        "measure which explanation method to trust", "MODEL reviews.csv --sample 100 --out runs/first"
    ),
    "report": _Command("write the page of one run, or of several side by side", "runs/first --export paper"),
    "plant": _Command(
        "judge explanation methods on a model that was taught a known rule", "cnn reviews.csv --out runs/planted"
    ),
    "words": _Command("list the words that push a model toward each class", "MODEL reviews.csv --html words.html"),
    "train": _Command("train a BiLSTM, a CNN or DistilBERT on a labelled file", "cnn reviews.csv --out models/cnn"),
    "profile": _Command("describe a data set", "reviews.csv --html profile.html"),
    "reproduce": _Command(
        "reproduce the thesis or the WordsWorth paper", "thesis --data data --out runs/thesis --quick"
    ),
}
_COMMAND_GROUPS = {"everyday commands": _EVERYDAY_COMMANDS, "research commands": _RESEARCH_COMMANDS}
_COMMANDS = _EVERYDAY_COMMANDS | _RESEARCH_COMMANDS
_STORY = "Find the shortcuts that a text classifier takes, fix them, and keep them out."


class _Parser(argparse.ArgumentParser):
    """A parser whose help ends with an example, and which raises its errors instead of exiting."""

    def __init__(self, prog: str, description: str = "", example: str = "", **options: Any) -> None:
        options["formatter_class"] = argparse.RawDescriptionHelpFormatter
        # A command's abbreviated flags would stop working whenever a new flag shares their start.
        options["allow_abbrev"] = prog == "whyword"
        super().__init__(prog, description=description, epilog=f"example:\n  whyword {example}", **options)

    def error(self, message: str) -> NoReturn:
        raise WhywordError(f"{message}. See {self.prog} --help.")

    def shorten_usage(self) -> None:
        """Show only required and positional arguments. Every flag twice would push the example off the screen."""
        essential = [action for action in self._actions if action.required or not action.option_strings]
        formatter = argparse.HelpFormatter(self.prog, width=_USAGE_WIDTH)
        formatter.add_usage(None, essential, [], prefix="")
        self.usage = f"{formatter.format_help().strip()} [options]"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, by default the process's, and return its exit status."""
    if arguments is None:
        _collect_garbage_rarely()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A character that the console cannot encode is escaped, and does not stop the command.
            stream.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", WhywordWarning)
            warnings.showwarning = _show_warning
            status = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_BROKEN_PIPE
    except Exception as error:
        if os.environ.get("WHYWORD_TRACEBACK"):
            raise
        _print_error(error)
        return _EXIT_ERROR
    except KeyboardInterrupt as interrupt:
        notes = getattr(interrupt, "__notes__", ())
        print("Stopped.", *notes, file=sys.stderr)
        return _EXIT_INTERRUPTED
    return status


def _collect_garbage_rarely() -> None:
    """Speed up the imports of torch and transformers, whose million objects Python would search again and again."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    # And once more on leaving.
    atexit.register(gc.freeze)


def _dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in _COMMANDS:
        # This prints the help or the version and exits, or else raises.
        _build_main_parser().parse_args(arguments or ["--help"])
    name, *command_arguments = arguments
    module = import_module(f"whyword.cli.{name}")
    command = _COMMANDS[name]
    description = f"{command.purpose[0].upper()}{command.purpose[1:]}."
    parser = _Parser(f"whyword {name}", description, example=f"{name} {command.example_arguments}")
    module.register(parser)
    parser.shorten_usage()
    return module.run(parser.parse_intermixed_args(command_arguments)) or 0


def _build_main_parser() -> _Parser:
    """Build a parser that lists the commands without importing them."""
    # argparse can list its commands in one group only, so the description lists them.
    groups = [_describe_group(title, commands) for title, commands in _COMMAND_GROUPS.items()]
    description = "\n\n".join([_STORY, *groups])
    parser = _Parser("whyword", description, example="demo", usage="whyword COMMAND [options]")
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True, help=argparse.SUPPRESS)
    for name in _COMMANDS:
        subparsers.add_parser(name)
    return parser


def _describe_group(title: str, commands: dict[str, _Command]) -> str:
    name_width = max(map(len, _COMMANDS))
    lines = [f"  {name:<{name_width}}  {command.purpose}" for name, command in commands.items()]
    return "\n".join([f"{title}:", *lines])


def _print_error(error: Exception) -> None:
    """Print the error on one line. An unforeseen one also says how to get its traceback."""
    from whyword.display.escaping import printable

    if isinstance(error, WhywordError | OSError):
        message = str(error)
    else:
        message = f"{describe_error(error)} (Set WHYWORD_TRACEBACK=1 to see where.)"
    print("Error:", printable(message.replace("\n", " ")), file=sys.stderr)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    from whyword.display.terminal import print_note

    print_note(str(message))
