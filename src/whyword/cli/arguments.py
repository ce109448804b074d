"""The arguments that several commands share."""

import argparse
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyword.errors import WhywordError
from whyword.models.defaults import DISTILBERT

if TYPE_CHECKING:
    from whyword.data.reader import Dataset
    from whyword.models.contract import Model
    from whyword.text.units import Text

_READER_FLAGS = (
    "text_column",
    "pair_column",
    "label_column",
    "rationale_column",
    "split",
    "sample",
    "seed",
    "encoding",
    "delimiter",
    "format",
    "header",
)
_EXPLAINING_FLAGS = ("units", "removal", "scale", "budget", "seed", "masked_model")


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


def add_data(parser: argparse.ArgumentParser, name: str = "data", optional: bool = False, pairs: bool = True) -> None:
    """Add `args.data`, as a positional argument or under a flag's `name`, and the flags for reading it."""
    options: dict[str, Any] = {}
    if name.startswith("-"):
        options["dest"] = "data"
    elif optional:
        options["nargs"] = "?"
    parser.add_argument(
        name, metavar="DATA", help="a file, a folder, a hub data set, or - for standard input", **options
    )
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
    group.add_argument("--seed", metavar="N", type=int, default=0, help="for all that is random (default: 0)")
    group.add_argument("--encoding", help="such as utf-8 or cp1252")
    group.add_argument("--delimiter", metavar="D", help="one character, or tab")
    group.add_argument("--format", help="the file's format, where its name does not tell")
    group.add_argument("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")


def read_data_set(args: argparse.Namespace, note_prefix: str = "") -> "Dataset":
    """Read `args.data`, and print the reader's notes."""
    from whyword.data.formats import format_from_suffix
    from whyword.data.reader import read_data
    from whyword.display.terminal import print_note

    if "model" in args and format_from_suffix(Path(args.model)) and Path(args.model).is_file():
        raise WhywordError(f"{args.model} is a file of data, but stands in the place of the model, which comes first.")
    data = read_data(args.data, **pick_flags(args, _READER_FLAGS))
    for note in data.notes:
        print_note(note_prefix + note)
    return data


def read_training_set(args: argparse.Namespace) -> "Dataset | None":
    """Read the data set of --train, if there is one."""
    if args.train_split and not args.train:
        raise WhywordError("--train-split chooses rows of the training set, so it needs --train.")
    if not args.train:
        return None
    # --sample and --split choose only among the other texts, and one file may hold both splits.
    flags = vars(args) | {"data": args.train, "sample": None, "split": args.train_split}
    return read_data_set(argparse.Namespace(**flags), note_prefix="In the training set: ")


def inline_texts(args: argparse.Namespace) -> "list[Text]":
    """Return the texts on the command line itself, which --pair groups two by two."""
    if not args.pair:
        return list(args.texts)
    if len(args.texts) % 2:
        raise WhywordError(f"--pair needs an even number of texts, but got {len(args.texts)}.")
    return list(zip(args.texts[::2], args.texts[1::2], strict=True))


def add_model(parser: argparse.ArgumentParser) -> None:
    """Add `args.model`, and the flags that `loading.load_model` reads."""
    parser.add_argument("model", metavar="MODEL", help="a Hugging Face id, a model's folder or file, or module:name")
    group = parser.add_argument_group("loading the model")
    group.add_argument(
        "--classes", metavar="A,B", type=names, help="names for the output columns, or a prompt's classes"
    )
    group.add_argument(
        "--outputs", metavar="KIND", help="probabilities, logits, multilabel, multilabel_logits or regression"
    )
    group.add_argument(
        "--threshold", metavar="CLASS=P", action="append", help="predict this class from the probability P up"
    )
    group.add_argument("--precision", default="auto", help="auto or float32")
    group.add_argument("--device", help="cpu or cuda (default: cuda if there is one)")
    group.add_argument("--batch-size", metavar="N", type=int, help="the most texts that the model gets at once")
    group.add_argument(
        "--fixed", metavar="COLUMN=VALUE", action="append", help="another column of a pipeline over a DataFrame"
    )
    group.add_argument("--windows", action="store_true", help="read texts past the length limit in windows")
    group.add_argument("--cache", metavar="FOLDER", help="where a function's or a server's answers are kept")
    group.add_argument("--allow-pickle", action="store_true", help="load pickled files, which can run any code")
    group.add_argument("--trust-remote-code", action="store_true", help="run code that ships with a hub model")
    group = parser.add_argument_group("a language model with a prompt, which also needs --classes")
    group.add_argument("--prompt", metavar="TEXT|FILE", help="holds {text} once")
    group.add_argument("--chat", action=argparse.BooleanOptionalAction, help="use the chat template (default: if any)")
    group.add_argument("--server", metavar="URL", help="an OpenAI-compatible server; its key is in OPENAI_API_KEY")
    group.add_argument("--max-requests", metavar="N", type=int, help="stop after so many; run again to continue")
    group.add_argument("--extra-body", metavar="JSON", type=json.loads, help="settings to send with each request")


class _ListMethods(argparse.Action):
    """Prints the list of methods. It is not in --help, which would then wait for the methods' imports."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from whyword.explainers.catalogue import METHODS

        for name, method in METHODS.items():
            print(f"{name:18}{method.help}")
        print(f"{'xprob:corpus=FILE':18}a linear fit over real texts that are edited toward this one")
        print("\nSettings follow the name, as in lime:budget=5000. Your own method is module:name.")
        parser.exit()


def add_explaining(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `explain_options` reads."""
    group = parser.add_argument_group("explaining")
    group.add_argument("--list-methods", action=_ListMethods, nargs=0, help="describe every method, and stop")
    group.add_argument("--target", metavar="CLASS", help="a class name or index (default: the predicted class)")
    group.add_argument("--units", default="words", help="words, types, tokens or sentences")
    group.add_argument("--removal", default="delete", help="delete, mask, unk, pad or infill")
    add_masked_model(group)
    group.add_argument("--scale", default="probability", help="probability or logit")
    group.add_argument("--budget", metavar="N", type=int, default=500, help="model rows per text (default: 500)")


def add_masked_model(group: "argparse._ActionsContainer") -> None:
    # Left out unless given, so that the library's default holds without importing it.
    help_text = f"proposes words; a hub id or folder (default: {DISTILBERT})"
    group.add_argument("--masked-model", metavar="MODEL", default=argparse.SUPPRESS, help=help_text)


def add_judge(group: "argparse._ActionsContainer") -> None:
    group.add_argument("--judge", metavar="A,B", type=names, help="also score under these removals, such as infill")


def add_metric(group: "argparse._ActionsContainer", default: str | None) -> None:
    group.add_argument("--metric", default=default, help=f"give the verdict by this one (default: {default or 'area'})")


def parse_target(target: str | None, model: "Model") -> str | int | None:
    """Read a number as a class's index, unless a class has it as its name."""
    if target and target not in model.classes and target.isdecimal():
        return int(target)
    return target


def explain_options(args: argparse.Namespace, model: "Model") -> dict[str, Any]:
    """Collect the keyword arguments that `explain` and `evaluate` share."""
    return pick_flags(args, _EXPLAINING_FLAGS) | {"target": parse_target(args.target, model)}


def pick_flags(args: argparse.Namespace, flags: tuple[str, ...]) -> dict[str, Any]:
    """Return the values of those `flags` that `args` has, as keyword arguments."""
    return {flag: getattr(args, flag) for flag in flags if flag in args}


def input_files(args: argparse.Namespace) -> list[Path]:
    """List the files that the command line names as its data, model or prompt."""
    names = [getattr(args, flag, None) or "" for flag in ("data", "train", "model", "prompt")]
    # Unlike Path's, these functions take any text, such as a prompt.
    return list(map(Path, filter(os.path.isfile, map(os.path.expanduser, names))))


def check_page(args: argparse.Namespace) -> None:
    """Check, before any work, that the page of --html can be written."""
    from whyword import storage

    if args.html:
        storage.check_outputs([args.html], inputs=input_files(args))
