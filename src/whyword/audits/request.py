"""What the user asked of an audit, with the judgements on features and classes that its folder keeps for the next."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from whyword.audits.cases import MovedCue
from whyword.audits.live.records import LiveSet
from whyword.errors import WhywordError, quoted_list
from whyword.models.sentence_encoder import EncoderSource
from whyword.patterns.pattern import Pattern
from whyword.querying.outcomes import Outcomes
from whyword.text.units import Text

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


@dataclass(frozen=True)
class DataSource:
    """The file that the texts came from, and each text's row (from 0) and line (from 1) in it."""

    name: str
    rows: Sequence[int]
    lines: Sequence[int] | None
    # The files that were read, which the audit must never write over.
    paths: Sequence[Path] = ()
    # Whether its other columns came along without the user naming them.
    has_private_columns: bool = False


@dataclass(frozen=True)
class TrainingSet:
    """What the model was trained on. `rows` are the texts' rows in their file, from 0."""

    texts: Sequence[Text]
    labels: Sequence[str | None]
    rows: Sequence[int]


class SourcedTexts(list[Text]):
    """Texts that know their file. The command passes these, so that the audit can name rows and lines in it."""

    source: DataSource


@dataclass(frozen=True, kw_only=True)
class AuditRequest:
    """`texts` are all that were given, blank ones too. `labels` is None unless some text has one."""

    model: Any
    earlier_model: Any
    texts: Sequence[Text]
    labels: Sequence[str | None] | None
    label_map: Mapping[str, str] | None
    patterns: Sequence[Pattern]
    second_opinion: Any
    judgements: Judgements = field(default_factory=Judgements)
    # 0 stands for the default, which depends on the model.
    budget: int
    seed: int
    masked_model: str | None
    encoder: EncoderSource | None = None
    progress: bool
    source: DataSource | None = None
    # By name, a value for each text.
    columns: Mapping[str, Sequence[object]] = field(default_factory=dict)
    training: TrainingSet | None = None
    live: LiveSet | None = None
    # Those that the last audit in the same folder moved.
    earlier_cues: Sequence[MovedCue] = ()
