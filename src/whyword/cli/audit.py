"""whyword audit: find what is wrong with a model."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyword.cli import arguments, loading
from whyword.errors import WhywordError, quoted_list
from whyword.models.defaults import ENTAILMENT, SENTENCE_ENCODER

if TYPE_CHECKING:
    from whyword.audits.live.records import LiveSet
    from whyword.audits.request import SourcedTexts
    from whyword.data.reader import Dataset
    from whyword.models.contract import Model


def register(parser: argparse.ArgumentParser) -> None:
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    group = parser.add_argument_group("auditing")
    group.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="for the page and the tables")
    group.add_argument("--new-baseline", action="store_true", help="replace the cases that the folder keeps for check")
    group.add_argument("--pattern", metavar="REGEX", help="also test this; may be given again", **repeatable)
    group.add_argument("--live", metavar="DATA", help="texts from production, with or without labels; kept")
    group.add_argument("--harmless", metavar="CLASS", help="the class of a text that says nothing special; kept")
    group.add_argument("--train", metavar="DATA", help="the training set, to look for test texts and shortcuts in")
    group.add_argument("--train-split", metavar="NAME", help="only the rows of this split of the training set")
    group.add_argument("--by", metavar="COLUMN", help="slice by this column only; may be given again", **repeatable)
    group.add_argument("--against", metavar="MODEL", help="an earlier model to compare with")
    group.add_argument("--against-prompt", metavar="TEXT|FILE", help="an earlier prompt to compare with")
    group.add_argument("--label-map", metavar="A=X,B=Y", type=arguments.mapping, help="which class each label means")
    group.add_argument("--masked-model", metavar="MODEL", help="lets the counterfactuals of mistakes replace words")
    group.add_argument("--encoder", metavar="MODEL", help="compares live texts (default: by their language); kept")
    group.add_argument("--budget", metavar="N", type=int, help="queries (default: by the texts and the model)")

    group = parser.add_argument_group("reviewing suspects (the folder keeps what you say here)")
    group.add_argument("--accept", metavar="P", help="this feature is legitimate; may be given again", **repeatable)
    group.add_argument("--reject", metavar="P", help="this feature is spurious; may be given again", **repeatable)
    group.add_argument("--describe", metavar="CLASS=WORDS", help="what a class means; may be given again", **repeatable)
    group.add_argument(
        "--second-opinion",
        metavar="MODEL",
        help="an entailment model, one with the same classes, or none; not kept "
        f"(default, 460 MB: {ENTAILMENT}; and {SENTENCE_ENCODER})",
    )
    arguments.add_model(parser)
    arguments.add_data(parser)


def run(args: argparse.Namespace) -> None:
    from whyword.audits.api import audit
    from whyword.audits.store import PAGE, SHEET
    from whyword.display.terminal import print_text
    from whyword.patterns.shapes import compile_user_patterns

    # These come before the model, which may take long to load.
    compile_user_patterns(args.pattern)
    descriptions = _parse_descriptions(args.describe)
    data = arguments.read_data_set(args)
    columns = _chosen_columns(args, data)
    texts = _with_source(data, args.data, [args.data, args.train, args.live], has_private_columns=not args.by)
    training = arguments.read_training_set(args)
    train = None if training is None else (_with_source(training, args.train, []), training.labels)
    live = None if args.live is None else _read_live(args)

    model = loading.load_model(args)
    options = arguments.pick_flags(
        args, ("harmless", "accept", "reject", "label_map", "budget", "seed", "masked_model", "encoder", "out")
    )
    if args.second_opinion is not None:
        options["second_opinion"] = _second_opinion(args)
    options |= {"patterns": args.pattern, "describe": descriptions, "columns": columns, "train": train}
    options["new_baseline"] = args.new_baseline
    result = audit(model, texts, data.labels, live=live, against=loading.load_against(args, model), **options)
    print_text(str(result))
    print_text(f"\nThe evidence: {args.out / PAGE}")
    if len(result.to_label):
        print_text(f"The live texts to label: {args.out / SHEET}")


def _read_live(args: argparse.Namespace) -> "LiveSet":
    """--sample and --split choose only among the audited texts."""
    from whyword.audits.live.sample import MOST_TEXTS, as_live_set
    from whyword.data.context import make_context
    from whyword.data.reader import read_sample
    from whyword.display.terminal import print_note

    flags = ("text_column", "pair_column", "label_column", "encoding", "delimiter", "format", "header")
    context = make_context(**arguments.pick_flags(args, flags), is_log=True)
    data, drawn = read_sample(args.live, context, None, MOST_TEXTS, args.seed)
    for note in data.notes:
        print_note(f"In the live texts: {note}")
    rows = zip(data.positions, data.texts, data.labels or [None] * len(data.texts), strict=True)
    return as_live_set(rows, len(drawn.sample), drawn.total, drawn.marked_total)


def _parse_descriptions(flags: list[str]) -> dict[str, str]:
    descriptions = {}
    for flag in flags:
        name, _, words = flag.partition("=")
        if not words.strip():
            raise WhywordError(f"--describe takes CLASS=WORDS, as in 1='a spam message', but got {flag!r}.")
        descriptions[name.strip()] = words
    return descriptions


def _chosen_columns(args: argparse.Namespace, data: "Dataset") -> dict[str, list[object]]:
    if missing := [name for name in args.by if name not in data.columns]:
        others = f"Its other columns are {quoted_list(data.columns)}." if data.columns else "It has no other columns."
        raise WhywordError(
            f"--by names {quoted_list(missing)}, but {args.data} has no such column to slice by. {others}"
        )
    return {name: data.columns[name] for name in args.by or data.columns}


def _with_source(
    data: "Dataset", name: str, inputs: list[str | None], has_private_columns: bool = False
) -> "SourcedTexts":
    """The texts, with their rows in the file `name`, and the files of all `inputs`, which must not be written over."""
    from whyword.audits.request import DataSource, SourcedTexts

    paths = [Path(path).expanduser() for path in inputs if path]
    files = [file for path in paths for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file()]
    texts = SourcedTexts(data.texts)
    title = "standard input" if name == "-" else name
    texts.source = DataSource(title, data.positions, data.lines, files, has_private_columns)
    return texts


def _second_opinion(args: argparse.Namespace) -> "Model | str | None":
    from whyword.audits.features.zero_shot import DEFAULT_SECOND_OPINION
    from whyword.models.loading import load

    if args.second_opinion.lower() == "none":
        return None
    if args.second_opinion == DEFAULT_SECOND_OPINION:
        return DEFAULT_SECOND_OPINION
    source = loading.resolve_source(args.second_opinion)
    return load(source, **arguments.pick_flags(args, ("device", "allow_pickle", "trust_remote_code")))
