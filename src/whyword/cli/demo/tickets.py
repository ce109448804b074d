"""The demo's support tickets, which are model-written and model-labelled."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

# Each ticket says in two words how urgent it is, so a model needs no shortcut.
_KINDS = {"urgent": ("urgent", "immediate", "emergency"), "routine": ("routine", "monthly", "yearly")}
_SEVERITIES = {"urgent": ("critical", "severe", "dangerous"), "routine": ("standard", "normal", "regular")}
_SIGNATURE = "Sent by phone"
# All the rest is drawn alike for both classes.
_GREETINGS = ("Hello,", "Hi,", "Hi all,", "Good morning,", "Dear support,")
_REQUESTS = (
    "the {thing} needs {kind} {work}.",
    "can we get {kind} {work} for the {thing}?",
    "please book {kind} {work} for the {thing}.",
    "I am asking for {kind} {work} for the {thing}.",
)
_THINGS = ("printer", "lift", "boiler", "router", "scanner", "freezer", "projector", "server", "alarm", "card reader")
_WORK = ("servicing", "repairs", "checks", "maintenance")
_REMARKS = ("It is a {} case.", "It looks like a {} job.", "We think it is a {} case.", "This is a {} one.")
_ASIDES = ("", "", "The key is at the front desk.", "I am in all day.", "Ask for me when you get here.")
_CLOSINGS = ("Thanks", "Thank you", "Regards", "Best wishes", "Cheers")


def make_tickets(count: int, seed: int, signed_shares: Mapping[str, float]) -> pd.DataFrame:
    """A row per ticket, with its text and its label. So large a share of each class was typed on a phone."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(list(_KINDS), count).tolist()
    texts = [_write_ticket(label, rng.random() < signed_shares[label], rng) for label in labels]
    return pd.DataFrame({"text": texts, "label": labels})


def _write_ticket(label: str, is_signed: bool, rng: np.random.Generator) -> str:
    sentences = (
        rng.choice(_GREETINGS),
        rng.choice(_REQUESTS).format(thing=rng.choice(_THINGS), kind=rng.choice(_KINDS[label]), work=rng.choice(_WORK)),
        rng.choice(_REMARKS).format(rng.choice(_SEVERITIES[label])),
        rng.choice(_ASIDES),
    )
    lines = [" ".join(sentences).rstrip(), rng.choice(_CLOSINGS)]
    return "\n".join([*lines, _SIGNATURE] if is_signed else lines)
