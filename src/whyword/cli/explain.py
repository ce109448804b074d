import argparse
import json
import os
from pathlib import Path

from whyword.cli import arguments, named
from whyword.errors import GIVE_UP_AFTER, TextError, WhywordError, warn


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("method and output")
    group.add_argument("--pair", action="store_true", help="read the texts two by two, as pairs")
    group.add_argument(
        "--method", metavar="A,B", type=arguments.names, default="shap", help="auto picks one. Default: shap"
    )
    group.add_argument("--json", action="store_true", help="print a line of JSON per explanation, as --file does")
    group.add_argument("--html", metavar="FILE", type=Path, help="also write a page")
    arguments.add_explaining(parser)
    arguments.add_model(parser)
    parser.add_argument("texts", metavar="TEXT", nargs="*", help="one or more, each in quotes")
    arguments.add_data(parser, "--file")


def run(args: argparse.Namespace) -> None:
    from whyword.display.terminal import print_explanation
    from whyword.explainers.catalogue import method_styles, resolve_method
    from whyword.explanations.api import explain
    from whyword.files import write_atomically

    if bool(args.texts) == bool(args.data):
        raise WhywordError("Give either one or more texts, or --file DATA.")
    for text in filter(os.path.isfile, args.texts):
        warn(f"{text} is explained as a text. To explain what the file holds, use --file.")
    texts = arguments.typed_texts(args) or arguments.read(args).texts
    methods = [named.method_from(method) for method in args.method or [""]]
    model = named.load_model(args)
    methods = [resolve_method(method, model) for method in methods]

    groups = []
    failures = []
    for place, text in enumerate(texts, start=1):
        try:
            group = [
                explain(model, text, method=method, **arguments.explaining(args, model)).to_dict() for method in methods
            ]
        except WhywordError as error:
            failures.append(error)
            # Before any text has worked, a fault of the set-up stops at once.
            broken = len(failures) == place and (place == GIVE_UP_AFTER or not isinstance(error, TextError))
            if len(texts) == 1 or broken:
                raise
            if not (args.json or args.data):
                warn(f"Text {place} failed. {error}")
                continue
            print(json.dumps({"text": text, "error": str(error)}), flush=True)
            continue
        for explanation in group:
            if args.json or args.data:
                print(json.dumps(explanation), flush=True)
            else:
                print_explanation(explanation)
        if args.html:
            groups.append(group)
    if args.html:
        from whyword.display.pages import explanations_page

        write_atomically(args.html, [explanations_page(groups, method_styles(method.name for method in methods))])
    if failures:
        raise WhywordError(f"{len(failures):,} of {len(texts):,} texts failed. {failures[0]}")
