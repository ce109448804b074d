"""whyword counterfactual: the smallest edit that would change a prediction."""

import argparse
import json

import whyword
from whyword.cli import arguments, loading


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("searching")
    group.add_argument("--target", metavar="CLASS", help="a class name or index (default: any other class)")
    group.add_argument("--keep", metavar="WORDS", action="append", help="a word or phrase that stays; may be repeated")
    group.add_argument("--keep-text", type=int, choices=(0, 1), help="the text of each pair that stays whole")
    arguments.add_shared(group, "--pair", "--budget", "--seed", "--masked-model", "--delete-only")
    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="print a line of JSON per text")
    arguments.add_shared(group, "--html")
    arguments.add_model(parser)
    parser.add_argument("texts", metavar="TEXT", nargs="+", help="one or more, each in quotes")


def run(args: argparse.Namespace) -> None:
    from whyword import storage
    from whyword.counterfactuals.result import as_blocks
    from whyword.display.pages import counterfactuals_page
    from whyword.display.terminal import print_difference, print_text

    arguments.check_page(args)
    texts = arguments.inline_texts(args)
    model = loading.load_model(args)
    options = arguments.pick_flags(args, "budget", "seed", "masked_model")
    if args.delete_only:
        options["masked_model"] = None
    target = arguments.parse_target(args.target, model)
    keep = [*(args.keep or ()), *([] if args.keep_text is None else [args.keep_text])]
    results = []
    for text in texts:
        result = whyword.counterfactual(model, text, target=target, keep=keep, **options)
        results.append(result)
        if args.json:
            print(json.dumps(result.to_dict()), flush=True)
        else:
            print_difference(str(result), result.text, result.edits)
            for alternative in result.alternatives:
                print_text(f"Or: {alternative}\n")
    if args.html:
        storage.write({args.html: counterfactuals_page(list(map(as_blocks, results)), model.name)})
