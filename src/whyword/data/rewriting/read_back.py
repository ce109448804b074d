"""Reading a draft back. The reader detects dialect, header and columns from the content, which has changed."""

import codecs
import hashlib
import shlex
from dataclasses import replace
from pathlib import Path

from whyword.data.context import ReadContext
from whyword.data.formats import read_file
from whyword.data.layouts import Delimited
from whyword.data.rewriting.writer import Writer
from whyword.data.rows import DataRow
from whyword.errors import WhywordError
from whyword.text.inputs import to_label
from whyword.text.units import Text

_OPTIONS_WITH_VALUES = ("format", "delimiter", "encoding", "text_column", "pair_column", "label_column")


class RowsDigest:
    """Stands for the texts and labels of any number of rows, without holding them."""

    def __init__(self) -> None:
        self._hash = hashlib.sha256()

    def add(self, text: Text, row: DataRow) -> None:
        self._hash.update(ascii((text, to_label(row.label))).encode())

    def value(self) -> bytes:
        return self._hash.digest()


def check_reads_back(draft: Path, written: RowsDigest, writer: Writer) -> None:
    """Raise unless the draft reads as the rows written. Note the options that this takes, if it takes new ones."""
    if _reads_as(draft, written, writer.context):
        return
    explicit = _with_nothing_to_detect(writer)
    if not _reads_as(draft, written, explicit):
        raise WhywordError(
            f"{draft.name} was not written, because in this format the new rows would not read back as they are. "
            "Save the data as JSON Lines, with an object for each row, and use that."
        )
    writer.context.note(f"The new file reads rightly only with these options: {_as_flags(explicit)}.")


def _reads_as(draft: Path, written: RowsDigest, context: ReadContext) -> bool:
    # What the reader assumes about the draft is not for the user.
    context = replace(context, notes=[])
    read = RowsDigest()
    try:
        for row in read_file(draft, context):
            assert not isinstance(row.text, Path)
            read.add(row.text, row)
    except WhywordError:
        return False
    return read.value() == written.value()


def _with_nothing_to_detect(writer: Writer) -> ReadContext:
    """The options that state all that was detected in the source."""
    schema, context = writer.schema, writer.context
    roles = schema.roles
    return replace(
        context,
        format=writer.format,
        delimiter=schema.layout.delimiter if isinstance(schema.layout, Delimited) else None,
        encoding=codecs.lookup(schema.encoding).name if schema.encoding else None,
        header=context.header if schema.has_header is None else schema.has_header,
        text_column=_column_option(schema.names, roles.text),
        pair_column=_column_option(schema.names, roles.pair),
        label_column=context.label_column or _column_option(schema.names, roles.label) or "none",
    )


def _column_option(names: list[str], column: int | None) -> str | None:
    if column is None:
        return None
    name = names[column]
    return name if name and names.count(name) == 1 else str(column + 1)


def _as_flags(context: ReadContext) -> str:
    words = []
    for option in _OPTIONS_WITH_VALUES:
        value = getattr(context, option)
        if value is not None:
            words += ["--" + option.replace("_", "-"), "tab" if value == "\t" else value]
    if context.header is not None:
        words.append("--header" if context.header else "--no-header")
    return shlex.join(words)
