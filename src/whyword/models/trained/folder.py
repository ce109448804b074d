"""The trained-model folder: safetensors and JSON. docs/formats.md describes it."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from whyword.errors import WhywordError
from whyword.models.trained.architectures import ARCHITECTURES, UNKNOWN, BiLstm, Cnn
from whyword.models.trained.words import WordList

FORMAT = 1
CARD = "whyword.json"
_WEIGHTS = "model.safetensors"
_WORDS = "vocabulary.json"


def build_network(kind: str, words: WordList, classes: int) -> BiLstm | Cnn:
    """Two classes share one sigmoid output, as in the papers."""
    return ARCHITECTURES[kind](len(words.words) + UNKNOWN + 1, words.length, 1 if classes == 2 else classes)


def write_card(folder: Path, kind: str, classes: Sequence[str], length: int, training: dict[str, Any]) -> None:
    card = {"format": FORMAT, "kind": kind, "classes": classes, "length": length, "training": training}
    (folder / CARD).write_text(json.dumps(card, indent=2), encoding="utf-8")


def read_card(folder: Path) -> dict[str, Any]:
    try:
        card: dict[str, Any] = json.loads((folder / CARD).read_bytes())
        version = card["format"]
    except (ValueError, KeyError, TypeError) as error:
        raise WhywordError(f"{folder / CARD} is damaged: {error}") from None
    if version != FORMAT:
        raise WhywordError(f"{folder} has model format {version}; this whyword reads {FORMAT}. Upgrade whyword.")
    return card


def write_network(folder: Path, network: BiLstm | Cnn, words: WordList) -> None:
    save_file({name: weight.cpu().clone() for name, weight in network.state_dict().items()}, folder / _WEIGHTS)
    (folder / _WORDS).write_text(json.dumps(words.words), encoding="utf-8")


def read_network(folder: Path, card: dict[str, Any]) -> tuple[BiLstm | Cnn, WordList]:
    try:
        words = WordList(json.loads((folder / _WORDS).read_bytes()), card["length"])
        network = build_network(card["kind"], words, len(card["classes"]))
        network.load_state_dict(load_file(folder / _WEIGHTS))
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise WhywordError(f"The model folder {folder} is damaged: {error}") from None
    return network, words
