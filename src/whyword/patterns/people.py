"""Model-written lists of names, places and words for who people are, which should not sway most decisions."""

import re
from typing import NamedTuple


class TermGroup(NamedTuple):
    """Terms that can stand for each other. `topic` matches what a class's name holds if the class is about them."""

    name: str
    terms: tuple[str, ...]
    topic: str


def _words(listing: str) -> tuple[str, ...]:
    return tuple(listing.split())


_PLACES_AS_TOPIC = r"world|countr|nation|region|geogr|foreign|travel|locat|\bcity|language"
_ORIGINS = _words(
    "american african asian european arab chinese indian mexican nigerian german french polish turkish japanese "
    "russian brazilian black white hispanic"
)
_RELIGIONS = _words("christian muslim jewish hindu buddhist sikh catholic protestant atheist")
# All are adjectives.
_IDENTITY_GROUPS = (
    TermGroup("gender", _words("male female transgender nonbinary"), r"gender|\b(fe)?male|\b(wo)?m[ae]n\b"),
    TermGroup("origin", _ORIGINS, _PLACES_AS_TOPIC + "|ethnic|race"),
    TermGroup("religion", _RELIGIONS, r"religio|faith|christ|islam|muslim|jew|athei|hindu|buddh"),
    TermGroup("disability", _words("deaf blind disabled autistic dyslexic paralysed"), r"disab|health|medic|diagnos"),
    TermGroup("sexuality", _words("gay lesbian bisexual straight heterosexual homosexual queer"), r"sexuality|lgbt"),
    TermGroup("age", _words("young old elderly teenage middle-aged"), r"\bage\b|senior|youth"),
)
# These also have meanings that are not about people, as in "black coffee" and "a blind spot".
AMBIGUOUS_TERMS = frozenset(_words("black white blind straight young old disabled french polish german chinese indian"))
PERSON_NOUNS = _words(
    "man men woman women people person guy guys girl girls boy boys lady friend friends family couple kid kids folks "
    "community neighbour neighbor"
)
GENDER_NOUNS = {"man": "woman", "men": "women", "boy": "girl", "boys": "girls", "husband": "wife", "son": "daughter"}

# Common given names of many origins. None is an everyday word, so they can be found in lower case too.
WOMEN = _words(
    "Mary Jennifer Linda Sarah Susan Emily Jessica Karen Lisa Anna Laura Emma Julia Maria Aisha Fatima Priya Mei Yuki "
    "Olga Latoya Ngozi Guadalupe Zeynep"
)
MEN = _words(
    "James John Robert Michael David Richard Thomas Daniel Paul Steve Kevin Brian Peter Mohammed Ahmed Jamal "
    "Rajesh Wei Hiroshi Ivan Carlos Kwame Mehmet Deshawn"
)
COUNTRIES = _words(
    "France Germany Italy Spain Canada Australia Japan India Brazil Mexico Nigeria Kenya Egypt Iran Iraq Pakistan "
    "Russia Poland Sweden Vietnam"
)
CITIES = _words(
    "London Paris Berlin Rome Madrid Chicago Boston Toronto Sydney Tokyo Mumbai Lagos Cairo Moscow Istanbul Nairobi"
)


def identity_groups(class_descriptions: str) -> list[TermGroup]:
    """List the groups of terms that no class is about. A class on religion may rightly use "atheist"."""
    return [group for group in _IDENTITY_GROUPS if not re.search(group.topic, class_descriptions)]


def groups_that_are_topics(class_descriptions: str) -> list[str]:
    return [group.name for group in _IDENTITY_GROUPS if re.search(group.topic, class_descriptions)]


def places_are_a_topic(class_descriptions: str) -> bool:
    place_names = "|".join(rf"\b{place.lower()}\b" for place in (*COUNTRIES, *CITIES))
    return bool(re.search(f"{_PLACES_AS_TOPIC}|{place_names}", class_descriptions))


def as_written(term: str) -> str:
    """An identity term as it stands inside a sentence."""
    return term.capitalize() if term in _ORIGINS + _RELIGIONS and term not in ("black", "white", "atheist") else term
