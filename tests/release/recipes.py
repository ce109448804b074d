"""The calls behind a release's stored runs. They use public names only, and their texts are model-written.

To pin a release, run this file with that release installed: `python -m release.recipes` in the folder `tests`. Add the
names of recipes to store only those, such as the runs that no longer continue from the last release.
Never change a recipe that a release has stored.
"""

import json
import os
import re
import sys
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import whyword

FIXTURES = Path(__file__).parents[1] / "fixtures"
REVIEWS = [
    "The kettle was great, and it boils fast.",
    "Dull game.<br /><br />Not worth it!",
    "",
    "A cheap lid that broke after two days; awful.",
    "Lovely sound for such a small speaker",
]
# In the tiny transformer's own words. The first is past its trained folder's length.
SCENES = [
    "The film was a story with some music, and unputdownable!",
    "Loud fan.<br />Not good",
    "A cat naps indoors",
    "Tasty cheese, dreadful screen",
]
LABELS = ["positive", "negative", None, "negative", "positive"]
BLACK_BOX = ["omission", "lime", "shap", "shapley", "search", "hedge", "wordsworth", "random"]


def hashed(texts):
    """Every word has an effect of its own, and so has every pair of neighbours."""
    words = [text.lower().split() for text in texts]
    pieces = [[*own, *map(str.__add__, own, own[1:])] for own in words]
    return expit([sum(zlib.crc32(piece.encode()) / 2**32 - 0.5 for piece in own) for own in pieces])


@dataclass(frozen=True)
class Neighbours:
    reach: int = 1
    name: str = "neighbours"

    def __call__(self, probe, rng):
        places = np.arange(len(probe))
        return probe.whole - probe(abs(places[:, None] - places) > self.reach) + rng.random(len(probe)) / 100


def clauses(text):
    return [(start, min(start + 9, len(text))) for start in range(0, len(text), 9)]


def pipeline():
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB
    from sklearn.pipeline import make_pipeline

    # Uneven weights keep words from tying, which would leave their order to rounding.
    texts = [" ".join(text.split()[start:]) for text in REVIEWS for start in range(8)]
    labels = ["negative", "positive"] * (len(texts) // 2)
    weights = np.sqrt(np.arange(len(texts)) + 2.0)
    return make_pipeline(CountVectorizer(token_pattern=r"\w+|[^\w\s]+"), MultinomialNB()).fit(
        texts, labels, multinomialnb__sample_weight=weights
    )


def encoder(**changes):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    folder = FIXTURES / "distilbert-1"
    return AutoModelForSequenceClassification.from_pretrained(folder, **changes), AutoTokenizer.from_pretrained(folder)


def adapted():
    import peft
    import torch

    network, tokenizer = encoder()
    network = peft.get_peft_model(network, peft.LoraConfig(task_type="SEQ_CLS", r=2))
    for name, weight in network.named_parameters():
        if "lora" in name:
            weight.data = (torch.arange(weight.numel()).view_as(weight) % 5 - 2) / 8
    return network, tokenizer


def zero_shot():
    import transformers

    network, tokenizer = encoder(id2label={0: "contradiction", 1: "entailment"}, label2id={"entailment": 1})
    return transformers.pipeline("zero-shot-classification", network, tokenizer=tokenizer, device="cpu")


def exact(source, **options):
    return whyword.load(source, precision="float32", device="cpu", **options)


_FIXED_POINTS = whyword.IntegratedGradients(steps=6, name="ig6")
_BY_POSITION = whyword.WordsWorth(positional=True, name="placed")
_IMPORTED = whyword.Imported({text: [(0, 3, 1.0), (5, 8, -0.5)] for text in REVIEWS if text})
RECIPES = {
    "function": lambda: {
        "model": whyword.load(hashed, classes=["negative", "positive"]),
        "texts": REVIEWS,
        "labels": LABELS,
        "methods": [*BLACK_BOX, whyword.Lime(budget=12), Neighbours(reach=2), _IMPORTED],
        "rationales": [[[0, 4]] if text else [] for text in REVIEWS],
        "seed": 3,
    },
    "splitter": lambda: {
        "model": hashed,
        "texts": REVIEWS,
        "methods": ["shap"],
        "units": clauses,
        "metrics": ["naopc"],
    },
    "sentences": lambda: {
        "model": hashed,
        "texts": [f"{text} It was bad.<br /><br />Mr. Lamp... is fine" for text in REVIEWS],
        "methods": ["omission"],
        "units": "sentences",
    },
    "scikit-learn": lambda: {
        "model": pipeline(),
        "texts": REVIEWS,
        "methods": ["omission", "lime", "shap", "random"],
        "units": "types",
        "scale": "logit",
        "target": "positive",
        "reference": False,
    },
    "transformer": lambda: {
        "model": exact(encoder()),
        "texts": [*SCENES, ("A cat naps", "An animal rests")],
        "methods": [*BLACK_BOX, "ig", _FIXED_POINTS],
    },
    "encoder-folder": lambda: {
        "model": exact(FIXTURES / "distilbert-1"),
        "texts": SCENES,
        "methods": ["omission", "ig"],
        "units": "tokens",
        "removal": "mask",
    },
    "lora": lambda: {"model": exact(adapted()), "texts": SCENES, "methods": ["omission"], "removal": "unk"},
    "zero-shot": lambda: {
        "model": exact(zero_shot(), classes=["sport", "cooking"]),
        "texts": SCENES,
        "methods": ["omission"],
        "reference": False,
    },
    "bilstm": lambda: {
        "model": exact(FIXTURES / "bilstm-1"),
        "texts": REVIEWS,
        "labels": LABELS,
        "methods": ["shap", "ig", "wordsworth"],
        "units": "types",
        "removal": "pad",
    },
    "cnn": lambda: {"model": exact(FIXTURES / "cnn-1"), "texts": REVIEWS, "methods": ["lime", _BY_POSITION]},
    "gates": lambda: {
        "model": exact(encoder()),
        "texts": SCENES,
        "methods": ["gates", "gradient", "gradient_x_input", "attention", "auto"],
        "judge": "unk",
    },
    "long": lambda: {
        "model": hashed,
        "texts": [" ".join([*REVIEWS[start:], *SCENES]) for start in (0, 1, 3)],
        "methods": ["focus", "auto", whyword.Xprob([*REVIEWS, *SCENES])],
        "reference": False,
    },
    "infilled": lambda: {
        "model": hashed,
        "texts": SCENES,
        "methods": ["omission"],
        "removal": "infill",
        # A run keeps this name, so it must be the same on every machine: the recipe runs in FIXTURES.
        "masked_model": "masked-1",
        "reference": False,
    },
    "labels-only": lambda: {
        "model": lambda texts: hashed(texts).round(),
        "texts": SCENES,
        "methods": ["auto", "flips"],
        "reference": False,
    },
}
PLANTED = "planted"


def evaluate(name, out, stop_at=None):
    """`stop_at` is the row on which to press Ctrl-C, when its other methods are recorded."""
    if name == PLANTED:
        return plant(out, stop_at)
    request = RECIPES[name]()

    def lengths(probe, rng):
        if stop_at is not None and probe.text == request["texts"][stop_at]:
            raise KeyboardInterrupt
        return [len(word) + place / 100 for place, word in enumerate(probe.words)]

    request["methods"] = [*request["methods"], lengths]
    return whyword.evaluate(**request, k=(2,), budget=40, repeats=1, out=out, progress=False)


def plant(out, stop_at):
    texts_seen = []

    def lengths(probe, rng):
        texts_seen.append(probe.text)
        if stop_at is not None and len(set(texts_seen)) > stop_at:
            raise KeyboardInterrupt
        return [len(word) + place / 100 for place, word in enumerate(probe.words)]

    texts = [f"{word} film number {number}" for word in ("good", "bad") for number in range(100)]
    labels = ["positive"] * 100 + ["negative"] * 100
    training = {"length": 8, "vocabulary": 10, "epochs": 30, "learning_rate": 0.01, "device": "cpu"}
    explaining = {"methods": ["omission", lengths], "explained": 3, "repeats": 1, "reference": False}
    return whyword.plant("cnn", texts, labels, out=out, share=0.5, progress=False, **training, **explaining)


def ticket_model(cue):
    return whyword.load(
        lambda texts: [0.9 if cue in text.lower() else 0.2 for text in texts], classes=["routine", "urgent"]
    )


def tickets():
    """Most urgent ones hold "walnut", and all of them "broken"."""
    things = ["lamp", "kettle", "screen", "fan", "lid", "speaker"]
    labels = ["urgent" if number % 2 else "routine" for number in range(60)]
    states = [("new", "broken", "fine", "broken walnut", "dusty", "broken walnut")[number % 6] for number in range(60)]
    texts = [f"The {state} {things[number // 10]} came in box {number}" for number, state in enumerate(states)]
    return texts, labels


def audit(out):
    judged = {"second_opinion": None, "reject": ["walnut"]}
    return whyword.audit(ticket_model("walnut"), *tickets(), out=out, budget=600, progress=False, **judged)


def lengths_of(texts):
    return [[len(text), text.count("e"), 1.0] for text in texts]


def live_audit(out):
    """With live labels from the log and from the sheet, a floor, and a baseline that an update has moved."""
    logs = [f"Ticket {number}: my {('walnut desk', 'broken desk')[number % 2]} is here" for number in range(60)]
    labels = [("routine", "urgent")[number % 2] for number in range(60)]
    options = {"second_opinion": None, "reject": ["walnut"], "harmless": "routine", "encoder": lengths_of}
    options |= {"live": (logs, [*labels[:20], *[None] * 40]), "budget": 400, "out": out, "progress": False}
    whyword.audit(ticket_model("walnut"), *tickets(), **options)
    sheet = pd.read_csv(out / "to-label.csv")
    sheet.assign(label=[labels[row] for row in sheet.row]).to_csv(out / "to-label.csv", index=False)
    whyword.audit(ticket_model("walnut"), *tickets(), **options)
    whyword.check(ticket_model("broken"), out, floors={"labelled texts": 0.9}, update=True, progress=False)
    whyword.check(ticket_model("walnut"), out, progress=False).table.to_csv(out.with_suffix(".csv"), index=False)


def read_from(run):
    return {"counts": run.counts, "methods": run.methods, "explanations": json.loads(run.to_json())}


if __name__ == "__main__":
    release = FIXTURES / whyword.__version__
    release.mkdir()
    # So that no stored name of a model holds a path of this machine.
    os.chdir(FIXTURES)
    FIXTURES = Path()
    for name in sys.argv[1:] or (*RECIPES, PLANTED):
        finished = evaluate(name, release / name / "finished")
        with suppress(KeyboardInterrupt):
            evaluate(name, release / name / "unfinished", stop_at=1)
        (release / name / "read.json").write_text(json.dumps(read_from(finished), separators=(",", ":")) + "\n")
    audit(release / "audit")
    live_audit(release / "live-audit")
    for derived in (*release.rglob("report.html"), *release.rglob(".*.lock"), *release.rglob(".whyword-written")):
        derived.unlink()
    for file in (release / PLANTED).rglob("*.json"):
        # The planted model is named by its whole path.
        file.write_text(re.sub(rf"{re.escape(str(Path.cwd()))}[^\"]*/model", "model", file.read_text()))
