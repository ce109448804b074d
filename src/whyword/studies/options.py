"""The choices of `plant`, in a module light enough for `whyword plant --help` to import."""

from typing import Literal, get_args

RuleName = Literal["single", "context", "ordered"]
RULES = get_args(RuleName)
