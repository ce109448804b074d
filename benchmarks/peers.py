"""whyword beside Captum, lime and shap: one process, in turns, on the same texts, units, removal and budget."""

from collections import defaultdict
from functools import partial

import harness
import numpy as np
import pandas as pd
import shap
import torch
from captum.attr import FeatureAblation, LayerIntegratedGradients
from lime.lime_text import LimeTextExplainer
from transformers import pipeline

import whyword

BUDGET = 500
# shap cannot delete a word, so it writes this, and the function drops it.
GONE = "∅"


class Peers:
    """Each takes a text whose units stand between spaces, and returns a score per unit for class 1."""

    def __init__(self, name, device):
        self.pipeline = pipeline("text-classification", name, top_k=None, device=device)
        self.network, self.tokenizer = self.pipeline.model.eval().requires_grad_(False), self.pipeline.tokenizer
        self.device = device
        self.batch = 32 if device == "cpu" else BUDGET
        self.rows = 0
        self.network.classifier.register_forward_hook(self._count)

    def _count(self, _layer, _inputs, logits):
        self.rows += len(logits)

    @torch.inference_mode()
    def predict(self, texts, by_length, filler=""):
        texts = [str(text).replace(GONE, filler) for text in texts]
        order = np.argsort([len(text.split()) if by_length else 0 for text in texts], kind="stable")
        probabilities = []
        for start in range(0, len(texts), self.batch):
            batch = [texts[at] for at in order[start : start + self.batch]]
            inputs = self.tokenizer(batch, padding=True, return_tensors="pt").to(self.device)
            probabilities.append(self.network(**inputs).logits.softmax(-1).cpu().numpy())
        return np.vstack(probabilities)[np.argsort(order)]

    def _forward(self, ids):
        return self.network(ids).logits.softmax(-1)

    def _ids_and_units(self, text):
        encoding = self.tokenizer(text.split(), is_split_into_words=True, return_tensors="pt").to(self.device)
        units = [0 if word is None else word + 1 for word in encoding.word_ids()]
        return encoding.input_ids, torch.tensor([units], device=self.device)

    @torch.no_grad()
    def ablation(self, text):
        ids, units = self._ids_and_units(text)
        masked = torch.where(units == 0, ids, self.tokenizer.mask_token_id)
        # The special tokens join the first unit: they equal their baseline, and so cost no row.
        attributions = FeatureAblation(self._forward).attribute(
            ids, masked, target=1, feature_mask=(units - 1).clamp(min=0), perturbations_per_eval=self.batch
        )
        return np.bincount(units[0].cpu(), attributions[0].cpu())[1:] / np.bincount(units[0].cpu())[1:]

    def ablation_by_deletion(self, text):
        words = np.array(text.split())

        def forward(keep):
            return torch.from_numpy(self.predict([" ".join(words[row.numpy() > 0]) for row in keep], by_length=False))

        keep_all = torch.ones(1, len(words))
        return FeatureAblation(forward).attribute(keep_all, 0, target=1, perturbations_per_eval=self.batch)[0].numpy()

    def ig(self, text):
        ids, units = self._ids_and_units(text)
        method = LayerIntegratedGradients(self._forward, self.network.get_input_embeddings())
        attributions = method.attribute(ids, ids * (units == 0), target=1, n_steps=50).sum(-1)
        return np.bincount(units[0].cpu(), attributions[0].detach().cpu())[1:]

    def lime(self, text, by_length=False, filler=""):
        method = LimeTextExplainer(
            bow=False, mask_string=filler, split_expression=r"\s+", feature_selection="none", random_state=0
        )
        explanation = method.explain_instance(text, partial(self.predict, by_length=by_length), num_samples=BUDGET)
        return [score for _, score in sorted(explanation.as_map()[1])]

    def shap(self, text, filler=""):
        predict = partial(self.predict, by_length=True, filler=filler)
        # A mask for each word, as shap itself does with a tokenizer's mask token. It would else join a run of them.
        masker = shap.maskers.Text(r"\s+", GONE, collapse_mask_token=not filler)
        method = shap.PartitionExplainer(predict, masker)
        return method([text], max_evals=BUDGET, batch_size=min(self.batch, 50), silent=True).values[0, :, 1]

    def shap_pipeline(self, text):
        token_scores = shap.Explainer(self.pipeline)([text], max_evals=BUDGET, silent=True).values[0, :, 1]
        return np.bincount(self._ids_and_units(text)[1][0].cpu(), token_scores)[1:]


def compare(args, texts):
    models = {precision: whyword.load(args.model, precision=precision) for precision in (args.precision, "float32")}
    model = models[args.precision]
    peers = Peers(args.model, "cpu" if model.device == "cpu" else "cuda")
    contests = {
        "ablation": (peers.ablation, "omission", "mask"),
        "ablation-delete": (peers.ablation_by_deletion, "omission", "delete"),
        "shap": (peers.shap, "shap", "delete"),
        "shap-mask": (partial(peers.shap, filler=peers.tokenizer.mask_token), "shap", "mask"),
        "lime": (peers.lime, "lime", "delete"),
        "lime-mask": (partial(peers.lime, filler=peers.tokenizer.mask_token), "lime", "mask"),
        "lime-sorted": (partial(peers.lime, by_length=True), "lime", "delete"),
        "ig": (peers.ig, "ig", "delete"),
        "shap-pipeline": (peers.shap_pipeline, "shap", "mask"),
    }
    rows = defaultdict(list)
    # The first text warms both sides up, and is not counted.
    for text in ["a fine film", *(" ".join(model.read(text, "words").words) for text in texts)]:
        for name in args.peers.split(",") if args.peers else contests:
            peer, method, removal = contests[name]
            peers.rows = 0
            with harness.meter() as theirs:
                scores = peer(text)
            row = {"peer s": theirs.seconds, "peer rows": peers.rows}
            for precision, loaded in models.items():
                with harness.meter() as ours:
                    explanation = whyword.explain(
                        loaded, text, method=method, removal=removal, target=1, progress=False
                    )
                row[f"{precision} s"] = ours.seconds
            rows[name].append(
                row | {"our rows": explanation.queries, "correlation": np.corrcoef(scores, explanation.scores)[0, 1]}
            )
    means = pd.DataFrame({name: pd.DataFrame(timings[1:]).mean() for name, timings in rows.items()}).T
    for precision in models:
        means[f"ratio, {precision}"] = means["peer s"] / means[f"{precision} s"]
    print(f"{args.precision} is {model.path} {model.precision} on {model.device}, {torch.get_num_threads()} threads")
    print(means.round(3).to_string())


def short(args):
    """The first 30 SST-2 validation sentences."""
    compare(args, harness.sentences(args)[: args.texts or 30])


def long(args):
    """10 IMDB reviews of 90 to 120 words."""
    compare(args, harness.reviews_of(args, "test", args.texts or 10))


if __name__ == "__main__":
    harness.run(short, long)
