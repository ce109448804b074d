"""whyword explain: which words drove a prediction."""

import argparse
import json
import os

import whyword
from whyword.cli import arguments, loading
from whyword.errors import GIVE_UP_AFTER, TextError, WhywordError, warn


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("method and output")
    group.add_argument("--method", metavar="A,B", type=arguments.names, default="auto", help="default: auto picks one")
    group.add_argument("--json", action="store_true", help="print a line of JSON per explanation, as --file does")
    group.add_argument("--versus", metavar="CLASS", help="explain why the target, and not this class")
    arguments.add_shared(group, "--pair", "--html", "--train", "--train-split", "--label-map")
    arguments.add_explaining(parser)
    arguments.add_model(parser)
    parser.add_argument("texts", metavar="TEXT", nargs="*", help="one or more, each in quotes")
    arguments.add_data(parser, "--file")


def run(args: argparse.Namespace) -> None:
    from whyword import storage
    from whyword.display.terminal import print_explanation
    from whyword.explainers.catalogue import method_styles, resolve_method

    if bool(args.texts) == bool(args.data):
        raise WhywordError("Give either one or more texts, or --file DATA.")
    arguments.check_page(args)
    for path in filter(os.path.isfile, args.texts):
        warn(f"{path} is explained as a text. To explain what the file holds, use --file.")
    texts = arguments.inline_texts(args) or arguments.read_data_set(args).texts
    # An empty --method is refused as an unknown name.
    methods = [loading.parse_method(spec) for spec in args.method or [""]]
    training_set = arguments.read_training_set(args)
    model = loading.load_model(args)
    methods = [resolve_method(method, model) for method in methods]
    options = arguments.explain_options(args, model)
    training = None
    as_json = bool(args.json or args.data)

    explanations_by_text = []
    errors = []
    for number, text in enumerate(texts, start=1):
        try:
            explanations = [whyword.explain(model, text, method=method, **options).to_dict() for method in methods]
        except WhywordError as error:
            errors.append(error)
            # The set-up is broken if no text has worked, and several failed or the error was not the text's fault.
            is_broken = len(errors) == number and (number == GIVE_UP_AFTER or not isinstance(error, TextError))
            if is_broken or len(texts) == 1:
                raise
            if as_json:
                print(json.dumps({"text": text, "error": str(error)}), flush=True)
            else:
                warn(f"Text {number} failed. {error}")
            continue
        if training_set is not None:
            from whyword.explanations.training import TrainingTexts, name_labels

            # Only now, since a function may name its classes with its first answer.
            labels = training_set.labels or [None] * len(training_set.texts)
            training = training or TrainingTexts(training_set.texts, name_labels(labels, model, args.label_map))
            explanations = [explanation | {"training": training.behind(explanation)} for explanation in explanations]
        for explanation in explanations:
            if as_json:
                print(json.dumps(explanation), flush=True)
            else:
                print_explanation(explanation)
        if args.html:
            explanations_by_text.append(explanations)

    if args.html:
        from whyword.display.pages import explanations_page

        styles = method_styles(method.name for method in methods)
        storage.write({args.html: explanations_page(explanations_by_text, styles)})
    if errors:
        raise WhywordError(f"{len(errors):,} of {len(texts):,} texts failed. {errors[0]}")
