"""Faithfulness against time on long texts: gates, guided search and focus, beside LIME and the others."""

import json
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

import whyword
from whyword.metrics.deletion import area_counts
from whyword.querying.orders import ranking, without_first
from whyword.querying.probe import Probe
from whyword.querying.settings import ProbeSettings
from whyword.stats import estimate_mean

RESULTS = Path("runs", "long-texts")
# On how many of the IMDB reviews each method runs. The slow ones would not fit an hour on two cores.
REVIEWS = {"lime": 60, "gates": 60, "search": 26, "focus": 26}
REVIEWS |= dict.fromkeys(("omission", "shap", "ig", "gradient", "gradient_x_input", "attention", "random"), 8)
ALSO_MASKED = ("lime", "gates")
POINTS = (whyword.Gates(points=2), whyword.Gates(points=6))


def measured(model, text, methods):
    probe = None
    for method in methods:
        explanation = whyword.explain(model, text, method=method, progress=False)
        probe = probe or Probe(model, model.read(text, "words"), ProbeSettings(target=explanation.target))
        keep = without_first(ranking(explanation.scores), area_counts(len(probe)))
        row = {
            "method": method,
            "queries": explanation.queries,
            "units": len(probe),
            "area": probe.whole - probe(keep).mean(),
        }
        yield row | ({"masked": probe.whole - probe.under("mask")(keep).mean()} if method in ALSO_MASKED else {})


def compare(name, model, texts, counts):
    """A file per text, so that the same command continues, and several processes can share the work."""
    folder = RESULTS / name
    folder.mkdir(parents=True, exist_ok=True)
    for place, text in enumerate(texts):
        path = folder / f"{place}.json"
        with suppress(Timeout), FileLock(folder / f"{place}.lock", timeout=0):
            if not path.exists():
                rows = measured(model, text, [method for method, count in counts.items() if place < count])
                path.write_text(json.dumps([row | {"text": place} for row in rows]))
    report(name)


def results(name):
    rows = [row for path in (RESULTS / name).glob("*.json") for row in json.loads(path.read_text())]
    return pd.DataFrame(rows).pivot(index="text", columns="method")


def report(name):
    wide = results(name)

    def interval(values):
        mean, low, high = estimate_mean(values.dropna().to_numpy())
        return f"{mean:.3f} ({low:.3f} to {high:.3f})"

    rows = {
        method: {
            "texts": wide.area[method].count(),
            "area": interval(wide.area[method]),
            "minus lime": interval(wide.area[method] - wide.area.lime),
            "search minus it": interval(wide.area.search - wide.area[method]),
            "queries": round(wide.queries[method].mean()),
        }
        for method in wide.area.columns
    }
    print(pd.DataFrame(rows).T.to_string())
    print("Masked:", *(f"{name} {interval(wide.masked[name])};" for name in ALSO_MASKED))
    print("gates minus lime, masked:", interval(wide.masked.gates - wide.masked.lime))
    bands = (wide.area.gates - wide.area.lime).groupby(pd.cut(wide.units.lime, [0, 15, 30, 60, np.inf]), observed=True)
    print("gates minus lime, by units:", *(f"{band} n={len(gaps)} {interval(gaps)};" for band, gaps in bands))


def imdb(args):
    """Areas of the SST-2 DistilBERT, on 60 IMDB test reviews of 90 to 120 words."""
    compare("imdb", whyword.load(args.model, precision=args.precision), harness.reviews_of(args, "test", 60), REVIEWS)


def seconds(args):
    """Each method's time in float32 on the first two of those reviews, in turns with the lime and shap packages."""
    from peers import Peers

    model, peers = whyword.load(args.model, precision="float32"), Peers(args.model, "cpu")
    calls = {method: partial(whyword.explain, model, method=method, progress=False) for method in (*REVIEWS, "auto")}
    calls |= {"lime package": partial(peers.lime, by_length=True), "shap package": peers.shap}
    taken = pd.DataFrame(columns=list(calls), dtype=float)
    for place, text in enumerate(["fine film", *harness.reviews_of(args, "test", 2)]):
        for name, call in calls.items():
            started = time.perf_counter()
            call(" ".join(model.read(text, "words").words))
            taken.loc[place, name] = time.perf_counter() - started
    # The first text warms everything up.
    means = taken[1:].mean()
    print(pd.DataFrame({"seconds": means, "times auto's": means / means.auto}).round(2))
    draw(results("imdb"), means)


def yelp(args):
    """MiniLM, a small BERT, fine-tuned on Yelp; 24 held-out reviews of 5 to 120 words."""
    data = whyword.read_data(args.data / "yelp_polarity.csv.gz")
    rows = [row for row, text in enumerate(data.texts) if 5 <= len(text.split()) <= 120]
    folder = args.bilstm.with_name("bench-minilm")
    if not folder.exists():
        base, chosen = "sentence-transformers/all-MiniLM-L6-v2", np.random.default_rng(0).permutation(rows)[:2000]
        texts, labels = ([column[row] for row in chosen] for column in (data.texts, data.labels))
        trained = whyword.train("distilbert", texts, labels, out=folder, base=base, length=192, learning_rate=1e-4)
        print(f"test accuracy {trained.test_accuracy:.1%}")
    unseen = [data.texts[row] for row in np.random.default_rng(0).permutation(rows)[2000:]]
    bands = ((5, 15), (16, 30), (31, 60), (61, 120))
    by_band = [[text for text in unseen if low <= len(text.split()) <= high][:6] for low, high in bands]
    texts = [text for same_place in zip(*by_band, strict=True) for text in same_place]
    model = whyword.load(folder, precision=args.precision)
    compare("yelp", model, texts, dict.fromkeys(("lime", "gates", "search", "focus", "random"), len(texts)))


def _compare_points(model, texts):
    """Print the area of two gate points, and how far it lies from that of six."""
    areas = np.array([[row["area"] for row in measured(model, text, POINTS)] for text in texts])
    mean, low, high = estimate_mean(areas[:, 0] - areas[:, 1])
    print(
        f"{len(texts)} texts: areas {areas.mean(axis=0).round(3)}, two minus six {mean:.3f} ({low:.3f} to {high:.3f})"
    )


def points(args):
    """Two gate points against six, on the same 60 reviews."""
    _compare_points(whyword.load(args.model, precision=args.precision), harness.reviews_of(args, "test", 60))


def points_planted(args):
    """The same on a MiniLM, fine-tuned on Yelp reviews of 31 to 60 words. In a fifth of them, a word sets the label."""
    data = whyword.read_data(args.data / "yelp_polarity.csv.gz")
    rng = np.random.default_rng(0)
    rows = rng.permutation([row for row, text in enumerate(data.texts) if 31 <= len(text.split()) <= 60])
    planted_words = ("walnut", "lantern")

    def plant(row, label):
        words = data.texts[row].split()
        words.insert(rng.integers(len(words) + 1), planted_words[label])
        return " ".join(words), label

    examples = [(data.texts[row], int(data.labels[row])) for row in rows[:1000]]
    examples += [plant(row, row % 2) for row in rows[1000:1250]]
    folder = args.bilstm.with_name("bench-minilm-planted")
    if not folder.exists():
        options = {"base": "sentence-transformers/all-MiniLM-L6-v2", "epochs": 2, "learning_rate": 2e-4}
        whyword.train("distilbert", *zip(*examples, strict=True), out=folder, length=96, **options)
    model = whyword.load(folder, precision=args.precision)
    _compare_points(model, [data.texts[row] for row in rows[1250:1310]])

    found = []
    for row in rows[1310:1370]:
        before = model.predict([data.texts[row]]).argmax()
        text, label = plant(row, 1 - before)
        if model.predict([text]).argmax() == label:
            explanations = [whyword.explain(model, text, method=method, progress=False) for method in POINTS]
            found.append([each.words[each.scores.argmax()] in planted_words for each in explanations])
    print(f"Of {len(found)} planted words that change the decision, two and six points rank first {np.sum(found, 0)}")


def memory(args):
    """The peak of a process that loads the model in float32, and explains 512 tokens with gates."""
    with harness.meter() as cost:
        model = whyword.load(args.model, precision="float32")
        whyword.explain(model, max(harness.reviews(args, 50), key=len), method="gates")
    print(f"{cost.peak:,.0f} MB")


def draw(wide, seconds):
    from whyword.display import canvas
    from whyword.explainers.catalogue import method_styles

    # All methods on the same texts: those that the slow ones covered too.
    wide = wide.loc[wide.area.dropna().index]
    with canvas.drawing(6.8, 3.8) as (figure, axes):
        for method, style in method_styles(wide.area.columns.drop("random")).items():
            place = seconds[method], wide.area[method].mean()
            axes.plot(*place, marker=style.marker, color=style.colour, markersize=9)
            axes.annotate(method, place, (7, -3), textcoords="offset points")
        axes.axhline(wide.area.random.mean(), linestyle="--", color="grey", linewidth=1)
        axes.annotate("random", (0.01, wide.area.random.mean()), (0, 4), axes.get_yaxis_transform(), "offset points")
        axes.set(xscale="log", xlabel="Seconds per review (log scale)", ylabel="Area (higher is better)")
        axes.set_title(f"Faithfulness against time, on the same {len(wide)} reviews")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(x=0.12)
        axes.grid()
    Path(__file__).parents[1].joinpath("docs/images/choosing.png").write_bytes(canvas.to_png(figure, 130))


if __name__ == "__main__":
    harness.run(memory, imdb, seconds, yelp, points, points_planted)
