"""Changing a value in JSON source. Parsing and dumping would respell the others, such as 1.10 or 1e400."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

# The keys of objects and the indices of lists that lead to a value.
JsonPath = Sequence[str | int]

_DECODER = json.JSONDecoder()
# The source is known to be valid, so what stands between values needs no check.
_BETWEEN_VALUES = re.compile(r"[\s,:]*")


class Member(NamedTuple):
    """An entry of an object or a list, and where it lies in the source."""

    key: str | int
    start: int  # Of its key, if it is in an object.
    value_start: int
    end: int


def list_members(source: str) -> list[Member]:
    """The entries of the object or list that is the source."""
    opening = _skip(source, 0)
    is_object = source[opening] == "{"
    members: list[Member] = []
    start = _skip(source, opening + 1)
    while source[start] not in "]}":
        key: str | int = len(members)
        value_start = start
        if is_object:
            key, key_end = _DECODER.raw_decode(source, start)
            value_start = _skip(source, key_end)
        _, end = _DECODER.raw_decode(source, value_start)
        members.append(Member(key, start, value_start, end))
        start = _skip(source, end)
    return members


def set_value(source: str, path: JsonPath, new_value: str) -> str:
    """The source with `new_value`, itself JSON source, at the path. What is missing on the way there is added."""
    if not path:
        return new_value
    key = path[0]
    if not source.lstrip().startswith(("{", "[")):
        source = "{}" if isinstance(key, str) else "[]"
    members = list_members(source)
    # Of a key that is repeated, the last counts.
    member = {member.key: member for member in members}.get(key)
    if member is None:
        return set_value(_append_null(source, key, is_empty=not members), path, new_value)
    value = set_value(source[member.value_start : member.end], path[1:], new_value)
    return source[: member.value_start] + value + source[member.end :]


def _append_null(source: str, key: str | int, *, is_empty: bool) -> str:
    closing = len(source.rstrip()) - 1
    comma = "" if is_empty else ", "
    entry = "null" if source[closing] == "]" else f"{json.dumps(key)}: null"
    return source[:closing] + comma + entry + source[closing:]


def _skip(source: str, start: int) -> int:
    between = _BETWEEN_VALUES.match(source, start)
    assert between is not None
    return between.end()
