"""The model and the methods that a command line names."""

import argparse
import ast
import os
import re
import sys
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from whyword.cli.arguments import picked
from whyword.errors import WhywordError, check_choice

if TYPE_CHECKING:
    from whyword.explainers.contract import Explainer
    from whyword.models.contract import Model

_MODEL_FLAGS = ("classes", "outputs", "precision", "device", "batch_size", "allow_pickle", "trust_remote_code")
_PROMPT_FLAGS = ("chat", "server", "cache", "max_requests")


def load_model(args: argparse.Namespace) -> "Model":
    from whyword.models.loading import load
    from whyword.models.prompts.prompted import Prompted

    options, prompting = picked(args, _MODEL_FLAGS), picked(args, _PROMPT_FLAGS)
    # A server's names hold colons too, as in llama3:8b.
    in_module = re.fullmatch(r"([\w./-]+?)(?:\.py)?:([\w.]+)", args.model) and not Path(args.model).exists()
    source = _imported(args.model) if in_module and not args.server else args.model
    if args.prompt is not None:
        source = Prompted(source, _prompt(args.prompt), _answers(options.pop("classes") or []), **prompting)
    elif any(value is not None for value in prompting.values()):
        raise WhywordError("--server, --chat, --cache and --max-requests need --prompt and --classes.")
    return load(source, **options)


def _prompt(given: str) -> str:
    from whyword.data.streams import open_bytes, open_text, rewind

    if "{text}" in given or not os.path.isfile(given):  # noqa: PTH113 (a long prompt is no valid path)
        return given
    with open_bytes(Path(given)) as file, open_text(file, None) as text:
        # An editor ends a file with a line break that the writer did not mean.
        return rewind(text).read().replace("\r\n", "\n").removesuffix("\n")


def _answers(classes: list[str]) -> list[str] | dict[str, list[str]]:
    """`spam,ham`, or with exact answers `spam=yes|Yes,ham=no|No`."""
    if not any("=" in name for name in classes):
        return classes
    return {name: (answers or name).split("|") for name, _, answers in (own.partition("=") for own in classes)}


def _imported(reference: str) -> Any:
    module, _, name = reference.partition(":")
    sys.path.insert(0, str(Path.cwd() / Path(module).parent))
    try:
        found = import_module(Path(module).name.removesuffix(".py"))
    except Exception as error:
        raise WhywordError(f"Cannot import {module} from this folder: {type(error).__name__}: {error}") from error
    check_choice(f"name in {module}", name.partition(".")[0], [key for key in vars(found) if key[:2] != "__"])
    try:
        return attrgetter(name)(found)
    except AttributeError as error:
        raise WhywordError(f"Cannot find {reference}: {error}.") from None


def method_from(description: str) -> "Explainer":
    """`lime`, or with settings `lime:budget=5000:name=lime5k`, or a user's `module:name`."""
    from whyword.explainers.catalogue import METHODS

    name, *settings = description.split(":")
    if description.startswith("xprob:corpus="):
        from whyword.data.reader import read_data
        from whyword.explainers.xprob import Xprob

        return Xprob(read_data(description.partition("=")[2]).texts)
    if description == "xprob":
        raise WhywordError("xprob needs texts like yours to edit. Give them as xprob:corpus=FILE.")
    if name not in METHODS and len(settings) == 1 and "=" not in settings[0]:
        found = _imported(description)
        own: Explainer = found() if isinstance(found, type) else found
        return own
    check_choice("method", name, METHODS)
    values = {}
    for setting in settings:
        key, _, value = setting.partition("=")
        check_choice(f"setting of {name}", key, vars(METHODS[name]()))
        values[key] = value if key == "name" else _literal(value)
    return METHODS[name](**values)


def _literal(value: str) -> Any:
    try:
        return ast.literal_eval(value.capitalize())
    except (ValueError, SyntaxError):
        raise WhywordError(f"A setting is a number, true or false, but got {value!r}.") from None
