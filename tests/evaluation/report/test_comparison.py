"""Which of several models is right more often and where, and figures that can be compared."""

import re
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from samples import prose

import whyword
from whyword import storage
from whyword.evaluation.report import comparison, exports

pytestmark = pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")

TEXTS = [f"good lamp {number}" for number in range(10)] + [f"bad lamp {number}" for number in range(10, 20)]
LABELS = ["yes"] * 10 + ["no"] * 10


def run_of(wrong=(), texts=TEXTS, labels=LABELS, classes=("no", "yes")):
    """The run of a model that errs on the texts with these numbers."""
    mistaken = {str(number) for number in wrong}

    def model(batch):
        says_yes = [("good" in text) != bool(mistaken & set(text.split())) for text in batch]
        chances = [0.9 if yes == (classes[1].lower() != "no") else 0.1 for yes in says_yes]
        return [[1 - chance, chance] for chance in chances]

    model = whyword.load(model, classes=list(classes))
    return whyword.evaluate(model, texts, labels, methods=["omission"], k=[1], reference=False)._results


def describe(*results):
    runs = dict(zip("abc", comparison.name_runs(results).values(), strict=False))
    return runs, " ".join(comparison.describe_comparison(runs))


@pytest.mark.parametrize(
    ("first", "second", "significant"),
    [
        # Five to none has a p-value of 0.0625, and six to none 0.031.
        ([], range(5), "none"),
        (range(6), [], "b beats a"),
        # The same gap is significant where the mistakes are nested, and not where they are apart.
        (range(4), range(10), "a beats b"),
        (range(4), range(4, 14), "none"),
        ([1], [2], "none"),
    ],
)
def test_the_texts_are_paired(first, second, significant):
    counts = f"Of 20 texts, a is right on {20 - len(first)} and b is right on {20 - len(second)}."
    assert describe(run_of(first), run_of(second))[1].startswith(f"{counts} Significant differences: {significant}.")


def test_more_classes_and_more_runs_ask_for_more_evidence():
    perfect, six_wrong = run_of(), run_of(range(6))
    for other, widest in ((six_wrong, [4, "none"]), (run_of(range(7)), [3, "a beats b"])):
        by_class = comparison.tables_to_export(describe(perfect, other)[0])["accuracy_by_class"].frame
        assert by_class.iloc[0].tolist() == ["yes", 10, 10, *widest]
    assert "beats" not in describe(perfect, six_wrong, six_wrong)[1]


def test_order_repeats_spelling_and_missing_labels_change_nothing():
    shuffled = run_of(range(5), TEXTS[::-1] + TEXTS[:5] * 3, None, ("YES", "NO"))
    assert describe(run_of(), shuffled)[1].startswith("Of 20 texts, a is right on 20 and b is right on 15.")


def test_runs_in_folders_of_one_name_can_be_told_apart(tmp_path):
    runs = [run_of(), run_of()]
    for results, parent in zip(runs, ("old", "new"), strict=True):
        results.stored = SimpleNamespace(folder=tmp_path / parent / "big")
    assert [Path(name).parts for name in comparison.name_runs(runs)] == [("old", "big"), ("new", "big")]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"classes": ("0", "1"), "labels": None}, "different names, so the predictions are not compared"),
        ({"texts": ["good day"], "labels": ["yes"]}, "no explained text in common"),
        ({"labels": ["no", *LABELS[1:]]}, "for conflicting labels: 1 text."),
    ],
)
def test_what_cannot_be_compared_is_said(options, expected):
    runs, sentences = describe(run_of(), run_of(**options))
    assert expected in sentences
    assert expected in prose(comparison.render_comparison(runs))


def test_every_disagreement_is_shown_with_its_true_class_or_else_counted(tmp_path, monkeypatch):
    runs, _ = describe(run_of([19]), run_of(range(7)))
    page = prose(comparison.render_comparison(runs))
    assert re.findall(r"#(\d+) · true yes · b predicted no", page) == list("0123456")
    assert "Classified correctly by b: 1 text #19 · true no · a predicted yes" in page
    assert "yes 10 10 3 a beats b no 10 9 10 none" in page
    monkeypatch.setattr(comparison, "MAX_TEXTS_PER_GROUP", 2)
    assert "And 5 more" in prose(comparison.render_comparison(runs))
    storage.write(exports.table_files(comparison.tables_to_export(runs), tmp_path))
    assert pd.read_csv(tmp_path / "tables" / "disagreements.csv").Row.tolist() == [*range(7), 19]


def test_regressions_and_a_run_without_records_are_not_called_right_or_wrong(run, tmp_path):
    for name in ("manifest.json", "texts.jsonl"):
        (tmp_path / name).write_bytes((run.folder / name).read_bytes())
    lengths = whyword.load(lambda texts: [len(text) for text in texts], outputs="regression")
    regression = whyword.evaluate(lengths, TEXTS[:2], methods=["omission"], k=[1])._results
    for results, expected in (
        (regression, "A regression has no right or wrong class"),
        (whyword.load_run(tmp_path)._results, "They have no explained text in common"),
    ):
        page = prose(comparison.render_comparison(describe(results, results)[0]))
        assert expected in page
        assert " nan" not in page
