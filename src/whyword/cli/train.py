"""whyword train: a BiLSTM, a CNN or DistilBERT, from a labelled file."""

import argparse
from pathlib import Path
from typing import Any

import whyword
from whyword.cli import arguments
from whyword.errors import WhywordError, check_choice
from whyword.models.defaults import DISTILBERT
from whyword.training.settings import MODEL_KINDS


def register(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `train`, which `plant` shares."""
    parser.add_argument("kind", choices=MODEL_KINDS)
    arguments.add_data(parser, pairs=False)
    parser.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="a new or empty folder")
    group = parser.add_argument_group("training")
    group.add_argument("--epochs", metavar="N", type=int)
    group.add_argument("--length", metavar="N", type=int, help="the most tokens that the model reads")
    group.add_argument("--vocabulary", metavar="N", type=int, help="how many words the BiLSTM or the CNN knows")
    group.add_argument("--batch-size", metavar="N", type=int)
    group.add_argument("--learning-rate", metavar="R", type=float)
    group.add_argument("--base", metavar="MODEL", help=f"a Hugging Face encoder (default: {DISTILBERT})")
    group.add_argument("--test-share", metavar="S", type=float, help="the share of texts held out")
    group.add_argument("--test-split", metavar="NAME", help="hold out this split of the data instead")
    group.add_argument("--skip-unlabelled", action="store_true", help="leave out rows without a label")
    arguments.add_shared(group, "--device")


def run(args: argparse.Namespace) -> None:
    from whyword.display.terminal import print_text

    result = whyword.train(**read_training_arguments(args))
    print_text(f"Train accuracy: {result.train_accuracy:.1%} on {result.train_size:,} texts")
    print_text(f"Test accuracy: {result.test_accuracy:.1%} on {result.test_size:,} texts")
    print_text(f"Model: {result.folder}")


def read_training_arguments(args: argparse.Namespace) -> dict[str, Any]:
    """Read the data, and return it with the flags as the keyword arguments of `whyword.train`."""
    from whyword.display.terminal import print_note
    from whyword.text.inputs import unwrap_single_label

    data = arguments.read_data_set(args)
    if data.labels is None:
        raise WhywordError(f"{args.data} has no labels. Name their column with --label-column.")
    splits, test_split = data.splits or [], args.test_split
    if test_split is not None:
        check_choice("split", test_split, sorted(set(splits)) or ["none, since the data has no split column"])
    elif args.kind == "cnn" and args.test_share is None and {"train", "test"} <= set(splits):
        # The WordsWorth paper keeps the test set that comes with the data.
        print_note('The split "test" is held out. For a random share instead, give --test-share.')
        test_split = "test"
    rows = [row for row, label in enumerate(data.labels) if not args.skip_unlabelled or unwrap_single_label(label)]
    options = arguments.pick_flags(args, "kind", "out", "epochs", "length", "vocabulary", "batch_size", "learning_rate")
    options |= arguments.pick_flags(args, "base", "test_share", "seed", "device")
    if test_split is not None:
        options["test_rows"] = [index for index, row in enumerate(rows) if splits[row] == test_split]
    return options | {"texts": [data.texts[row] for row in rows], "labels": [data.labels[row] for row in rows]}
