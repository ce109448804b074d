"""Reading a new file back. The reader detects dialect, header and columns from the content, which has changed."""

import codecs
import hashlib
import shlex
from dataclasses import replace
from pathlib import Path

from whyword.data.context import ReadContext
from whyword.data.formats import read_file
from whyword.data.layouts import Delimited
from whyword.data.rewriting.writer import Writer
from whyword.errors import WhywordError
from whyword.text.inputs import to_label


def fingerprint(text: object, label: object) -> bytes:
    return ascii((text, to_label(label))).encode()


def check_reads_back(path: Path, digest: bytes, writer: Writer) -> None:
    """Raise unless the rows' fingerprints have this SHA-256. Note the options that this takes, if it takes new ones."""
    schema, context = writer.schema, writer.context
    if _digest(path, context) == digest:
        return
    options = {
        "format": writer.format,
        "delimiter": schema.layout.delimiter if isinstance(schema.layout, Delimited) else None,
        "encoding": schema.encoding and codecs.lookup(schema.encoding).name,
        "text_column": _column_option(schema.names, schema.roles.text),
        "pair_column": _column_option(schema.names, schema.roles.pair),
        "label_column": context.label_column or _column_option(schema.names, schema.roles.label) or "none",
    }
    header = context.header if schema.has_header is None else schema.has_header
    if _digest(path, replace(context, header=header, **options)) != digest:  # type: ignore[arg-type]
        raise WhywordError(
            f"{path.name} was not written, because in this format the new rows would not read back as they are. "
            "Save the data as JSON Lines, with an object for each row, and use that."
        )
    flags = [f"--{name.replace('_', '-')} {shlex.quote(value)}" for name, value in options.items() if value]
    flags += [] if header is None else ["--header" if header else "--no-header"]
    spelled = " ".join(flags).replace("'\t'", "tab")
    context.note(f"The new file reads rightly only with these options: {spelled}.")


def _digest(path: Path, context: ReadContext) -> bytes | None:
    digest = hashlib.sha256()
    try:
        # What the reader assumes about the new file is not for the user.
        for row in read_file(path, replace(context, notes=[])):
            digest.update(fingerprint(row.text, row.label))
    except WhywordError:
        return None
    return digest.digest()


def _column_option(names: list[str], column: int | None) -> str | None:
    if column is None:
        return None
    name = names[column]
    return name if name and names.count(name) == 1 else str(column + 1)
