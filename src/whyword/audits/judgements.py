"""What the user has said about features and classes. An audit's folder keeps it for the next audit."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from whyword.errors import WhywordError, quoted_list
from whyword.querying.outcomes import Outcomes

_HUB_ID = r"(\w[\w.-]*/)?\w[\w.-]*"


class Judgements(Struct, forbid_unknown_fields=True):
    """The names of patterns that are fair to use, and of those that are not, and a few words on some classes.

    `harmless` is the class of a text that says nothing special, and `encoder` a sentence encoder's Hugging Face id.
    """

    accept: list[str] = []
    reject: list[str] = []
    describe: dict[str, str] = {}
    harmless: str | None = None
    encoder: str | None = None

    def is_accepted(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.accept)

    def updated_by(self, newer: "Judgements") -> "Judgements":
        kept = self.without([*newer.accept, *newer.reject])
        return Judgements(
            accept=kept.accept + newer.accept,
            reject=kept.reject + newer.reject,
            describe=self.describe | newer.describe,
            harmless=self.harmless if newer.harmless is None else newer.harmless,
            encoder=newer.encoder or self.encoder,
        )

    def without(self, features: Iterable[str]) -> "Judgements":
        dropped = {feature.casefold() for feature in features}
        return replace(
            self,
            accept=[name for name in self.accept if name.casefold() not in dropped],
            reject=[name for name in self.reject if name.casefold() not in dropped],
        )

    def with_encoder(self, encoder: object) -> "Judgements":
        """Return a copy that names the encoder if it is a hub id. A path would mean nothing on another machine."""
        is_id = isinstance(encoder, str) and not Path(encoder).exists() and re.fullmatch(_HUB_ID, encoder)
        return replace(self, encoder=str(encoder)) if is_id else self

    def for_classes(self, outcomes: Outcomes) -> "Judgements":
        """Return a copy with `harmless` spelt as the model spells it. A class that the model lacks is an error."""
        known = {name.casefold() for name in outcomes.names}
        if unknown := [name for name in self.describe if name.casefold() not in known]:
            raise WhywordError(
                f"describe (--describe, or the folder's audit-judgements.json) names {quoted_list(unknown)}, but the "
                f"model's classes are {quoted_list(outcomes.names)}."
            )
        if self.harmless is None:
            return self
        option = "harmless (--harmless, or the folder's audit-judgements.json)"
        if outcomes.regression:
            raise WhywordError(f"{option} names a class, but this model is a regression.")
        choices = ["no label"] if outcomes.has_opposites else list(outcomes.names)
        matches = [name for name in choices if name.casefold() == self.harmless.strip().casefold()]
        if not matches:
            raise WhywordError(f"{option} is {self.harmless!r}, but for this model it can be {quoted_list(choices)}.")
        return replace(self, harmless=self.harmless if self.harmless in matches else matches[0])


def as_judgements(
    accept: Iterable[str], reject: Iterable[str], describe: Mapping[str, str] | None, harmless: object = None
) -> Judgements:
    """Build the judgements from the user's arguments, or raise an error that says what is wrong with them."""
    accepted = as_names("accept", accept)
    rejected = as_names("reject", reject)
    if in_both := {name.casefold() for name in accepted} & {name.casefold() for name in rejected}:
        raise WhywordError(f"A pattern is either accepted or rejected, but {quoted_list(sorted(in_both))} is both.")
    describe = {} if describe is None else describe
    if not isinstance(describe, Mapping) or not all(
        isinstance(words, str) and words.strip() for words in describe.values()
    ):
        raise WhywordError(f"describe maps a class to a few words, as in {{'1': 'spam'}}, but got {describe!r}.")
    descriptions = {str(name): words.strip() for name, words in describe.items()}
    return Judgements(accepted, rejected, descriptions, None if harmless is None else str(harmless))


def as_names(option: str, names: Iterable[str]) -> list[str]:
    listed = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    if not all(isinstance(name, str) and name.strip() for name in listed):
        raise WhywordError(f"{option} takes the names of patterns, such as 'reuters' or '[URL]', but got {names!r}.")
    return list(dict.fromkeys(listed))
