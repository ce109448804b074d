"""What every step of one `read_data` call shares: the user's options, and what the steps note down."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from whyword.errors import WhywordError, check_choice

DataFormat = Literal["csv", "tsv", "unquoted", "json", "jsonl", "parquet", "xlsx", "lines", "documents", "fasttext"]


@dataclass
class ReadContext:
    """The options of `read_data`, and the notes gathered while it reads. A copy for one file shares the notes."""

    text_column: str | None = None
    pair_column: str | None = None
    label_column: str | None = None
    rationale_column: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    format: DataFormat | None = None
    header: bool | None = None
    # The name of the file or of its folder gives the class, so no column has to.
    class_from_path: bool = False
    # Logs often lack labels and hold a model's predictions, so a label column may be missing, and is never guessed.
    is_log: bool = False
    notes: list[str] = field(default_factory=list)
    # Each label that is a number, and its class name if the source gives one.
    numeric_labels: dict[str, str | None] = field(default_factory=dict)
    # The names of the columns without a role, from every table read so far. The keys serve as an ordered set.
    other_columns: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("--format", self.format, get_args(DataFormat))
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise WhywordError(f"Unknown --encoding {self.encoding!r}. Usual ones are utf-8 and cp1252.") from None
        if self.delimiter in ("tab", r"\t"):
            self.delimiter = "\t"
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise WhywordError(f"--delimiter must be 'tab' or one character such as ';', but is {self.delimiter!r}.")
        self.ignores_labels = (self.label_column or "").strip().casefold() == "none"
        # The label option may list a column per class.
        self.label_columns = [name.strip() for name in (self.label_column or "").split(",") if name.strip()]
        options = (self.text_column, self.pair_column, self.label_column, self.rationale_column, *self.label_columns)
        self.requested_columns = list(dict.fromkeys(filter(None, options)))

    def note(self, sentence: str) -> None:
        """Tell the user, once, of something that was assumed."""
        if sentence not in self.notes:
            self.notes.append(sentence)
