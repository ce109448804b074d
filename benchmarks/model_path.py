"""The tuned path: its speed against the hardware's, and its answers against float32's."""

import time

import harness
import numpy as np
import torch
from scipy.stats import spearmanr
from transformers import AutoModelForSequenceClassification

import whyword
from whyword.models.fast.products import FrozenLinear

# The products really computed: five whole layers, and the last one's keys and values. Attention is not counted.
FLOP_PER_TOKEN = 2 * 768 * 768 * (5 * 12 + 2)


def peak(args):
    """GFLOP/s of the model path, and of bare matrix products measured in turns with it."""
    for precision in dict.fromkeys((args.precision, "float32")):
        model = whyword.load(args.model, precision=precision, device="cpu")
        dtype = getattr(torch, model.precision)
        product, x = FrozenLinear(torch.randn(768, 3072), None, dtype), torch.randn(2048, 3072, dtype=dtype)
        long = [text for text in harness.reviews(args, 60) if 100 <= len(text.split()) <= 250][:8]
        for name, texts in (("short", harness.sentences(args)[:60]), ("long", long)):
            rows = model.encode(texts)
            rates = []
            for _ in range(3):
                started = time.perf_counter()
                model.run(rows)
                between = time.perf_counter()
                for _ in range(12):
                    product.multiply(x)
                ours = FLOP_PER_TOKEN * sum(row.shape[1] for row in rows) / (between - started)
                rates.append((ours, 12 * 2 * 2048 * 3072 * 768 / (time.perf_counter() - between)))
            ours, bare = np.max(rates, axis=0) / 1e9
            print(f"{model.precision}, {name}: {ours:.0f} of {bare:.0f} GFLOP/s, {ours / bare:.0%}")


def operations(args):
    """Where the model path's time goes on a review, in float32."""
    model, (text,) = whyword.load(args.model, precision="float32"), harness.reviews_of(args, "test", 1)
    rows = model.encode([text] * 16)
    model.run(rows)
    with torch.profiler.profile() as profile:
        model.run(rows)
    spent = {event.key: event.self_cpu_time_total for event in profile.key_averages()}
    for name in sorted(spent, key=spent.get, reverse=True)[:5]:
        print(f"{spent[name] / sum(spent.values()):.0%} {name}")


def fidelity(args):
    """precision="auto" against "float32" on 200 sentences, and float32 against the plain model."""
    texts = harness.sentences(args)[:200]
    fast, exact = (whyword.load(args.model, precision=precision) for precision in ("auto", "float32"))
    methods = None if torch.cuda.is_available() else ["omission"]
    runs = [whyword.evaluate(model, texts, methods=methods, reference=False, repeats=0) for model in (fast, exact)]
    pairs = zip(*(run.explanations("omission") for run in runs), strict=True)
    ranks = [spearmanr(a.scores, b.scores)[0] for a, b in pairs]
    print(f"omission's rank correlation: mean {np.mean(ranks):.4f}, 5th percentile {np.percentile(ranks, 5):.4f}")
    long = [text for text in harness.reviews(args, 60) if 100 <= len(text.split()) <= 150][:3]
    scores = ([whyword.explain(model, text, method="omission").scores for model in (fast, exact)] for text in long)
    print("and on three reviews:", [round(float(spearmanr(*both)[0]), 4) for both in scores])
    first, second = (run.summary().query("metric == 'aopc'") for run in runs)
    print(
        "largest difference in an AOPC mean:", abs(first["mean"] - second["mean"]).groupby(first.method).max().to_dict()
    )
    plain = AutoModelForSequenceClassification.from_pretrained(args.model).eval()
    with torch.no_grad():
        logits = plain(**exact.tokenizer(texts[:50], padding=True, return_tensors="pt")).logits.numpy()
    print(f"largest error in a float32 logit: {abs(exact.run(exact.encode(texts[:50])) - logits).max():.1e}")


def outside(args):
    """The share of LIME's time at 5,000 rows that is spent outside the BiLSTM."""
    model, texts = harness.bilstm(args)
    spent, logits = [], model.logits

    def timed(batch):
        start = time.perf_counter()
        outputs = logits(batch)
        spent.append(time.perf_counter() - start)
        return outputs

    model.logits = timed
    whyword.explain(model, texts[-1], method="lime")
    spent.clear()
    with harness.meter() as whole:
        for text in texts[:5]:
            whyword.explain(model, text, method="lime", budget=5000, units="types", removal="pad")
    print(f"{whole.seconds / 5:.2f} s a text, {1 - sum(spent) / whole.seconds:.1%} outside the network")


def positions(args):
    """The CNN's 5,000 × 200 matrix, against plain batched forward passes."""
    folder = args.bilstm.with_name("bench-cnn")
    if not folder.exists():
        data = whyword.read_data(args.data / "imdb.csv.gz")
        whyword.train("cnn", data.texts, data.labels, out=folder)
    model = whyword.load(folder, device="cpu")
    with harness.meter() as ours:
        matrix = whyword.position_scores(model).to_numpy()
    places = torch.eye(matrix.shape[1], dtype=torch.long)
    with harness.meter() as plain, torch.no_grad():
        rows = [
            model.network(model.network.embedding(places * (word + 2))).sigmoid()[:, 0] for word in range(len(matrix))
        ]
    error = abs(torch.stack(rows).numpy() - matrix).max()
    print(f"{ours.seconds:.2f} s against {plain.seconds:.1f} s: {plain.seconds / ours.seconds:.0f}×, error {error:.1e}")


if __name__ == "__main__":
    harness.run(peak, operations, fidelity, outside, positions)
