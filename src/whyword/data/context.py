"""What every step of one `read_data` call shares: the user's options, and what the steps note down."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from whyword.errors import WhywordError, check_choice

DataFormat = Literal["csv", "tsv", "unquoted", "json", "jsonl", "parquet", "xlsx", "lines", "documents", "fasttext"]


@dataclass(frozen=True)
class ReadContext:
    """The options of `read_data`, and the notes gathered while it reads. A copy for one file shares the notes."""

    text_column: str | None
    pair_column: str | None
    label_column: str | None
    rationale_column: str | None
    encoding: str | None
    delimiter: str | None
    format: DataFormat | None
    header: bool | None
    # The name of the file or of its folder gives the class, so no column has to.
    class_from_path: bool = False
    notes: list[str] = field(default_factory=list)
    # Each label that is a number, and its class name if the source gives one.
    numeric_labels: dict[str, str | None] = field(default_factory=dict)
    # The names of the columns without a role, from every table read so far. The keys serve as an ordered set.
    extra_columns: dict[str, None] = field(default_factory=dict)

    @property
    def ignores_labels(self) -> bool:
        return (self.label_column or "").strip().casefold() == "none"

    @property
    def requested_columns(self) -> list[str]:
        """The column options that the user set, as typed."""
        columns = (self.text_column, self.pair_column, self.label_column, self.rationale_column)
        return [column for column in columns if column]

    @property
    def label_columns(self) -> list[str]:
        """The names in the label option, which may list a column per class."""
        names = (self.label_column or "").split(",")
        return [name.strip() for name in names if name.strip()]

    def note(self, sentence: str) -> None:
        """Tell the user, once, of something that was assumed."""
        if sentence not in self.notes:
            self.notes.append(sentence)


def make_context(
    *,
    text_column: str | int | None,
    pair_column: str | int | None,
    label_column: str | int | Sequence[str] | None,
    rationale_column: str | int | None,
    encoding: str | None,
    delimiter: str | None,
    format: DataFormat | None,
    header: bool | None,
) -> ReadContext:
    """Check the options of `read_data`, and give each one spelling."""
    if format is not None:
        check_choice("--format", format, get_args(DataFormat))
    _check_encoding(encoding)
    if isinstance(label_column, list | tuple):
        label_column = ",".join(map(str, label_column))
    return ReadContext(
        text_column=_optional_str(text_column),
        pair_column=_optional_str(pair_column),
        label_column=_optional_str(label_column),
        rationale_column=_optional_str(rationale_column),
        encoding=encoding,
        delimiter=_parse_delimiter(delimiter),
        format=format,
        header=header,
    )


def _optional_str(value: object) -> str | None:
    return None if value is None else str(value)


def _check_encoding(encoding: str | None) -> None:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise WhywordError(f"Unknown --encoding {encoding!r}. Usual ones are utf-8 and cp1252.") from None


def _parse_delimiter(delimiter: str | None) -> str | None:
    if delimiter in ("tab", r"\t"):
        return "\t"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise WhywordError(f"--delimiter must be 'tab' or one character such as ';', but is {delimiter!r}.")
    return delimiter
