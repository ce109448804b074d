"""Model-written texts, a model whose answers can be worked out by hand, and readers of a page."""

import html
import json
import re
from typing import Any

import numpy as np

CLASSES = ["<i>bad</i>", "=good $5 or $6"]
ODD_NAME = "_my|lime <b>$x^$</b> & 50%"
MARKUP = 'tea <b>cold</b> & "weak" </script><!-- awful'
ARABIC = "الخدمة بطيئة awful"
TEXTS = [
    *(f"The {thing} was great but a little slow" for thing in ("soup", "film", "train", "phone", "book")),
    *(f"An awful {thing}, and slow too" for thing in ("queue", "hotel", "sequel", "laptop", "salad")),
    MARKUP,
    ARABIC,
    "这汤太咸了 awful",
    "🦉 great \ud83d owl =1+1",
    "great great fine",
    "   ",
    *(f"A fine {thing}" for thing in ("day", "cake", "song")),
]
# The model gets rows 1 and 6 wrong.
LABELS = [1, 0, 1, 1, 1, 0, 1, 0, 0, 0, 0, 0, 0, 1, 1, 0, 1, 1, 1]
WEIGHTS = {"great": 0.2, "fine": 0.05, "slow": -0.1, "awful": -0.3}


def sentiment(texts: list[str]) -> np.ndarray:
    """The second class's probability is 0.49 plus the words' weights, so a word's exact score is its weight."""
    return np.array([0.49 + sum(WEIGHTS.get(word, 0) for word in re.findall(r"\w+", text)) for text in texts])


def embedded(page: str) -> Any:
    return json.loads(page.split('type="application/json">')[1].split("</script>")[0])


def prose(page: str) -> str:
    """What a reader sees, without style and scripts."""
    bare = re.sub(r"<(style|script).*?</\1>", "", page, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", bare)).split())


def text_on_page(packed: dict[str, Any]) -> str:
    """One of a report's embedded texts, from its words and the gaps between them."""
    return "".join(piece if isinstance(piece, str) else piece[0] for piece in packed["segments"][0])
