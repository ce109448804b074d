"""Cells that hold records or lists: the paths into them, and chat transcripts."""

import re

_LIST_INDEX = re.compile(r"-?\d+")


def follow_path(value: object, path: str) -> object:
    """What lies at a path such as data.text or messages.0.content, or None. A list counts from 0, or back from -1."""
    for key in path.split("."):
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and _LIST_INDEX.fullmatch(key) and -len(value) <= int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value


def has_list_index(path: str) -> bool:
    return any(map(_LIST_INDEX.fullmatch, path.split(".")[1:]))


def to_transcript(cell: object) -> str | None:
    """A list of chat messages as one text, with "role: content" for each. None for any other cell."""
    if not isinstance(cell, list):
        return None
    turns = []
    for message in cell:
        match message:
            case {"role": str(role), "content": str(content)}:
                turns.append(f"{role}: {content}")
            case {"role": str(role), "content": list(parts)}:
                texts = (follow_path(part, "text") for part in parts)  # A part such as an image has none.
                turns += [f"{role}: {text}" for text in texts if text]
            case {"role": str(), **rest} if rest.get("content") is None:
                pass  # A call of a tool says nothing.
            case _:
                return None
    return "\n".join(turns)
