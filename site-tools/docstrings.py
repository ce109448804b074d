"""An extension for Griffe, which reads the docstrings for the manual's reference."""

import re

import griffe

# As in "texts, labels", with the indented description. Griffe would give all the first one's type and default.
_SHARED_ENTRY = re.compile(r"^(?P<names>\w+(?:, \w+)+)(?P<description>(?:\n    .*)+)", re.MULTILINE)
# As in 'kind : {"bilstm", "cnn"}'. Griffe would call the first choice the default, even where there is none.
_CHOICES = re.compile(r"^(?P<name>\w+) : \{(?P<choices>.*)\}", re.MULTILINE)


class TrueDefaults(griffe.Extension):
    """Reword the entries for which Griffe would show a default that the signature does not have."""

    def on_function_instance(self, *, func: griffe.Function, **_: object) -> None:
        if func.docstring:
            text = _SHARED_ENTRY.sub(_entry_per_name, func.docstring.value)
            func.docstring.value = _CHOICES.sub(r"\g<name> : one of \g<choices>", text)


def _entry_per_name(entry: re.Match[str]) -> str:
    return "\n".join(name + entry["description"] for name in entry["names"].split(", "))
