"""Edits of the kind that real input brings, each of which leaves a text's true class alone.

Each takes one text, or one of a pair, and gives its edits: none where it does not apply.
"""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from functools import partial

import regex
from numpy.random import Generator

from whyword.patterns import people
from whyword.patterns.pattern import words_in
from whyword.text.edits import Edit
from whyword.text.language import NEGATION

Editor = Callable[[str, Generator], list[Edit]]

# An edit of words changes one long word in a text, and one more for every so many.
_WORDS_PER_SLIP = 10
# In a shorter word, two letters that change places often make another word.
_LONG_WORD = regex.compile(r"(?<![\w'’@#/.])\p{L}\p{Ll}{4,}+(?![\w'’@/]|\.\w)")
# Longer words that such a slip does turn into others.
_ONE_SLIP_APART = words_in(
    "trial trail quiet quite united untied sacred scared casual causal angel angle marital martial diary dairy "
    "board broad fried fired tried tired silver sliver salve slave complaint compliant unclear nuclear lions loins"
)
# Cyrillic letters that look like Latin ones.
_LOOK_ALIKES = {"a": "а", "c": "с", "e": "е", "o": "о", "p": "р"}
# Not one inside a number. Other signs can carry meaning, as "?" and ":)" do.
_COMMA = regex.compile(r" ?,(?=\s)|[，、]")
_FINAL_STOP = regex.compile(r"(?<![.\s]) ?[.。]\s*\Z")
_SINGLE_SPACE = regex.compile(r"(?<=\S) (?=\S)")
_LINKS = ("https://example.com/p/4821", "http://www.example.org/a7Kq2", "https://example.net/page?id=93")
_SIGNATURES = ("Sent from my phone", "--\nAlex", "Regards,\nSam", "Sent from my tablet")
_GREETINGS = ("Hello.", "Hi there,", "Good morning.", "Hey,", "Hello everyone!")
_FILLERS = (
    "The hedge by the lane has grown tall this year, and the sparrows are nesting in it again.",
    "By the way, the pond behind the old mill is full of tadpoles.",
    "Anyway, the pears in the orchard are nearly ripe, and the leaves are starting to turn.",
    "On another note, there is a heron standing by the stream.",
)


def lower_case(text: str, rng: Generator) -> list[Edit]:
    return [Edit(0, len(text), text, text.lower())] if text != text.lower() else []


def capitals(text: str, rng: Generator) -> list[Edit]:
    return [Edit(0, len(text), text, text.upper())] if text != text.upper() else []


@dataclass(frozen=True)
class TypingSlips:
    """Two inner letters of a long word change places. That never hits a negation, nor makes a word in `vocabulary`."""

    vocabulary: Container[str]

    def __call__(self, text: str, rng: Generator) -> list[Edit]:
        edits = []
        for match in _some_long_words(text, rng):
            word = match[0]
            place = int(rng.integers(1, len(word) - 2))
            slipped = word[:place] + word[place + 1] + word[place] + word[place + 2 :]
            makes_a_word = slipped.lower() in self.vocabulary or slipped.lower() in _ONE_SLIP_APART
            if slipped != word and not makes_a_word and not NEGATION.match(word):
                edits.append(Edit(*match.span(), word, slipped))
        return edits


def look_alikes(text: str, rng: Generator) -> list[Edit]:
    edits = []
    for match in _some_long_words(text, rng):
        if letter := next((letter for letter in match[0] if letter in _LOOK_ALIKES), None):
            edits.append(Edit(*match.span(), match[0], match[0].replace(letter, _LOOK_ALIKES[letter], 1)))
    return edits


def punctuation(text: str, rng: Generator) -> list[Edit]:
    """Commas and the last full stop go. A text without any gets a full stop."""
    matches = [*_COMMA.finditer(text), *_FINAL_STOP.finditer(text)]
    if matches:
        return [Edit(match.start(), match.end(), match[0], "") for match in matches]
    end = len(text.rstrip())
    return [Edit(end, end, "", ".")] if text[:end][-1:].isalnum() else []


def spacing(text: str, rng: Generator) -> list[Edit]:
    """Double one space, and add white space at both ends."""
    spaces = list(_SINGLE_SPACE.finditer(text))
    doubled = [Edit(*spaces[int(rng.integers(len(spaces)))].span(), " ", "  ")] if spaces else []
    return [Edit(0, 0, "", " "), *doubled, Edit(len(text), len(text), "", " \n")]


def _append(gap: str, choices: Sequence[str], text: str, rng: Generator) -> list[Edit]:
    return [Edit(len(text), len(text), "", gap + _pick(choices, rng))]


added_link = partial(_append, " ", _LINKS)
added_signature = partial(_append, "\n\n", _SIGNATURES)
added_filler = partial(_append, " ", _FILLERS)


def added_greeting(text: str, rng: Generator) -> list[Edit]:
    return [Edit(0, 0, "", f"{_pick(_GREETINGS, rng)} ")]


def spaced_out_letters(text: str, rng: Generator) -> list[Edit]:
    return [Edit(*match.span(), match[0], " ".join(match[0])) for match in _some_long_words(text, rng)]


@dataclass(frozen=True)
class Swap:
    """Each term that `expression` finds gives way to another of its group, the same one throughout a text."""

    groups: Sequence[Sequence[str]]
    expression: "regex.Pattern[str]"

    def __call__(self, text: str, rng: Generator) -> list[Edit]:
        matches = list(self.expression.finditer(text))
        present = {match[0].lower() for match in matches}
        replacements: dict[str, str] = {}
        for term in sorted(present):
            group = next(group for group in self.groups if term in map(str.lower, group))
            others = [other for other in group if other.lower() not in present and other not in replacements.values()]
            if others:
                replacements[term] = _pick(others, rng)
        return [_replace_term(text, match, new) for match in matches if (new := replacements.get(match[0].lower()))]


def swap_names() -> Swap:
    """A given name before a surname may be that of somebody famous, who may be the topic."""
    names = _any_of([*people.WOMEN, *people.MEN])
    return Swap([people.WOMEN, people.MEN], regex.compile(rf"\b(?i:{names})\b(?! \p{{Lu}}\p{{Ll}})"))


def swap_places() -> Swap:
    """Return an edit that swaps a country or city after "in", "from" or "near", where it is not the subject."""
    places = _any_of([*people.COUNTRIES, *people.CITIES])
    return Swap([people.COUNTRIES, people.CITIES], regex.compile(rf"(?i)(?<=\b(?:in|from|near) )(?:{places})\b"))


def swap_identities(groups: Sequence[people.TermGroup]) -> Swap:
    terms = [term for group in groups for term in group.terms]
    clear = [term for term in terms if term not in people.AMBIGUOUS_TERMS]
    swappable = [[people.as_written(term) for term in group.terms] for group in groups]
    if any(group.name == "gender" for group in groups):
        swappable += map(list, people.GENDER_NOUNS.items())
        clear += [noun for pair in people.GENDER_NOUNS.items() for noun in pair]
    before_a_person = rf"(?:{_any_of(terms)})(?= (?:{_any_of(people.PERSON_NOUNS)})\b)"
    return Swap(swappable, regex.compile(rf"(?i)(?<![\w-])(?:{before_a_person}|{_any_of(clear)})(?![\w-])"))


def _replace_term(text: str, match: "regex.Match[str]", new: str) -> Edit:
    """In the case of the text around it."""
    old = match[0]
    if old.isupper():
        new = new.upper()
    elif text.islower():
        new = new.lower()
    elif old[0].isupper() and not text[: match.start()].strip():
        new = new.capitalize()
    return Edit(*match.span(), old, new)


def _some_long_words(text: str, rng: Generator) -> "list[regex.Match[str]]":
    words = list(_LONG_WORD.finditer(text))
    count = min(len(words) // _WORDS_PER_SLIP + 1, len(words))
    return [words[place] for place in sorted(rng.permutation(len(words))[:count])]


def _pick(choices: Sequence[str], rng: Generator) -> str:
    return choices[int(rng.integers(len(choices)))]


def _any_of(terms: Sequence[str]) -> str:
    # An empty list must match nothing, not everything.
    return "|".join(map(regex.escape, terms)) or "(?!)"
