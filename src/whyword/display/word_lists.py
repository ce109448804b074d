"""The table of `word_scores` as the lists that a reader sees, on a page or in the terminal."""

import pandas as pd

# A word is idle if it moves the output by less than this share of what the strongest word does,
_IDLE_SHARE = 0.01
# or by no more than float32 rounds.
_ROUNDING = 1e-6


def flipping_words(scores: pd.DataFrame) -> pd.DataFrame:
    """List the words without which some prediction changes, with the most changes first."""
    flipping = scores[scores.flips > 0].sort_values("flips", ascending=False, kind="stable")
    return flipping[["word", "flips", "class", "texts"]]


def strongest_words(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """List, under a title for each class, the words that move its output by themselves, with the strongest first."""
    least_lift = max(_IDLE_SHARE * scores.lift.abs().max(), _ROUNDING)
    # Lift decides the order and is drawn as a bar, so it comes first.
    columns = [column for column in ("word", "lift", "score", "texts") if column in scores]
    lists = {}
    for name, words in scores.sort_values("lift", key=abs, ascending=False, kind="stable").groupby("class"):
        lists[f"Toward {name}"] = words.loc[words.lift > least_lift, columns]
        # With one output, such as a regression's, no other class lists the words that lower it.
        lists[f"Away from {name}"] = words.loc[words.lift < -least_lift, columns]
    return {title: words for title, words in lists.items() if len(words)}
