"""Folders that a release wrote, beside what it read from them. Their texts are model-written. Never change them."""

import json
from pathlib import Path

import pandas as pd
import pytest
from samples import embedded, text_on_page

import whyword
from whyword.training.api import read_training

FIXTURES = Path(__file__).parents[1] / "fixtures"


def expected(name):
    return json.loads((FIXTURES / f"{name}.json").read_bytes())


@pytest.mark.slow
def test_a_run_of_format_1_opens_whole():
    run, then = whyword.load_run(FIXTURES / "run-1"), expected("run-1")
    assert (run.verdict().leaders, run.counts) == (then["leaders"], then["counts"])
    for now, before in zip(json.loads(run.to_json()), then["explanations"], strict=True):
        assert {field: now[field] for field in before} == before

    def by_figure(summary):
        named = summary.astype({"k": float}).fillna({"evidence": "", "k": 0})
        return named.set_index(["method", "metric", "evidence", "k", "subset"]).astype(float)

    before = by_figure(pd.read_csv(FIXTURES / "run-1" / "summary.csv"))
    # The release drew its intervals too narrow where texts repeat, and did not count failed texts as missing.
    now = by_figure(run.summary()).loc[before.index, ["mean", "n"]]
    assert now.to_numpy() == pytest.approx(before[["mean", "n"]].to_numpy(), nan_ok=True)
    assert "Dull, awful music!" in map(text_on_page, embedded(run.to_html())["texts"])


@pytest.mark.parametrize("name", ["bilstm-1", "cnn-1", "distilbert-1"])
def test_a_model_of_format_1_gives_the_same_scores(name):
    then = expected(name)
    model = whyword.load(FIXTURES / name, precision="float32")
    now = whyword.explain(model, then["text"], method="omission", target="positive")
    assert now.words == then["words"]
    assert [now.probability, *now.scores] == pytest.approx([then["probability"], *then["scores"]], abs=1e-5)
    assert read_training(FIXTURES / name).test_accuracy == then["test_accuracy"]
