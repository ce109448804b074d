"""`Prompted`: what the user says about a prompted classifier."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from whyword.errors import WhywordError, check_count, quoted_list
from whyword.text.units import Text

TEXT_PLACEHOLDER = "{text}"
# Below this, the answers hold too little of the probability to be what the model means.
LOW_COVERAGE = 0.5


@dataclass(frozen=True)
class Prompted:
    """A language model and a prompt, as a classifier. Pass it wherever a model goes.

    `model` is a hub id, a folder or `(model, tokenizer)`. With `server`, the address of an OpenAI-compatible
    server, it is the name that the server knows. `prompt` holds `{text}` once. `classes` lists names, each of
    which stands for its usual spellings, or maps each name to answers that are taken exactly as written.
    `chat` says whether to use the chat template: by default, if there is one. `cache` is the folder that keeps a
    server's answers, and `max_requests` the most that may be sent.
    """

    model: Any
    prompt: str
    classes: Sequence[str] | Mapping[str, Sequence[str]]
    _: KW_ONLY
    server: str | None = None
    chat: bool | None = None
    cache: str | os.PathLike[str] | None = None
    max_requests: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.prompt, str) or self.prompt.count(TEXT_PLACEHOLDER) != 1:
            raise WhywordError(f"A prompt must hold {TEXT_PLACEHOLDER} exactly once, but is {repr(self.prompt)[:80]}.")
        if isinstance(self.classes, str) or not isinstance(self.classes, Iterable) or len(self.answers) < 2:
            raise WhywordError(f"A prompt needs two or more classes (--classes a,b), but got {self.classes!r}.")
        if len(self.answers) < len(list(self.classes)):
            raise WhywordError(f"Class names must differ, but are: {quoted_list(self.classes)}.")
        owners: dict[str, str] = {}
        for name, answers in self.answers.items():
            if not answers or not all(isinstance(answer, str) and answer.strip() for answer in answers):
                raise WhywordError(f"The class {name!r} needs answers that are not blank, but has {answers!r}.")
            for answer in answers:
                if owners.setdefault(answer, name) != name:
                    raise WhywordError(f"The answer {answer!r} belongs to both {owners[answer]!r} and {name!r}.")
        if self.max_requests is not None:
            check_count("max_requests", self.max_requests, 0)
        if self.server is None and (self.cache is not None or self.max_requests is not None):
            raise WhywordError("cache and max_requests are for a server. Give server (--server), or leave them out.")
        if self.server is not None and (self.chat is False or not isinstance(self.model, str)):
            raise WhywordError("A server takes the model's name, and always applies its chat template.")

    @property
    def answers(self) -> dict[str, list[str]]:
        if isinstance(self.classes, Mapping):
            return {str(name): [own] if isinstance(own, str) else list(own) for name, own in self.classes.items()}
        return {name: _spellings(name) for name in map(str, self.classes)}


def _spellings(name: str) -> list[str]:
    return list(dict.fromkeys(space + own for own in (name, name[:1].upper() + name[1:]) for space in ("", " ")))


def require_single_text(text: Text) -> str:
    if not isinstance(text, str):
        raise WhywordError("A prompt takes single texts, but got a pair. Join the two, or put one into the prompt.")
    return text


def describe_likeliest(tokens: Iterable[tuple[str, float]]) -> str:
    """The end of a message on answers that the model hardly gives."""
    said = ", ".join(f"{token!r} ({probability:.0%})" for token, probability in tokens)
    return f"The model most often begins with {said}. Ask for one of the classes, or name its answers in classes."


def low_coverage_note(coverage: float, tokens: Iterable[tuple[str, float]]) -> str:
    return f"The classes' answers hold only {100 * coverage:.2g}% of the probability. {describe_likeliest(tokens)}"
