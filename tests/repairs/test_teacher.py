"""The live texts that a repair adds, and the teacher that labels most of them."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.feature_extraction.text import HashingVectorizer

from whyword.audits.live.records import NONE_OF_THESE, SKIP, LiveText
from whyword.repairs.live import live_additions

CLASSES = ["ham", "spam"]
OLD_WORDS = {"ham": "lunch home later mum tonight", "spam": "prize claim winner cash urgent"}
NEW_WORDS = {"ham": "song voice lovely dance melody", "spam": "subscribe channel follow visit click"}
CHINESE_WORDS = {"ham": "歌曲 声音 好听 舞蹈 旋律", "spam": "订阅 频道 关注 访问 点击"}


def encoder(texts):
    return HashingVectorizer(analyzer="char", ngram_range=(2, 2), n_features=128).transform(texts).toarray()


def written(words, count, space=" "):
    """Distinct texts with their classes, which take turns."""
    rng = np.random.default_rng(0)
    names = [list(words)[number % len(words)] for number in range(count)]
    return {space.join([*rng.choice(words[name].split(), 4), str(number)]): name for number, name in enumerate(names)}


def live_texts(truth, labelled=60):
    """The model calls them all ham."""
    rows = enumerate(truth.items())
    return [LiveText(row, text, name if row < labelled else None, "ham") for row, (text, name) in rows]


def additions(live, training=None, classes=CLASSES, **options):
    training = training or written(OLD_WORDS, 400)
    texts, labels = list(training), list(training.values())
    rows, notes = live_additions(texts, labels, live, classes, encoder=encoder, seed=0, **options)
    return SimpleNamespace(rows=rows, notes=notes)


def taught(result):
    return {row.text: row.label for row in result.rows if row.origin == "model-labelled"}


@pytest.mark.parametrize(("words", "space"), [(NEW_WORDS, " "), (CHINESE_WORDS, "")])
def test_a_few_labels_spread_to_texts_that_share_no_word_with_the_training_rows(words, space):
    truth = written(words, 250, space)
    result = additions(live_texts(truth))
    assert len(taught(result)) > 100
    assert taught(result).items() <= truth.items()
    assert "is 100% by leave-one-out cross-validation, and the model's is 50%" in result.notes[0]
    assert result == additions(live_texts(truth))


def test_pairs_are_taught_too():
    training, truth = ({("Hi", text): name for text, name in written(w, 200).items()} for w in (OLD_WORDS, NEW_WORDS))
    guesses = taught(additions(live_texts(truth), training))
    assert len(guesses) > 80
    assert guesses.items() <= truth.items()


def test_a_class_without_a_live_label_is_still_taught():
    words = {**OLD_WORDS, "work": "meeting budget report deadline office"}
    truth = {f"{text} thanks": name for text, name in written(words, 300).items()}
    live = [replace(one, label=None) if one.label == "work" else one for one in live_texts(truth)]
    guesses = taught(additions(live, written(words, 400), list(words)))
    assert Counter(guesses.values())["work"] > 50
    assert guesses.items() <= truth.items()


def test_held_out_texts_audited_ones_and_their_copies_are_neither_added_nor_read():
    truth = {f"{text} and so on, and so forth": name for text, name in written(NEW_WORDS, 200).items()}
    live = live_texts(truth)
    audited = [one.text for one in live[50:70]]
    reserved = [*audited, *(one.text for one in live if one.is_held_out)]
    copies = [LiveText(200 + row, f"{text} ok", "spam", "ham") for row, text in enumerate(reserved)]
    result = additions(live, test_texts=audited)
    assert taught(result)
    assert not {row.text for row in result.rows} & set(reserved)
    misled = [replace(one, label="spam") if one.is_held_out else one for one in live]
    assert additions(misled, test_texts=audited) == result
    assert not {row.text for row in additions(live + copies, test_texts=audited).rows} & {one.text for one in copies}


def test_a_persons_answer_stands_against_the_teacher():
    live = [one for one in live_texts(written(NEW_WORDS, 250)) if not one.is_held_out]
    odd = replace(live[0], label="spam" if live[0].label == "ham" else "ham")
    skipped = replace(live[1], label=None, no_class=SKIP)
    result = additions([odd, skipped, LiveText(999, odd.text.upper()), *live[2:]])
    assert {(row.label, row.origin) for row in result.rows if row.text.lower() == odd.text} == {(odd.label, "live")}
    assert skipped.text not in {row.text for row in result.rows}


def test_texts_like_those_of_no_class_are_left_out():
    truth = written({**NEW_WORDS, NONE_OF_THESE: "rain cloudy forecast windy storm"}, 300)
    live = [replace(o, label=None, no_class=o.label) if o.label == NONE_OF_THESE else o for o in live_texts(truth)]
    result = additions(live)
    assert taught(result)
    assert {truth[row.text] for row in result.rows} == set(CLASSES)


def test_the_teachers_accuracy_is_not_that_on_labels_it_has_seen():
    rng = np.random.default_rng(0)
    random = {text: str(rng.choice(CLASSES)) for text in written(NEW_WORDS, 250)}
    note = additions(live_texts(random, 200)).notes[0]
    assert int(note.split("accuracy is ")[1].split("%")[0]) < 62


@pytest.mark.parametrize(
    ("labelled", "change", "reason"),
    [
        (15, lambda one: one, "needs 20 labels"),
        (60, lambda one: replace(one, training="learned"), "It has 0"),
        (60, lambda one: replace(one, predicted=one.label), "no better than the model"),
        (60, lambda one: replace(one, label="ham, spam") if one.row % 3 else one, "independent labels"),
        (250, lambda one: one, "no other is left"),
    ],
)
def test_without_a_fit_teacher_only_peoples_labels_are_added(labelled, change, reason):
    live = [change(one) if one.label else one for one in live_texts(written(NEW_WORDS, 250), labelled)]
    result = additions(live)
    assert {row[:3] for row in result.rows} == {
        (one.text, one.label, "live") for one in live if one.label and not one.is_held_out
    }
    assert reason in result.notes[0]


@pytest.mark.parametrize(("size", "fewest", "most"), [(200, 130, 170), (800, 480, 600), (10**6, 5000, 8000)])
def test_the_added_rows_grow_with_the_training_set_and_weigh_the_classes_alike(size, fewest, most):
    truth = written(NEW_WORDS, 600)
    mostly_ham = {text: name for row, (text, name) in enumerate(truth.items()) if name == "ham" or row % 6 == 1}
    rows = additions(live_texts(mostly_ham), training_size=size).rows
    assert fewest <= len(rows) <= most
    assert max(Counter(rows).values()) <= 40
    # A quarter of the live texts are spam.
    assert Counter(row.label for row in rows)["spam"] > len(rows) * (0.35 if size < 1000 else 0.2)


def test_classes_of_one_text_do_not_drown_a_common_one():
    truth = {f"rare request {number}": f"intent {number}" for number in range(30)} | written({"other": "a b c d"}, 20)
    live = [one for one in live_texts(truth) if not one.is_held_out]
    counts = Counter(row.label for row in additions(live, written(OLD_WORDS, 1200), sorted(set(truth.values()))).rows)
    assert counts.pop("other") == pytest.approx(10 * max(counts.values()), rel=0.1)
