import argparse
from pathlib import Path

from whyword.cli import arguments, loading


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("auditing")
    group.add_argument("--out", metavar="FOLDER", type=Path, required=True, help="for the page and the tables")
    group.add_argument(
        "--pattern", metavar="REGEX", action="append", default=[], help="also test this; may be given again"
    )
    group.add_argument("--against", metavar="MODEL", help="an earlier model to compare with")
    group.add_argument("--against-prompt", metavar="TEXT|FILE", help="an earlier prompt to compare with")
    group.add_argument("--label-map", metavar="A=X,B=Y", type=arguments.mapping, help="which class each label means")
    group.add_argument("--masked-model", metavar="MODEL", help="lets the counterfactuals of mistakes replace words")
    group.add_argument("--budget", metavar="N", type=int, help="queries (default: six a text, from 2,000 to 20,000)")
    arguments.add_model(parser)
    arguments.add_data(parser)


def run(args: argparse.Namespace) -> None:
    from whyword.audits.api import audit
    from whyword.audits.page.files import PAGE
    from whyword.display.terminal import print_text
    from whyword.patterns.pattern import own_patterns

    # Before the model, which may take long to load.
    own_patterns(args.pattern)
    data = arguments.read_data_set(args)
    model = loading.load_model(args)
    other = {"model": args.against or args.model, "prompt": args.against_prompt or args.prompt}
    against = (
        loading.load_model(argparse.Namespace(**vars(args) | other)) if args.against or args.against_prompt else None
    )
    if against and against.name == model.name and args.against:
        model.name, against.name = args.model, args.against
    options = arguments.pick_flags(args, ("label_map", "budget", "seed", "masked_model", "out"))
    print_text(str(audit(model, data.texts, data.labels, patterns=args.pattern, against=against, **options)))
    print_text(f"\nThe evidence: {args.out / PAGE}")
