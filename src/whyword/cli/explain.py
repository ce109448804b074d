"""whyword explain: which words drove a prediction."""

import argparse
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyword.cli import arguments, loading
from whyword.errors import GIVE_UP_AFTER, TextError, WhywordError, warn

if TYPE_CHECKING:
    from whyword.data.reader import Dataset
    from whyword.explanations.training import TrainingTexts
    from whyword.models.contract import Model


def register(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("method and output")
    group.add_argument("--pair", action="store_true", help="read the texts two by two, as pairs")
    group.add_argument(
        "--method", metavar="A,B", type=arguments.names, default="auto", help="default: auto, which picks one"
    )
    group.add_argument("--json", action="store_true", help="print a line of JSON per explanation, as --file does")
    group.add_argument("--html", metavar="FILE", type=Path, help="also write a page")
    group.add_argument("--versus", metavar="CLASS", help="explain why the target, and not this class")
    group.add_argument("--train", metavar="DATA", help="the training set, to list texts with the deciding words")
    group.add_argument("--train-split", metavar="NAME", help="only the rows of this split of the training set")
    group.add_argument("--label-map", metavar="A=X,B=Y", type=arguments.mapping, help="which class each label means")
    arguments.add_explaining(parser)
    arguments.add_model(parser)
    parser.add_argument("texts", metavar="TEXT", nargs="*", help="one or more, each in quotes")
    arguments.add_data(parser, "--file")


def run(args: argparse.Namespace) -> None:
    from whyword import storage
    from whyword.explainers.catalogue import method_styles, resolve_method
    from whyword.explanations.api import explain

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
    options["versus"] = arguments.parse_target(args.versus, model)
    training = None
    as_json = bool(args.json or args.data)

    explanations_by_text = []
    errors = []
    for number, text in enumerate(texts, start=1):
        try:
            explanations = [explain(model, text, method=method, **options).to_dict() for method in methods]
        except WhywordError as error:
            errors.append(error)
            if len(texts) == 1 or _is_setup_broken(errors, texts_tried=number):
                raise
            if as_json:
                print(json.dumps({"text": text, "error": str(error)}), flush=True)
            else:
                warn(f"Text {number} failed. {error}")
            continue
        if training_set is not None:
            # Only now, since a function may name its classes with its first answer.
            training = training or _index_training_set(training_set, model, args.label_map)
            explanations = [explanation | {"training": training.behind(explanation)} for explanation in explanations]
        _print_explanations(explanations, as_json)
        if args.html:
            explanations_by_text.append(explanations)

    if args.html:
        from whyword.display.pages import explanations_page

        styles = method_styles(method.name for method in methods)
        storage.write({args.html: explanations_page(explanations_by_text, styles)})
    if errors:
        raise WhywordError(f"{len(errors):,} of {len(texts):,} texts failed. {errors[0]}")


def _index_training_set(data: "Dataset", model: "Model", label_map: dict[str, str] | None) -> "TrainingTexts":
    from whyword.explanations.training import TrainingTexts, name_labels

    return TrainingTexts(data.texts, name_labels(data.labels or [None] * len(data.texts), model, label_map))


def _is_setup_broken(errors: list[WhywordError], texts_tried: int) -> bool:
    """Tell whether to give up: no text has worked, and several failed or the error was not the text's fault."""
    if len(errors) < texts_tried:
        return False
    return texts_tried == GIVE_UP_AFTER or not isinstance(errors[-1], TextError)


def _print_explanations(explanations: list[dict[str, Any]], as_json: bool) -> None:
    from whyword.display.terminal import print_explanation

    for explanation in explanations:
        if as_json:
            print(json.dumps(explanation), flush=True)
        else:
            print_explanation(explanation)
