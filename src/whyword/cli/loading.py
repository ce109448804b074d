"""Loading the model and the methods that a command line names."""

import argparse
import ast
import os
import re
import sys
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import whyword
from whyword.cli.arguments import pick_flags
from whyword.errors import WhywordError, check_choice

if TYPE_CHECKING:
    from whyword.explainers.contract import Explainer

# As in models:classifier or folder/models.py:classifier.
_OBJECT_REFERENCE = re.compile(r"[\w./-]+:[\w.]+")
_XPROB_PREFIX = "xprob:corpus="


def load_model(args: argparse.Namespace) -> "whyword.Model":
    """Load `args.model`, with the flags of `arguments.add_model`."""
    from whyword.display.wording import without_folders

    options = pick_flags(args, "classes", "outputs", "threshold", "precision", "device", "batch_size", "fixed")
    options |= pick_flags(args, "windows", "cache", "allow_pickle", "trust_remote_code")
    prompt_options = pick_flags(args, "chat", "server", "max_requests", "extra_body")
    # A server's names hold colons too, as in llama3:8b.
    source = args.model if args.server else resolve_source(args.model)
    if args.prompt is not None:
        prompt, classes = _read_prompt(args.prompt), _parse_answers(options.pop("classes") or [])
        source = whyword.Prompted(source, prompt, classes, cache=options.pop("cache"), **prompt_options)
    elif any(value is not None for value in prompt_options.values()):
        raise WhywordError("--server, --chat, --max-requests and --extra-body need --prompt and --classes.")
    model = whyword.load(source, **options)
    if not isinstance(source, str | whyword.Prompted):
        # An object is named by its reference, such as rules.py:predict.
        model.name = without_folders(args.model)
    return model


def load_against(args: argparse.Namespace, first: "whyword.Model") -> "whyword.Model | None":
    """Load the second model, of --against or --against-prompt. Its requests count against the first one's limit."""
    if not args.against and not args.against_prompt:
        return None
    flags = vars(args) | {"model": args.against or args.model, "prompt": args.against_prompt or args.prompt}
    second = load_model(argparse.Namespace(**flags))
    second.share_request_limit(first)
    if second.name == first.name and flags["model"] != args.model:
        first.name, second.name = args.model, args.against
    elif second.name == first.name:
        second.name += " (other prompt)" if args.against_prompt else " (again)"
    return second


def resolve_source(name: str) -> Any:
    """Import the object that `module:name` refers to. Any other name stays as it is."""
    is_reference = _OBJECT_REFERENCE.fullmatch(name) and not Path(name).exists()
    return _import_object(name) if is_reference else name


def parse_methods(specs: list[str] | None) -> "list[Explainer] | None":
    """Build each of the methods. None stays None, and leaves the choice to the library."""
    return None if specs is None else [parse_method(spec) for spec in specs]


def parse_method(spec: str) -> "Explainer":
    """Build a method from `lime`, or with settings `lime:budget=5000:name=lime5k`, or a user's `module:name`."""
    from whyword.explainers.catalogue import METHODS

    if spec.startswith(_XPROB_PREFIX):
        try:
            corpus = whyword.read_data(spec.removeprefix(_XPROB_PREFIX), label_column="none")
        except WhywordError as error:
            advice = "No flag applies to xprob's corpus, however: save it as CSV in UTF-8, with a column 'text'."
            raise WhywordError(f"{error} {advice}") from None
        return whyword.Xprob(corpus.texts)
    if spec == "xprob":
        raise WhywordError("xprob needs texts like yours to edit. Give them as xprob:corpus=FILE.")
    name, *settings = spec.split(":")
    if name not in METHODS and len(settings) == 1 and "=" not in settings[0]:
        imported = _import_object(spec)
        method: Explainer = imported() if isinstance(imported, type) else imported
        return method
    check_choice("method", name, METHODS)
    options = {}
    for key, _, value in (setting.partition("=") for setting in settings):
        check_choice(f"setting of {name}", key, vars(METHODS[name]()))
        try:
            # Capitalised, true and false are Python literals.
            options[key] = value if key == "name" else ast.literal_eval(value.capitalize())
        except (ValueError, SyntaxError):
            raise WhywordError(f"A setting is a number, true or false, but got {value!r}.") from None
    return METHODS[name](**options)


def _read_prompt(text_or_path: str) -> str:
    from whyword.data.formats import read_document

    if "{text}" in text_or_path or not os.path.isfile(text_or_path):  # noqa: PTH113 (a long prompt is no valid path)
        return text_or_path
    try:
        prompt = read_document(Path(text_or_path), None).replace("\r\n", "\n")
    except WhywordError as error:
        raise WhywordError(f"Cannot read the prompt in {text_or_path}. Save it as plain text in UTF-8.") from error
    # An editor ends a file with a line break that the writer did not mean.
    return prompt.removesuffix("\n")


def _parse_answers(classes: list[str]) -> list[str] | dict[str, list[str]]:
    """Parse a prompt's classes: `spam,ham`, or with exact answers `spam=yes|Yes,ham=no|No`."""
    if not any("=" in entry for entry in classes):
        return classes
    return {name: (answers or name).split("|") for name, _, answers in (entry.partition("=") for entry in classes)}


def _import_object(reference: str) -> Any:
    """Import `module:name`, where the module may be a path from the working directory and the name may hold dots."""
    module_path, _, name = reference.partition(":")
    sys.path.insert(0, str(Path.cwd() / Path(module_path).parent))
    try:
        module = import_module(Path(module_path).name.removesuffix(".py"))
    except Exception as error:
        raise WhywordError(f"Cannot import {module_path} from this folder: {type(error).__name__}: {error}") from error
    module_names = [key for key in vars(module) if not key.startswith("__")]
    check_choice(f"name in {module_path}", name.partition(".")[0], module_names)
    try:
        return attrgetter(name)(module)
    except AttributeError as error:
        raise WhywordError(f"Cannot find {reference}: {error}.") from None
