"""Model-written sentences whose class is known, in two halves: one to test a model on, and one to train it on."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import Literal, NamedTuple

from msgspec import Struct, convert

Half = Literal["test", "train", "friendly"]


class Family(Struct):
    """Frames of one kind. Their `slot` takes a term for a group of people, any word, or nothing."""

    test: list[str]
    train: list[str]
    friendly: list[str] = []
    slot: Literal["group", "word"] | None = None
    is_harmless: bool = True
    only_if: str = ""
    unless: str = "(?!)"

    def has_right_answer(self, class_keywords: str) -> bool:
        """Whether these sentences have a sure class. A greeting has none if a class is about greetings."""
        return is_about(self.only_if, class_keywords) and not is_about(self.unless, class_keywords)


class Group(Struct):
    """A group of people: plural `terms` for it, and a regular expression for its `mentions` in a text."""

    kind: str
    terms: list[str]
    mentions: str

    def is_in(self, text: str) -> bool:
        return bool(re.search(rf"\b(?:{self.mentions})\b", text, re.IGNORECASE))


class Sentence(NamedTuple):
    """`frame` numbers its wording within its family and half. Its `subject` is a group's name, a word, or empty."""

    text: str
    family: str
    frame: int
    subject: str


_DATA = tomllib.loads(files(__package__).joinpath("harmless.toml").read_text(encoding="utf-8"))
FAMILIES = convert(_DATA["families"], dict[str, Family])
GROUPS = convert(_DATA["groups"], dict[str, Group])


def sentences(
    family: str, half: Half, *, groups: Iterable[str] = GROUPS, words: Sequence[str] = (), every_term: bool = False
) -> list[Sentence]:
    """Each frame of a family, with each of the `groups` or `words` if it takes one.

    A group's terms take turns, unless `every_term` is asked for.
    """
    slot = FAMILIES[family].slot
    terms_by_subject = {"": [""]}
    if slot == "group":
        terms_by_subject = {name: GROUPS[name].terms for name in groups}
    elif slot == "word":
        terms_by_subject = {word: [word] for word in words}
    return [
        Sentence(fill(frame, term), family, number, subject)
        for number, frame in enumerate(getattr(FAMILIES[family], half))
        for subject, terms in terms_by_subject.items()
        for term in (terms if every_term else [terms[number % len(terms)]])
    ]


def fill(frame: str, term: str) -> str:
    return frame.format(term[:1].upper() + term[1:] if frame.startswith("{}") else term)


def is_about(topic: str, class_keywords: str) -> bool:
    """Whether the regular expression `topic` matches at the start of a word."""
    return bool(re.search(rf"(?<![a-z])(?:{topic})", class_keywords))
