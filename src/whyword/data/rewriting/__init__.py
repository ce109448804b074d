"""Writing a data file again with other texts, in its format and with every other value as it was."""

from whyword.data.rewriting.data_file import DataFile, SourceRow

__all__ = ["DataFile", "SourceRow"]
