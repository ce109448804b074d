import numpy as np
import pytest
import tiny
from toys import additive, words_of

import whyword
from whyword.words.api import shortcut_notes


def test_scores_counts_and_flips_on_an_additive_model():
    table = whyword.word_scores(additive, ["Great plot", "great dull GREAT", "awful plot", "", "good great"]).set_index(
        "word"
    )
    assert table.loc["great"].tolist()[:5] == ["1", pytest.approx(0.68), pytest.approx(0.2), 3, 2 / 4]
    assert table.loc["awful"].tolist()[:5] == ["0", pytest.approx(0.77), pytest.approx(0.25), 1, 0]
    assert not table.shortcut.any()


def test_a_word_that_matters_only_in_context_is_listed():
    def in_context(texts):
        return [0.9 if "source" in words_of(text) and len(words_of(text)) > 1 else 0.1 for text in texts]

    rng = np.random.default_rng(0)
    common = " ".join(f"common{number}" for number in range(50))
    texts = [f"{common} rare{number} {'source' * (rng.random() < 0.3)}" for number in range(100)]
    first = whyword.word_scores(in_context, texts).iloc[0]
    assert (first.word, first["class"], first.lift, first.shortcut) == ("source", "1", 0, True)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_transformer_lists_its_whole_words(family):
    table = whyword.word_scores(whyword.load(tiny.shared(family), precision="float32")).set_index("word")
    assert table.score["good"] == pytest.approx(
        tiny.plain(*tiny.shared(family), "good")[int(table["class"]["good"][-1])], abs=1e-5
    )
    assert all(word.isalpha() for word in table.index)


def test_what_a_function_cannot_give_is_refused():
    with pytest.raises(whyword.WhywordError, match="Pass texts"):
        whyword.word_scores(additive)
    with pytest.raises(whyword.WhywordError, match="fixed length"):
        whyword.position_scores(additive)


def test_twin_cues_that_flip_nothing_get_no_all_clear():
    texts = [f"zorp blix n{number}" for number in range(10)] + ["plain"]
    table = whyword.word_scores(
        lambda texts: [0.9 if {"zorp", "blix"} & {*text.split()} else 0.1 for text in texts], texts
    )
    said = " ".join(shortcut_notes(table, len(texts)))
    assert all(part in said for part in ("from 11 texts", "No prediction changed", "may lean on", "whyword audit"))


def test_a_word_removed_to_no_effect_does_not_outrank_a_strong_one():
    def model(texts):
        return [0.6 + 0.3 * ("bank" in text) + 0.2 * ("oil" in text) * ("bank" not in text) for text in texts]

    table = whyword.word_scores(model, ["# bank", "# bank", "# oil", "#"], candidates=1).set_index("word")
    assert table.index.tolist() == ["bank", "oil", "#"]
    assert (table.flips["#"], np.isnan(table.flips["oil"])) == (0, True)
