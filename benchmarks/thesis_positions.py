"""What a method loses by scoring positions, or by deleting words, where the metric pads every use of a word."""

import harness
import numpy as np
import shap

import whyword
from whyword.text.units import clean

TEXTS = 200


def by_best_position(text, values):
    """Spans that give each word of a cleaned text the value of its highest position."""
    best, start = {}, 0
    for word, value in zip(text.split(" "), values, strict=True):
        if word not in best or value > best[word][2]:
            best[word] = (start, start + len(word), value)
        start += len(word) + 1
    return list(best.values())


def positions(args):
    """AOPC on the IMDB BiLSTM, with types and padding, of scores computed for types and for positions."""
    model, reviews = harness.bilstm(args)
    texts = [" ".join(clean(review).split(" ")[: model.fixed_length]) for review in reviews[:TEXTS]]
    # The model's cleaning drops the masker's default token, so the package deletes words.
    package = shap.Explainer(lambda batch: model.predict(list(batch)), shap.maskers.Text(r"\s+"))

    def ours(method, removal="pad"):
        return lambda text: whyword.explain(model, text, method=method, units="tokens", removal=removal).scores

    sources = {f"{method}, positions": ours(method) for method in ("shap", "ig")}
    sources["shap, positions deleted"] = ours("shap", "delete")
    sources["shap package"] = lambda text: package([text], silent=True).values[0][:, np.argmax(model.predict([text]))]
    imported = [
        whyword.Imported({text: by_best_position(text, score(text)) for text in texts}, name=name)
        for name, score in sources.items()
    ]
    lime = whyword.Lime(budget=5000)
    deleting = [whyword.explain(model, text, method=lime, units="types", removal="delete") for text in texts]
    spans = {
        explanation.text: [
            (*unit[0][:2], value) for unit, value in zip(explanation.spans, explanation.scores, strict=True)
        ]
        for explanation in deleting
    }
    methods = ["shap", "ig", *imported, whyword.Imported(spans, name="lime, types deleted")]
    run = whyword.evaluate(model, texts, methods=methods, units="types", removal="pad", repeats=0, reference=False)
    aopc = run.by_text().query("metric == 'aopc' and evidence == 'all'")
    print(aopc.pivot_table("value", "method", "k", aggfunc=["mean", "sem"]).round(3).to_string())


if __name__ == "__main__":
    harness.run(positions)
