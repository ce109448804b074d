"""What an audit refuses, what it costs, how it goes on past a failure, and its command."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from invented import audit, fires_on, texts_with, used_patterns
from scipy.special import softmax
from toys import Spy

import whyword
from whyword.cli import main


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": [1] * 300}, "one class only"),
        ({"patterns": ["(open"]}, "not a regular expression"),
        ({"against": whyword.load(fires_on("a"), classes=["x", "y"])}, "other classes"),
        ({"against": whyword.load(len, classes=["a", "b"], outputs="multilabel")}, "kinds of output differ"),
        ({"second_opinion": whyword.load(fires_on("a"), classes=["x", "y"])}, "cannot serve as second_opinion"),
        ({"accept": ["zorp"], "reject": ["Zorp"]}, "either accepted or rejected"),
        ({"describe": {"c": "spam"}}, "names 'c', but the model's classes are"),
        ({"columns": {"source": ["shop"] * 299}}, "299 values for 300 texts"),
        ({"columns": ["source"]}, "DataFrame or a dict"),
        ({"train": (["one", "two"], ["cat", "dog"])}, "In the training set: The model has no class"),
        ({"train": (["one", "two"], ["a"])}, "In the training set: There are 2 texts"),
        ({"train": ["one", "two"]}, "train is a pair"),
        ({"budget": 5}, "budget must be"),
        ({"out": __file__}, "Cannot write"),
    ],
)
def test_bad_requests_are_refused_before_any_query(options, message):
    spy = Spy(fires_on("zorp"))
    with pytest.raises(whyword.WhywordError, match=message):
        audit(whyword.load(spy, classes=["a", "b"]), texts_with("zorp")[0], **options)
    assert not spy.seen


@pytest.mark.parametrize("budget", [100, 700, 3000])
@pytest.mark.slow
def test_queries_keep_to_the_budget_are_all_stated_and_repeat_with_the_seed(budget):
    spies = [Spy(fires_on("zorp|waa")) for _ in range(4)]
    first, second = (audit(new, *texts_with("zorp"), against=old, budget=budget) for new, old in (spies[:2], spies[2:]))
    assert 0.5 * budget < len(spies[0].seen) - 300 <= budget
    assert len(spies[1].seen) - 300 <= budget
    assert f"The audit took {len(spies[0].seen):,} queries" in str(first)
    assert f"The earlier model got {len(spies[1].seen):,} queries" in str(first)
    assert spies[0].seen == spies[2].seen
    assert first.to_html() == second.to_html()


@pytest.mark.slow
def test_a_text_that_fails_is_named_and_set_aside():
    texts, labels = texts_with("zorp")
    texts[7] = "a poisoned text"

    def model(batch):
        if any("poisoned" in text for text in batch):
            raise RuntimeError("refused")
        return fires_on("zorp")(batch)

    with pytest.warns(whyword.WhywordWarning, match="failed on one text.*a poisoned text.*refused"):
        result = audit(model, texts, labels)
    assert ("zorp" in used_patterns(result), 7 in set(result.labels.row)) == (True, False)


def test_nan_on_an_emptied_text_does_not_end_the_audit():
    texts, labels = texts_with("zorp", count=60)
    texts[:24] = ["zorp", "Zorp", "ZORP", "zorp zorp"] * 6
    with pytest.warns(whyword.WhywordWarning, match="cannot answer an empty text"):
        result = audit(
            lambda batch: np.where([bool(text.strip()) for text in batch], fires_on("(?i)zorp")(batch), np.nan),
            texts,
            labels,
        )
    assert used_patterns(result) == {"zorp"}


@pytest.mark.slow
def test_labels_in_another_order_are_doubted():
    texts, labels = texts_with("zorp", count=60)
    model = whyword.load(fires_on("zorp"), classes=["ham", "spam"])
    doubt = "agrees with 0% of them, but would with 100% if those read as ham meant spam, spam meant ham"
    for given, is_doubted in ((1 - labels, True), (labels, False)):
        run = whyword.evaluate(model, texts, given, methods=["random"], reference=False, repeats=0)
        for notes in (audit(model, texts, given).notes, run.notes):
            assert (doubt in " ".join(notes)) == is_doubted
    assert "wrong on 60 of 60 labelled texts" in str(audit(model, texts, 1 - labels))


def three_classes(texts):
    return softmax([[1, 4 * ("=zorp" in text), 4 * ("<b>blix" in text)] for text in texts], axis=1)


@pytest.fixture
def command(tmp_path):
    texts = texts_with("=zorp", count=100)[0] + texts_with("<b>blix</script>\x1b[2J", count=100, seed=1)[0]
    labels = three_classes(texts).argmax(axis=1)
    labels[:30:2] = 0
    data = pd.DataFrame(
        {"text": texts, "label": labels, "shop": ["north", "south"] * 100, "split": ["train", "test"] * 100}
    )
    data.to_csv(tmp_path / "data.csv", index=False)
    return [
        "audit",
        f"{__file__}:three_classes",
        str(tmp_path / "data.csv"),
        "--out",
        str(tmp_path / "a"),
        "--budget",
        "1500",
    ]


@pytest.mark.slow
def test_the_command_prints_the_page_s_findings_and_keeps_text_inert(command, tmp_path, capsys):
    assert main(command) == 0
    printed, page = capsys.readouterr().out, (tmp_path / "a" / "audit.html").read_text()
    findings = json.loads((tmp_path / "a" / "findings.json").read_text())["findings"]
    assert 2 <= len(findings) <= 5
    assert all(finding in printed for finding in findings)
    assert 'sliced by "shop" and "split"' in printed
    assert "<b>blix" not in page
    assert "\x1b" not in printed + page
    assert not pd.read_csv(tmp_path / "a" / "reliance.csv").pattern.str.startswith("=").any()
    assert "data.csv" in page
    assert all((tmp_path / "a" / name).is_file() for name in re.findall(r'href="(\w+\.csv)"', page))


@pytest.mark.slow
def test_rows_are_those_of_the_user_s_file_under_a_sample_and_a_split(command, tmp_path):
    data = command[2]
    assert (
        main(
            [*command, "--sample", "80", "--split", "train", "--by", "shop", "--train", data, "--train-split", "train"]
        )
        == 0
    )
    texts = pd.read_csv(data).text
    mistakes, overlap = (pd.read_json(tmp_path / "a" / f"{name}.json") for name in ("mistakes", "overlap"))
    assert len(mistakes) > 5
    assert texts[mistakes.row].tolist() == mistakes.text.tolist()
    assert (len(overlap), overlap.row.tolist()) == (80, overlap.training_row.tolist())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "shops"], "Its other columns are 'shop'"),
        (["--describe", "1"], "CLASS=WORDS"),
        (["--train-split", "x"], "needs --train"),
    ],
)
def test_bad_flags_are_refused(command, flags, message, capsys):
    assert main([*command, *flags]) == 2
    assert message in capsys.readouterr().err


def test_failures_do_not_overspend_the_budget():
    texts, labels = texts_with("zorp")

    def model(batch):
        if any(text not in texts and len(text) % 3 == 0 for text in batch):
            raise RuntimeError("refused")
        return fires_on("zorp")(batch)

    spy = Spy(model)
    audit(spy, texts, labels, budget=400)
    assert len(spy.seen) <= len(texts) + 400
