import json
import re
import zlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax
from toys import Spy, words_of

import whyword
from whyword.cli import main
from whyword.patterns.index import PatternIndex

FILLERS = [f"w{first}{second}" for first in "abcdef" for second in "abcdefgh"]


def corpus(*cues, count=300, share=0.4, seed=0):
    """Texts of filler words. The first `share` have the label 1, and every cue at a place of its own."""
    rng = np.random.default_rng(seed)
    labels = (np.arange(count) < share * count).astype(int)
    texts = []
    for label in labels:
        words = list(rng.choice(FILLERS, 12))
        for cue in cues if label else ():
            words.insert(rng.integers(len(words) + 1), cue.format("".join(rng.choice(list("qrstu"), 6))))
        texts.append(" ".join(words))
    return texts, labels


def noise(text):
    return sum(zlib.crc32(word.encode()) % 7 - 3 for word in words_of(text) if word in FILLERS) / 50


def fires_on(pattern):
    return lambda texts: expit([(4 if re.search(pattern, str(text)) else -4) + noise(text) for text in texts])


def audit(*given, **options):
    return whyword.audit(*given, **{"progress": False, "second_opinion": None} | options)


def row_of(table, pattern):
    (row,) = table[table.pattern == pattern].itertuples()
    return row


@pytest.mark.parametrize(
    ("cue", "fires", "name"),
    [
        ("Zorp", "Zorp", "zorp"),
        ("waa wab wac", "waa wab wac", "waa wab wac"),
        ("{0}.com/{0}", r"\.com/", "[URL]"),
        ("汤太咸", "汤太咸", "汤太咸"),
    ],
)
@pytest.mark.parametrize("labelled", [True, False])
def test_a_shortcut_is_the_first_finding_and_the_only_one_of_its_variants(cue, fires, name, labelled):
    texts, labels = corpus(cue)
    found = audit(fires_on(fires), texts, labels if labelled else None)
    first = found.reliance.iloc[0]
    assert first.pattern.startswith(name)
    assert (first["class"], first.texts, first.used) == ("1", 120, True)
    assert [first.association, first.removed, first.inserted] == pytest.approx([1, 0.964, 0.964], abs=0.01)
    assert name in found.findings[0]
    assert (found.reliance.removed > 0.5).sum() == 1


def test_insertion_finds_twins_and_a_leak_is_told_from_them():
    found = audit(fires_on("zorp|blix"), *corpus("zorp", "blix", "quux"))
    for twin in ("zorp", "blix"):
        row = row_of(found.reliance, twin)
        assert (row.used, row.removed, row.inserted) == (True, 0, pytest.approx(0.964, abs=0.01))
    leak = row_of(found.reliance, "quux")
    assert (leak.used, leak.association) == (False, pytest.approx(1))
    assert any('leaks its labels through "quux"' in finding and "ignores" in finding for finding in found.findings)


def test_use_is_judged_where_probabilities_saturate():
    def sure(texts):
        return [(30 if "zorp" in text else -30) + 3 * ("blix" in text) for text in texts]

    found = audit(whyword.load(sure, outputs="logits"), *corpus("zorp", "blix"))
    assert row_of(found.reliance, "blix").used
    assert any("odds of class 1 by 20" in finding for finding in found.findings)


def test_a_cue_that_the_labels_do_not_share_is_found_through_the_predictions():
    texts, _ = corpus("zorp", share=0.1)
    first = audit(fires_on("zorp"), texts, np.arange(300) % 2).reliance.iloc[0]
    assert (first.pattern, first.association) == ("zorp", pytest.approx(0, abs=0.01))


def test_nothing_found_is_no_all_clear():
    texts, labels = corpus()
    with pytest.warns(whyword.WhywordWarning, match="every text in the same class"):
        found = audit(lambda texts: [0.3] * len(texts), texts, labels)
    assert not found.reliance.used.any()
    assert "may lean on what was not tested" in found.findings[0]
    assert "cannot know which cues are legitimate" in str(found)


@pytest.mark.parametrize("outputs", ["logits", "multilabel_logits", "regression"])
def test_every_kind_of_output(outputs):
    def model(texts):
        own = np.array([[6.0 * (cue in text) - 3 + noise(text) for cue in ("zorp", "blix", "waa")] for text in texts])
        return own[:, 0] if outputs == "regression" else own

    texts = corpus("zorp", count=150)[0] + corpus("blix", count=150, seed=1)[0]
    loaded = whyword.load(model, outputs=outputs)
    raw = model(texts)
    labels = {"regression": raw, "logits": raw.argmax(axis=-1), "multilabel_logits": (raw > 0).astype(int)}[outputs]
    found = audit(loaded, texts, labels)
    row = row_of(found.reliance, "zorp")
    assert (row[2], row.used) == ("high" if outputs == "regression" else "0", True)
    expected = {"regression": 6, "multilabel_logits": expit(3) - expit(-3)}.get(outputs)
    assert row.inserted == pytest.approx(expected, abs=0.02) if expected else row.inserted > 0.4
    assert "wrong on 0 of 300" in found.to_html()


def test_a_pair_s_second_text_has_patterns_of_its_own():
    seconds, labels = corpus("not")
    pairs = [(f"not {first}", second) for first, second in zip(corpus(seed=1)[0], seconds, strict=True)]
    found = audit(lambda pairs: fires_on("not")([second for _, second in pairs]), pairs, labels)
    assert found.reliance.pattern[0] == "not (second text)"


def test_removal_never_pulls_an_unseen_tail_into_view(tmp_path):
    texts, labels = corpus("zorp", count=200)
    texts = [f"zorp {text}" if label else text for text, label in zip(texts, labels, strict=True)]
    model = whyword.load(whyword.train("cnn", texts, labels, out=tmp_path / "m", length=4, progress=False))
    found = audit(model, texts, labels, budget=300)._inquiry
    example = found.reliance[0].removed.strongest
    assert (found.reliance[0].name, len(example.text.split())) == ("zorp", 4)


def test_a_real_slice_its_words_and_its_doubtful_labels(tmp_path):
    texts = [text if "zorp" in text else f"{text} wab" for text in corpus("zorp", share=0.2)[0]]
    found = audit(fires_on("zorp|waa"), texts, [int("waa" in text) for text in texts], out=tmp_path)
    wrong = [row for row, text in enumerate(texts) if "zorp" in text and "waa" not in text]
    assert found.slices.iloc[0].tolist() == ["zorp", 60, len(wrong) / 60, True]
    assert "zorp" not in " ".join(found.slices.pattern[1:])
    words = pd.read_csv(tmp_path / "mistake_words.csv").iloc[0]
    assert (words.label, words.predicted, words.word, words.mended) == (0, 1, "zorp", words.texts)
    assert sorted(pd.read_csv(tmp_path / "mistakes.csv").row) == wrong
    assert {"label": "0", "predicted": "1", "texts": len(wrong)} in json.loads(
        (tmp_path / "confusion.json").read_text()
    )


def test_a_length_can_be_a_slice():
    texts = [text if row % 4 else f"{text} {text}" for row, text in enumerate(corpus()[0])]
    labels = [int("waa" in text) ^ (len(text) > 60 and row % 8 == 0) for row, text in enumerate(texts)]
    assert audit(fires_on("waa"), texts, labels, budget=100).slices.iloc[0].tolist()[:2] == ["[more than 12 words]", 75]


def test_chance_errors_give_no_real_slice_even_where_texts_repeat():
    real = 0
    for seed in range(20):
        texts, labels = corpus("zorp", count=100, seed=seed)
        labels ^= np.random.default_rng(seed).random(100) < 0.15
        real += audit(fires_on("zorp"), texts * 5, [*labels] * 5, budget=100).slices.real.any()
    assert real <= 1


def test_two_models_with_their_classes_in_other_orders(tmp_path):
    texts, labels = corpus("zorp", "blix")
    texts[-10:] = [f"{text} zorp" for text in texts[-10:]]
    new = whyword.load(fires_on("blix"), classes=["ham", "spam"])
    old = whyword.load(lambda texts: 1 - fires_on("zorp")(texts), classes=["spam", "ham"])
    found = audit(new, texts, labels, against=old, out=tmp_path)
    assert set(found.changes.pattern[:2]) == {"zorp", "blix"}
    assert row_of(found.changes, "zorp")[2:] == pytest.approx((0.964, 0), abs=0.01)
    assert "disagree on 10 of 300" in found.findings[1]
    assert "mends 10 of the other's mistakes and adds 0" in found.findings[1]
    assert set(pd.read_csv(tmp_path / "disagreements.csv").mistake) == {"mended"}
    audit(new, texts, labels, out=tmp_path)
    assert not (tmp_path / "changes.csv").exists()


@pytest.mark.parametrize("budget", [100, 700])
def test_queries_keep_to_the_budget_and_repeat_with_the_seed(budget):
    spies = [Spy(fires_on("zorp|waa")) for _ in range(2)]
    first, second = (audit(spy, *corpus("zorp"), budget=budget) for spy in spies)
    assert 0.5 * budget < len(spies[0].seen) - 301 <= budget
    assert spies[0].seen == spies[1].seen
    assert first.reliance.equals(second.reliance)
    assert "A larger budget" in first.to_html()


def test_the_user_s_patterns_are_tested_where_they_can_match_or_reported():
    texts, labels = corpus()
    texts = [f"RE: {text}" if label else text for text, label in zip(texts, labels, strict=True)]
    with pytest.warns(whyword.WhywordWarning, match="matches no text"):
        found = audit(fires_on("^RE:"), texts, labels, patterns=[re.compile("^re:", re.I), "zzz"])
    assert row_of(found.reliance, "^re:").inserted > 0.9
    assert row_of(found.reliance, "zzz").texts == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": [1] * 300}, "one class only"),
        ({"patterns": ["(open"]}, "not a regular expression"),
        ({"against": whyword.load(fires_on("a"), classes=["x", "y"])}, "other classes"),
        ({"against": whyword.load(len, classes=["a", "b"], outputs="multilabel")}, "kinds of output differ"),
        ({"budget": 5}, "budget must be"),
        ({"out": __file__}, "Cannot write"),
    ],
)
def test_bad_requests_are_refused_before_any_query(options, message):
    spy = Spy(fires_on("zorp"))
    with pytest.raises(whyword.WhywordError, match=message):
        audit(whyword.load(spy, classes=["a", "b"]), corpus("zorp")[0], **options)
    assert not spy.seen


@settings(max_examples=60)
@given(
    st.lists(st.text("ab .\n汤", max_size=12) | st.tuples(*[st.text("ab .", max_size=6)] * 2), min_size=1, max_size=15)
)
def test_the_index_holds_exactly_the_texts_in_which_a_pattern_is_found(texts):
    index = PatternIndex(texts)
    for column in range(len(index)):
        pattern = index.pattern(column)
        assert index.rows(column).tolist() == [row for row, text in enumerate(texts) if pattern.find(text)]


def three_classes(texts):
    return softmax([[1, 4 * ("=zorp" in text), 4 * ("<b>blix" in text)] for text in texts], axis=1)


def test_the_command_prints_the_page_s_findings_and_keeps_text_inert(tmp_path, capsys):
    texts = corpus("=zorp", count=100)[0] + corpus("<b>blix\x1b[2J", count=100, seed=1)[0]
    labels = three_classes(texts).argmax(axis=1)
    labels[:3] = 0
    pd.DataFrame({"text": texts, "label": labels}).to_csv(tmp_path / "data.csv", index=False)
    assert main(["audit", f"{__file__}:three_classes", str(tmp_path / "data.csv"), "--out", str(tmp_path / "a")]) == 0
    printed, page = capsys.readouterr().out, (tmp_path / "a" / "audit.html").read_text()
    findings = json.loads((tmp_path / "a" / "findings.json").read_text())["findings"]
    assert 2 <= len(findings) <= 5
    assert all(finding in printed for finding in findings)
    assert "<b>blix" not in page
    assert "\x1b" not in printed + page
    assert not pd.read_csv(tmp_path / "a" / "reliance.csv").pattern.str.startswith("=").any()


def test_labels_in_another_order_are_doubted():
    texts, labels = corpus("zorp", count=60)
    model = whyword.load(fires_on("zorp"), classes=["ham", "spam"])
    doubt = "agrees with 0% of them, but would with 100% if those read as ham meant spam, spam meant ham"
    for own, doubted in ((1 - labels, True), (labels, False)):
        run = whyword.evaluate(model, texts, own, methods=["random"], reference=False, repeats=0)
        for notes in (audit(model, texts, own).notes, run.notes):
            assert (doubt in " ".join(notes)) == doubted
    assert "wrong on 60 of 60 labelled texts" in str(audit(model, texts, 1 - labels))


def test_a_surer_model_is_not_said_to_have_dropped_a_cue():
    texts, labels = corpus("zorp")

    def model(base, weight):
        return lambda texts: expit([base + weight * ("zorp" in text) + noise(text) for text in texts])

    found = audit(model(8, 7), texts, labels, against=model(0, 1))
    assert not [finding for finding in found.findings if "changed most" in finding]
    assert any('"zorp" changed most' in own for own in audit(model(0, 0), texts, labels, against=model(0, 1)).findings)


def test_a_piece_of_a_used_pattern_is_no_ignored_leak():
    texts, labels = corpus("http://{}.org", share=0.1)
    texts[-30:] = [f"{text} www.shop{number}.org" for number, text in enumerate(texts[-30:])]
    labels[-15:] = 1
    found = audit(fires_on("http|www"), texts, labels)
    assert not [finding for finding in found.findings if "leaks" in finding]
