"""whyword audit: find what is wrong with a model."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

import whyword
from whyword.cli import arguments, loading
from whyword.errors import WhywordError, quoted_list
from whyword.models.defaults import ENTAILMENT, SENTENCE_ENCODER

if TYPE_CHECKING:
    from whyword.audits.live.records import LiveSet
    from whyword.audits.request import SourcedTexts

_OPINION_HELP = (
    f"an entailment model, one with the same classes, or none (default, 460 MB: {ENTAILMENT}; and {SENTENCE_ENCODER})"
)


def register(parser: argparse.ArgumentParser) -> None:
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    group = parser.add_argument_group("auditing")
    group.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="for the page and the tables")
    group.add_argument("--new-baseline", action="store_true", help="replace the cases that the folder keeps for check")
    group.add_argument("--pattern", metavar="REGEX", help="also test this; may be given again", **repeatable)
    group.add_argument("--live", metavar="DATA", help="texts from production, with or without labels; kept")
    group.add_argument("--harmless", metavar="CLASS", help="the class of a text that says nothing special; kept")
    group.add_argument("--by", metavar="COLUMN", help="slice by this column only; may be given again", **repeatable)
    arguments.add_shared(group, "--train", "--train-split", "--against", "--against-prompt", "--label-map")
    group.add_argument("--masked-model", metavar="MODEL", help="lets the counterfactuals of mistakes replace words")
    group.add_argument("--encoder", metavar="MODEL", help="compares live texts (default: by their language); kept")
    group.add_argument("--budget", metavar="N", type=int, help="queries (default: by the texts and the model)")
    group.add_argument("--second-opinion", metavar="MODEL", help=_OPINION_HELP)
    add = parser.add_argument_group("reviewing suspects (each may be repeated, and the folder keeps it)").add_argument
    add("--accept", metavar="P", help="this feature is legitimate", **repeatable)
    add("--reject", metavar="P", help="this feature is spurious", **repeatable)
    add("--describe", metavar="CLASS=WORDS", action=arguments.Assignments, const=str, help="what a class means")
    arguments.add_model(parser)
    arguments.add_data(parser)


def run(args: argparse.Namespace) -> None:
    from whyword.audits.features.zero_shot import DEFAULT_SECOND_OPINION
    from whyword.audits.store import PAGE, SHEET
    from whyword.display.terminal import print_text
    from whyword.patterns.shapes import compile_user_patterns

    options = arguments.pick_flags(args, "harmless", "accept", "reject", "describe", "label_map", "budget", "seed")
    options |= arguments.pick_flags(args, "masked_model", "encoder", "out", "new_baseline")
    if not all(map(str.strip, (args.describe or {}).values())):
        raise WhywordError("--describe takes CLASS=WORDS, as in 1='a spam message'.")
    # These come before the model, which may take long to load.
    compile_user_patterns(args.pattern)
    data = arguments.read_data_set(args)
    if missing := [name for name in args.by if name not in data.columns]:
        others = f"Its other columns are {quoted_list(data.columns)}." if data.columns else "It has no other columns."
        raise WhywordError(f"--by names {quoted_list(missing)}, but {args.data} has no such column. {others}")
    options["columns"] = {name: data.columns[name] for name in args.by or data.columns}
    texts = _with_source(data, args.data, [args.data, args.train, args.live], is_private=not args.by)
    if training := arguments.read_training_set(args):
        options["train"] = (_with_source(training, args.train, []), training.labels)
    if args.live is not None:
        options["live"] = _read_live(args)

    model = loading.load_model(args)
    if (args.second_opinion or "").lower() == "none":
        options["second_opinion"] = None
    elif args.second_opinion not in (None, DEFAULT_SECOND_OPINION):
        flags = arguments.pick_flags(args, "device", "allow_pickle", "trust_remote_code")
        options["second_opinion"] = whyword.load(loading.resolve_source(args.second_opinion), **flags)
    against = loading.load_against(args, model)
    result = whyword.audit(model, texts, data.labels, patterns=args.pattern, against=against, **options)
    print_text(f"{result}\n\nThe evidence: {args.out / PAGE}")
    if len(result.to_label):
        print_text(f"The live texts to label: {args.out / SHEET}")


def _read_live(args: argparse.Namespace) -> "LiveSet":
    """--sample and --split choose only among the audited texts."""
    from whyword.audits.live.sample import MOST_TEXTS, as_live_set
    from whyword.data.columns import ReadContext
    from whyword.data.reader import read_sample
    from whyword.display.terminal import print_note

    context = ReadContext(**arguments.pick_flags(args, *arguments.FILE_FLAGS), is_log=True)
    data, drawn = read_sample(args.live, context, None, MOST_TEXTS, args.seed)
    for note in data.notes:
        print_note(f"In the live texts: {note}")
    rows = zip(data.positions, data.texts, data.labels or [None] * len(data.texts), strict=True)
    return as_live_set(rows, len(drawn.sample), drawn.total, drawn.marked_total)


def _with_source(data: "whyword.Dataset", name: str, inputs: list[str], is_private: bool = False) -> "SourcedTexts":
    """The texts, with their rows in the file `name`, and the files of all `inputs`, which must not be written over."""
    from whyword.audits.request import DataSource, SourcedTexts

    paths = [Path(path).expanduser() for path in inputs if path]
    files = [file for path in paths for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file()]
    texts = SourcedTexts(data.texts)
    texts.source = DataSource("standard input" if name == "-" else name, data.positions, data.lines, files, is_private)
    return texts
