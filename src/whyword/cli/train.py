import argparse
from pathlib import Path
from typing import Any

from whyword.cli import arguments
from whyword.errors import WhywordError, check_choice

_FLAGS = ("epochs", "length", "vocabulary", "batch_size", "learning_rate", "base", "test_share", "seed", "device")


def register(parser: argparse.ArgumentParser) -> None:
    add_training(parser)


def add_training(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=("bilstm", "cnn", "distilbert"))
    arguments.add_data(parser, pairs=False)
    parser.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="a new or empty folder")
    group = parser.add_argument_group("training (the defaults are the papers')")
    group.add_argument("--epochs", metavar="N", type=int)
    group.add_argument("--length", metavar="N", type=int, help="the most tokens that the model reads")
    group.add_argument("--vocabulary", metavar="N", type=int, help="how many words the BiLSTM or the CNN knows")
    group.add_argument("--batch-size", metavar="N", type=int)
    group.add_argument("--learning-rate", metavar="R", type=float)
    group.add_argument("--base", metavar="MODEL", help="the Hugging Face encoder that stands in for DistilBERT")
    group.add_argument("--test-share", metavar="S", type=float, help="the share of texts held out")
    group.add_argument("--test-split", metavar="NAME", help="hold out this split of the data instead")
    group.add_argument("--skip-unlabelled", action="store_true", help="leave out rows without a label")
    group.add_argument("--device", help="cpu or cuda (default: cuda if there is one)")


def training(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `train`."""
    from whyword.display.terminal import print_note
    from whyword.text.inputs import unwrap_single_label

    data = arguments.read(args)
    if data.labels is None:
        raise WhywordError(f"{args.data} has no labels. Name their column with --label-column.")
    splits = data.splits or []
    held_out = args.test_split
    # The WordsWorth paper keeps the data's own test set.
    if args.kind == "cnn" and held_out is None and args.test_share is None and {"train", "test"} <= set(splits):
        held_out = "test"
        print_note('The split "test" is held out. For a random share instead, give --test-share.')
    if held_out is not None:
        check_choice("split", held_out, sorted(set(splits)) or ["none, since the data has no split column"])
    rows = [
        row
        for row, label in enumerate(data.labels)
        if unwrap_single_label(label) is not None or not args.skip_unlabelled
    ]
    texts, labels = [data.texts[row] for row in rows], [data.labels[row] for row in rows]
    test_rows = None if held_out is None else [at for at, row in enumerate(rows) if splits[row] == held_out]
    data_given = {"texts": texts, "labels": labels, "test_rows": test_rows}
    return data_given | arguments.picked(args, ("kind", "out", *_FLAGS))


def run(args: argparse.Namespace) -> None:
    from whyword.display.terminal import print_text
    from whyword.training.api import train

    result = train(**training(args))
    print_text(f"Train accuracy: {result.train_accuracy:.1%} on {result.train_size:,} texts")
    print_text(f"Test accuracy: {result.test_accuracy:.1%} on {result.test_size:,} texts")
    print_text(f"Model: {result.folder}")
