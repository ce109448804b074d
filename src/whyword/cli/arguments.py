"""The arguments that several commands share."""

import argparse
import json
import os
from pathlib import Path
from typing import Any

import whyword
from whyword.errors import WhywordError
from whyword.models.defaults import DISTILBERT

FILE_FLAGS = ("text_column", "pair_column", "label_column", "encoding", "delimiter", "format", "header")


# argparse puts a type's name in its errors, as in "invalid numbers value", so these three are nouns.
def names(listing: str) -> list[str]:
    """Parse `a,b`."""
    return [name.strip() for name in listing.split(",") if name.strip()]


def numbers(listing: str) -> list[int]:
    """Parse `2,5`."""
    return [int(number) for number in names(listing)]


def mapping(listing: str) -> dict[str, str]:
    """Parse `a=x,b=y`."""
    return dict(pair.rsplit("=", 1) for pair in names(listing))


class Assignments(argparse.Action):
    """Collects a flag's NAME=VALUE entries in a dict. The function in `const` reads a value."""

    def __call__(self, parser: argparse.ArgumentParser, args: Any, entry: Any, flag: str | None = None) -> None:
        try:
            # A name may hold "=", as in "<=50K", unless the value may.
            name, text = entry.rsplit("=", 1) if self.const is float else entry.split("=", 1)
            value = self.const(text)
        except ValueError:
            parser.error(f"{flag} takes {self.metavar}, but got {entry!r}")
        earlier = getattr(args, self.dest) or {}
        if name.strip() in earlier:
            parser.error(f"{flag} names {name!r} twice")
        setattr(args, self.dest, earlier | {name.strip(): value})


def _cell_value(text: str) -> object:
    """JSON where it can be, so that 3 is a number and "12345" in quotes stays a string."""
    try:
        return json.loads(text.lower() if text in ("True", "False") else text)
    except ValueError:
        return text


class _ListMethods(argparse.Action):
    """Prints the list of methods. It is not in --help, which would then wait for the methods' imports."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from whyword.explainers.catalogue import METHOD_HELP

        for name, line in METHOD_HELP.items():
            print(f"{name:18}{line}")
        print(f"{'xprob:corpus=FILE':18}a linear fit over real texts that are edited toward this one")
        print("\nSettings follow the name, as in lime:budget=5000. Your own method is module:name.")
        parser.exit()


_MASKED_HELP = f"proposes words; a hub id or folder (default: {DISTILBERT})"
_SHARED_FLAGS: dict[str, dict[str, Any]] = {
    "--against": {"metavar": "MODEL", "help": "another model to compare with"},
    "--against-prompt": {"metavar": "TEXT|FILE", "help": "another prompt to compare with"},
    "--budget": {"metavar": "N", "type": int, "default": 500, "help": "queries per text (default: 500)"},
    "--delete-only": {"action": "store_true", "help": "replace no word, and download no masked model"},
    "--device": {"help": "cpu or cuda (default: cuda if there is one)"},
    "--html": {"metavar": "FILE", "type": Path, "help": "also write a page"},
    "--judge": {"metavar": "A,B", "type": names, "help": "also score under these removals, such as infill"},
    "--label-map": {"metavar": "A=X,B=Y", "type": mapping, "help": "which class each label means"},
    # Left out unless given, so that the library's default holds without importing it.
    "--masked-model": {"metavar": "MODEL", "default": argparse.SUPPRESS, "help": _MASKED_HELP},
    "--methods": {"metavar": "A,B", "type": names, "help": "default: omission,lime,shap,ig,random"},
    "--pair": {"action": "store_true", "help": "read the texts two by two, as pairs"},
    "--seed": {"metavar": "N", "type": int, "default": 0, "help": "for all that is random (default: 0)"},
    "--train": {"metavar": "DATA", "help": "the training set, to look up what the model learnt from"},
    "--train-split": {"metavar": "NAME", "help": "only the rows of this split of the training set"},
    "--workers": {"metavar": "N", "type": int, "help": "worker processes on this machine"},
}


def add_shared(group: "argparse._ActionsContainer", *flags: str) -> None:
    for flag in flags:
        group.add_argument(flag, **_SHARED_FLAGS[flag])


def add_data(parser: argparse.ArgumentParser, name: str = "data", optional: bool = False, pairs: bool = True) -> None:
    """Add `args.data`, as a positional argument or under a flag's `name`, and the flags for reading it."""
    options: dict[str, Any] = {"dest": "data"} if name.startswith("-") else {"nargs": "?" if optional else None}
    parser.add_argument(name, metavar="DATA", help="a file, folder or hub data set, or - for standard input", **options)
    add_reading(parser, pairs=pairs)


def add_reading(parser: argparse.ArgumentParser, pairs: bool = True, sample: bool = True) -> None:
    group = parser.add_argument_group("reading the data")
    group.add_argument("--text-column", metavar="C", help="a name, or a number from 1")
    if pairs:
        group.add_argument("--pair-column", metavar="C", help="the second text of a pair")
    group.add_argument("--label-column", metavar="C", help="a name, a number, none, or a,b,c for 0/1 columns")
    group.add_argument("--split", metavar="NAME", help="only the rows of this split")
    if sample:
        group.add_argument("--sample", metavar="N", type=int, help="a seeded sample of N rows")
    add_shared(group, "--seed")
    group.add_argument("--encoding", help="such as utf-8 or cp1252")
    group.add_argument("--delimiter", metavar="D", help="one character, or tab")
    group.add_argument("--format", help="the file's format, where its name does not tell")
    group.add_argument("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")


def add_model(parser: argparse.ArgumentParser) -> None:
    """Add `args.model`, and the flags that `loading.load_model` reads."""
    parser.add_argument("model", metavar="MODEL", help="a Hugging Face id, a model's folder or file, or module:name")
    group = parser.add_argument_group("loading the model")
    add = group.add_argument
    add("--classes", metavar="A,B", type=names, help="names for the output columns, or a prompt's classes")
    add("--outputs", metavar="KIND", help="probabilities, logits, multilabel, multilabel_logits or regression")
    add("--threshold", metavar="CLASS=P", action=Assignments, const=float, help="predict it from the probability P up")
    add("--precision", default="auto", help="auto or float32")
    add_shared(group, "--device")
    add("--batch-size", metavar="N", type=int, help="the most texts that the model gets at once")
    add("--fixed", metavar="COLUMN=VALUE", action=Assignments, const=_cell_value, help="a pipeline's other column")
    add("--windows", action="store_true", help="read texts past the length limit in windows")
    add("--cache", metavar="FOLDER", help="where a function's or a server's answers are kept")
    add("--allow-pickle", action="store_true", help="load pickled files, which can run any code")
    add("--trust-remote-code", action="store_true", help="run code that ships with a hub model")
    add = parser.add_argument_group("a language model with a prompt, which also needs --classes").add_argument
    add("--prompt", metavar="TEXT|FILE", help="holds {text} once")
    add("--chat", action=argparse.BooleanOptionalAction, help="use the chat template (default: if any)")
    add("--server", metavar="URL", help="an OpenAI-compatible server; its key is in OPENAI_API_KEY")
    add("--max-requests", metavar="N", type=int, help="stop after so many; run again to continue")
    add("--extra-body", metavar="JSON", type=json.loads, help="settings to send with each request")


def add_explaining(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `explain_options` reads."""
    group = parser.add_argument_group("explaining")
    group.add_argument("--list-methods", action=_ListMethods, nargs=0, help="describe every method, and stop")
    group.add_argument("--target", metavar="CLASS", help="a class name or index (default: the predicted class)")
    group.add_argument("--units", default="words", help="words, types, tokens or sentences")
    group.add_argument("--removal", default="delete", help="delete, mask, unk, pad or infill")
    group.add_argument("--scale", default="probability", help="probability or logit")
    add_shared(group, "--masked-model", "--budget")


def pick_flags(args: argparse.Namespace, *flags: str) -> dict[str, Any]:
    """Return the values of those `flags` that `args` has, as keyword arguments."""
    return {flag: getattr(args, flag) for flag in flags if flag in args}


def read_data_set(args: argparse.Namespace, note_prefix: str = "") -> "whyword.Dataset":
    """Read `args.data`, and print the reader's notes."""
    from whyword.data.formats import format_from_suffix
    from whyword.display.terminal import print_note

    if "model" in args and format_from_suffix(Path(args.model)) and Path(args.model).is_file():
        raise WhywordError(f"{args.model} is a file of data, but stands in the place of the model, which comes first.")
    data = whyword.read_data(args.data, **pick_flags(args, *FILE_FLAGS, "rationale_column", "split", "sample", "seed"))
    for note in data.notes:
        print_note(note_prefix + note)
    return data


def read_training_set(args: argparse.Namespace) -> "whyword.Dataset | None":
    """Read the data set of --train, if there is one."""
    if args.train_split and not args.train:
        raise WhywordError("--train-split chooses rows of the training set, so it needs --train.")
    # --sample and --split choose only among the other texts, and one file may hold both splits.
    flags = vars(args) | {"data": args.train, "sample": None, "split": args.train_split}
    return read_data_set(argparse.Namespace(**flags), "In the training set: ") if args.train else None


def inline_texts(args: argparse.Namespace) -> list[str | tuple[str, str]]:
    """Return the texts on the command line itself, which --pair groups two by two."""
    if args.pair and len(args.texts) % 2:
        raise WhywordError(f"--pair needs an even number of texts, but got {len(args.texts)}.")
    return list(zip(args.texts[::2], args.texts[1::2], strict=True)) if args.pair else list(args.texts)


def parse_target(target: str | None, model: "whyword.Model") -> str | int | None:
    """Read a number as a class's index, unless a class has it as its name."""
    return int(target) if target and target not in model.classes and target.isdecimal() else target


def explain_options(args: argparse.Namespace, model: "whyword.Model") -> dict[str, Any]:
    """Collect the keyword arguments that `explain` and `evaluate` share."""
    options = pick_flags(args, "units", "removal", "scale", "budget", "seed", "masked_model")
    classes = pick_flags(args, "target", "versus")
    return options | {flag: parse_target(name, model) for flag, name in classes.items()}


def input_files(args: argparse.Namespace) -> list[Path]:
    """List the files that the command line names as its data, model or prompt."""
    names = [getattr(args, flag, None) or "" for flag in ("data", "train", "model", "prompt")]
    # Unlike Path's, these functions take any text, such as a prompt.
    return list(map(Path, filter(os.path.isfile, map(os.path.expanduser, names))))


def check_page(args: argparse.Namespace) -> None:
    """Check, before any work, that the page of --html can be written."""
    from whyword import storage

    storage.check_outputs([args.html] if args.html else [], inputs=input_files(args))
