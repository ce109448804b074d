"""whyword audit: find what is wrong with a model."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyword.cli import arguments, loading
from whyword.errors import WhywordError

if TYPE_CHECKING:
    from whyword.models.contract import Model


def register(parser: argparse.ArgumentParser) -> None:
    repeatable: dict[str, Any] = {"action": "append", "default": []}
    group = parser.add_argument_group("auditing")
    group.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="for the page and the tables")
    group.add_argument("--pattern", metavar="REGEX", help="also test this; may be given again", **repeatable)
    group.add_argument("--against", metavar="MODEL", help="an earlier model to compare with")
    group.add_argument("--against-prompt", metavar="TEXT|FILE", help="an earlier prompt to compare with")
    group.add_argument("--label-map", metavar="A=X,B=Y", type=arguments.mapping, help="which class each label means")
    group.add_argument("--masked-model", metavar="MODEL", help="lets the counterfactuals of mistakes replace words")
    group.add_argument("--budget", metavar="N", type=int, help="queries (default: six a text, from 2,000 to 20,000)")

    group = parser.add_argument_group("telling shortcuts from fair cues (the folder keeps what you say here)")
    group.add_argument("--accept", metavar="P", help="this pattern is a fair cue; may be given again", **repeatable)
    group.add_argument("--reject", metavar="P", help="this pattern is a shortcut; may be given again", **repeatable)
    group.add_argument("--describe", metavar="CLASS=WORDS", help="what a class means; may be given again", **repeatable)
    group.add_argument(
        "--second-opinion",
        metavar="MODEL",
        help="an entailment model, one with the same classes, or none (default: a download of 460 MB); not kept",
    )
    arguments.add_model(parser)
    arguments.add_data(parser)


def run(args: argparse.Namespace) -> None:
    from whyword.audits.api import audit
    from whyword.audits.request import DataSource, SourcedTexts
    from whyword.audits.store import PAGE
    from whyword.display.terminal import print_text
    from whyword.patterns.shapes import compile_user_patterns

    # These come before the model, which may take long to load.
    compile_user_patterns(args.pattern)
    descriptions = _parse_descriptions(args.describe)
    data = arguments.read_data_set(args)
    texts = SourcedTexts(data.texts)
    data_name = "standard input" if args.data == "-" else args.data
    texts.source = DataSource(data_name, data.positions, data.lines, _input_files(args))

    model = loading.load_model(args)
    options = arguments.pick_flags(args, ("accept", "reject", "label_map", "budget", "seed", "masked_model", "out"))
    if args.second_opinion is not None:
        options["second_opinion"] = _second_opinion(args)
    against = _earlier_model(args, model)
    result = audit(model, texts, data.labels, patterns=args.pattern, against=against, describe=descriptions, **options)
    print_text(str(result))
    print_text(f"\nThe evidence: {args.out / PAGE}")


def _parse_descriptions(flags: list[str]) -> dict[str, str]:
    descriptions = {}
    for flag in flags:
        name, _, words = flag.partition("=")
        if not words.strip():
            raise WhywordError(f"--describe takes CLASS=WORDS, as in 1='a spam message', but got {flag!r}.")
        descriptions[name.strip()] = words
    return descriptions


def _input_files(args: argparse.Namespace) -> list[Path]:
    data = Path(args.data).expanduser()
    if data.is_dir():
        return [path for path in data.iterdir() if path.is_file()]
    return [data] if data.is_file() else []


def _earlier_model(args: argparse.Namespace, model: "Model") -> "Model | None":
    """The page names a model that came from a file by that file, since two pipelines often share their name."""
    if Path(args.model).is_file():
        model.name = args.model
    if not args.against and not args.against_prompt:
        return None
    flags = vars(args) | {"model": args.against or args.model, "prompt": args.against_prompt or args.prompt}
    earlier = loading.load_model(argparse.Namespace(**flags))
    earlier.share_request_limit(model)
    if args.against and (earlier.name == model.name or Path(args.against).is_file()):
        model.name, earlier.name = args.model, args.against
    return earlier


def _second_opinion(args: argparse.Namespace) -> "Model | str | None":
    from whyword.audits.cues.opinions import DEFAULT_SECOND_OPINION
    from whyword.models.loading import load

    if args.second_opinion.lower() == "none":
        return None
    if args.second_opinion == DEFAULT_SECOND_OPINION:
        return DEFAULT_SECOND_OPINION
    source = loading.resolve_source(args.second_opinion)
    return load(source, **arguments.pick_flags(args, ("device", "allow_pickle", "trust_remote_code")))
