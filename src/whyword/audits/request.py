"""What the user asked an audit to do, once it is checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from whyword.audits.cases import MovedCue
from whyword.audits.judgements import Judgements
from whyword.audits.live.records import LiveSet
from whyword.models.sentence_encoder import EncoderSource
from whyword.patterns.pattern import Pattern
from whyword.text.units import Text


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
