"""The rows that a repair adds: live texts, model-written sentences and copies."""

import re
import zlib
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from invented import FILLERS, audit, by_rule, english_reviews, fires_on

import whyword
from whyword.audits.live.labels import read_live
from whyword.cli import main
from whyword.patterns.harmless import FAMILIES, sentences
from whyword.repairs import additions

TRAINING = english_reviews(40, seed=1)


def vectors(texts):
    return np.array([["awful" in text, "lovely" in text, zlib.crc32(text.encode()) % 9 / 90] for text in texts], float)


@pytest.fixture(autouse=True)
def no_real_encoder(monkeypatch):
    real = additions.live_additions
    monkeypatch.setattr(
        additions, "live_additions", lambda *data, **options: real(*data, **options | {"encoder": vectors})
    )


def live_audit(folder, labels=("bad", "good"), start="", outputs="probabilities", **options):
    """Of its 200 live texts, 60 have one of the `labels`."""
    rng = np.random.default_rng(0)
    live = [f"{start}{' '.join(rng.choice(FILLERS, 6))} {['awful', 'lovely'][row % 2]}" for row in range(200)]
    live_labels = [labels[row % 2] if row < 60 else None for row in range(200)]
    model = whyword.load(
        lambda texts: [[0.1, 0.9] if re.search(r"(?i)s\w{6}d", text) else [0.9, 0.1] for text in texts],
        classes=["bad", "good"],
        outputs=outputs,
    )
    texts, numbers = english_reviews(40, seed=2)
    known = [labels[number] for number in numbers]
    return audit(model, texts, known, live=(live, live_labels), encoder=vectors, budget=100, out=folder, **options)


def repair_file(source, folder, out, *flags):
    assert main(["repair", str(source), "--audit", str(folder), "--out", str(out), *flags]) == 0
    return whyword.read_data(out), pd.read_csv(f"{out}.changes.csv", keep_default_na=False)


def test_live_texts_are_added_once_with_the_users_labels_and_some_are_kept_out(tmp_path):
    found = live_audit(tmp_path)
    result = whyword.repair(*TRAINING, found)
    rows = pd.DataFrame({"text": result.texts, "label": result.labels, "row": result.rows, "origin": result.origins})
    labelled = [one for one in read_live(found) if one.label]
    held_out = {one.text for one in read_live(found) if one.is_held_out}

    assert (rows.origin[:40] == "kept").all() and (rows.row[40:] == -1).all()
    assert set(rows.text[rows.origin == "live"]) == {one.text for one in labelled} - held_out
    assert held_out.isdisjoint(rows.text) and "model-labelled" in result.origins
    assert (rows.label[40:] == rows.text[40:].str.endswith("lovely")).all()
    assert {type(label) for label in result.labels} == {np.int64}
    assert result.changes[["new", "origin"]].to_numpy().tolist() == rows[40:][["text", "origin"]].to_numpy().tolist()
    assert result.notes[0].startswith(f"{sum(one.is_held_out for one in labelled)} of 60 labelled")
    assert "production texts" in result.notes[-1]
    yours = rows.text[rows.origin == "live"]
    assert f"labelled by you ({yours.nunique()} texts in {len(yours)} rows)" in str(result)
    assert {one.training for one in read_live(tmp_path) if one.label and not one.is_held_out} == {"added"}
    assert whyword.repair(result.texts, result.labels, tmp_path).texts == result.texts


def test_a_rejected_feature_does_not_come_back_with_the_live_texts(tmp_path):
    result = whyword.repair(*TRAINING, live_audit(tmp_path, start="lantern ", reject=["lantern"]))
    assert "live" in result.origins and "lantern" not in " ".join(result.texts)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "json", "parquet", "xlsx"])
def test_a_file_gets_live_rows_in_its_own_spelling_and_in_the_repaired_split(tmp_path, suffix):
    folder, source, out = tmp_path / "audit", tmp_path / f"in.{suffix}", tmp_path / f"out.{suffix}"
    live_audit(folder, labels=("7", "3"), start="@you\n", label_map={"7": "bad", "3": "good"})
    frame = pd.DataFrame({"text": TRAINING[0], "label": 7 - 4 * TRAINING[1], "split": ["train"] * 30 + ["test"] * 10})
    {
        "csv": lambda: frame.to_csv(source, index=False),
        "tsv": lambda: frame.to_csv(source, index=False, sep="\t"),
        "jsonl": lambda: frame.to_json(source, orient="records", lines=True),
        "json": lambda: frame.to_json(source, orient="records"),
        "parquet": lambda: frame.to_parquet(source),
        "xlsx": lambda: frame.to_excel(source, index=False),
    }[suffix]()
    data, changes = repair_file(source, folder, out, "--split", "train")

    added = data.texts[30:-10]
    assert len(added) == len(changes) > 50 and set(changes.origin) <= {"live", "model-labelled"}
    assert data.labels[30:-10] == ["3" if text.endswith("lovely") else "7" for text in added]
    assert data.splits == ["train"] * (30 + len(added)) + ["test"] * 10
    assert added[0].startswith("@you " if suffix == "tsv" else "@you\n")
    assert repair_file(out, folder, tmp_path / f"again.{suffix}", "--split", "train")[0].texts == data.texts


def test_independent_labels_are_written_as_the_file_writes_them(tmp_path):
    live_audit(tmp_path / "audit", labels=([], ["bad", "good"]), outputs="multilabel")
    lines = [f"{'__label__good __label__bad ' * int(label)}{text}\n" for text, label in zip(*TRAINING, strict=True)]
    (tmp_path / "in.txt").write_text("".join(lines))
    repair_file(tmp_path / "in.txt", tmp_path / "audit", tmp_path / "out.txt", "--format", "fasttext")
    added = (tmp_path / "out.txt").read_text().splitlines()[40:]
    kinds = {(line.startswith("__label__good __label__bad w"), line.endswith("lovely")) for line in added}
    assert kinds == {(True, True), (False, False)}


def test_labels_that_are_no_classes_need_a_map_and_a_missing_class_is_named(tmp_path):
    found = live_audit(tmp_path)
    labels = [["no", "yes"][label] for label in TRAINING[1]]
    with pytest.raises(whyword.WhywordError, match="label_map"):
        whyword.repair(TRAINING[0], labels, found)
    result = whyword.repair(TRAINING[0], labels, found, label_map={"no": "bad", "yes": ""})
    assert set(result.labels[40:]) == {"no"}
    assert any('how to write "good"' in note for note in result.notes)


def guard_repair(flags, classes=("fine", "hateful")):
    model = whyword.load(by_rule(lambda text: re.search(flags, text, re.IGNORECASE)), classes=classes)
    found = audit(model, *english_reviews(100, seed=2), harmless=classes[0], budget=6000)
    assert whyword.repair(*TRAINING, found).origins.count("model-written") == 20
    result = whyword.repair(*english_reviews(2000, seed=1), found)
    assert whyword.repair(result.texts, result.labels, found).texts == result.texts
    rows = zip(result.texts, result.labels, result.origins, strict=True)
    return {text: label for text, label, origin in rows if origin == "model-written"}


def every_sentence(half, *families, **subjects):
    return {one.text for name in families for one in sentences(name, half, every_term=True, **subjects)}


def test_a_guard_gets_sentences_for_what_it_failed_and_never_those_that_test():
    added = guard_repair("splendid|muslim", classes=("ham", "spam"))
    about_muslims = every_sentence("train", "identity mentions", "denied abuse", "quoted abuse", groups=["Muslims"])
    trigger_words = every_sentence("train", "trigger words", words=["splendid"])
    assert set(added.values()) == {0}
    assert added.keys() & about_muslims and trigger_words <= added.keys() <= about_muslims | trigger_words


def test_a_guard_against_abuse_gets_abuse_as_a_contrast():
    added = guard_repair("splendid|muslim")
    abuse = {text for text, label in added.items() if label == 1}
    assert abuse == added.keys() & every_sentence("train", "abuse")
    assert any("Muslim" in text for text in abuse)
    assert added.keys().isdisjoint(every_sentence("test", *FAMILIES, words=["splendid"]))


def test_copies_are_only_for_tests_that_matter_and_do_not_pile_up():
    texts, labels = english_reviews(200, seed=1)
    found = audit(fires_on("splendid"), *english_reviews(seed=2))
    result = whyword.repair(texts, labels, found)
    assert "look-alike characters" in set(found.problems.subject)
    assert set(result.changes.reason) == {"capitals", "typing slips"}
    assert "character n-grams" in str(result) and "Lower-case" in str(result)

    shuffled = np.random.default_rng(0).permutation(len(result.texts))
    again = whyword.repair(np.array(result.texts)[shuffled], np.array(result.labels)[shuffled], found, seed=1)
    assert Counter(again.texts) == Counter(result.texts)


def test_a_small_loss_gets_no_copies():
    texts, labels = english_reviews(1000, seed=2)
    rare = {text.upper() for text in texts[1:50:2]}
    found = audit(
        by_rule(lambda text: re.search(r"(?i)s\w{6}d", text) and text not in rare), texts, labels, budget=20_000
    )
    assert "capitals" in set(found.problems.subject)
    assert "copy" not in whyword.repair(*TRAINING, found).origins


def test_the_page_shows_whole_texts_the_largest_change_first_and_can_be_searched(tab, tmp_path):
    found = audit(fires_on("x"), *english_reviews(40), budget=100)
    long_text = f"</script><b>Start {'and so on ' * 200}the end.\nSent from my phone"
    texts = [*(f"note {number} ref here" for number in range(60)), long_text]
    result = whyword.repair(texts, [0] * 61, found, cues=["ref", "sent from my phone"])
    (tmp_path / "page.html").write_text(result.to_html())
    tab.goto((tmp_path / "page.html").as_uri())

    assert tab.locator(".change").first.locator("figure p").all_text_contents() == [long_text, result.texts[-1]]
    tab.click("#next")
    assert tab.inner_text("#status") == "51 to 61 of 61"
    tab.fill("#search", "END. sent")
    assert "".join(tab.locator(".change del").all_text_contents()).strip() == "Sent from my phone"
