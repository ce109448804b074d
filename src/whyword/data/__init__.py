"""Texts and labels from files, folders, the hub and Python containers."""

from whyword.data.containers import as_labels, as_texts
from whyword.data.labels import match_labels
from whyword.data.reader import Dataset, read_data

__all__ = ["Dataset", "as_labels", "as_texts", "match_labels", "read_data"]
