"""When the search ends and why, what it offers, and what it leaves alone."""

import json

import pytest
from scipy.special import expit
from toys import Spy, additive, words_of

import whyword
from whyword.cli import main
from whyword.counterfactuals import climbing
from whyword.counterfactuals.fluency import knows_language

pytestmark = pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")

FILLER = [f"w{number}" for number in range(40)]


def by_rule(rule, yes=0.95):
    return whyword.load(lambda texts: [yes if rule(text) else 1 - yes for text in texts], classes=["no", "yes"])


def deleting(model, text, **options):
    return whyword.counterfactual(model, text, masked_model=None, **options)


@pytest.mark.parametrize(
    ("feature", "text", "edited"),
    [
        ("awful", "awful lamp, just awful", "lamp, just"),
        ("😡", "the lamp came 😡 today", "the lamp came today"),
        ("!", "it came today!", "it came today"),
        ("-", "a well-made lamp", "a well made lamp"),
    ],
)
def test_repeated_words_and_signs_are_deleted(feature, text, edited):
    result = deleting(by_rule(lambda text: feature in text), text)
    assert (result.found, result.edited) == (True, edited)


@pytest.mark.parametrize("replacing", [False, True])
def test_labels_alone_lead_to_the_words_that_stand_in_for_each_other(masked, replacing):
    text = " ".join([*FILLER[:9], "zorb", *FILLER[9:30], "quib", *FILLER[30:]])
    model = by_rule(lambda text: "zorb" in text or "quib" in text, yes=1)
    result = whyword.counterfactual(model, text, budget=150, masked_model=masked if replacing else None)
    assert result.edited == " ".join(FILLER)
    assert result.queries + result.word_queries <= 150
    assert result.labels_only and "%" not in str(result)
    assert any("only 0 and 1" in note for note in result.notes)


def test_a_climb_of_many_edits_is_not_ended_by_its_reserve():
    def model(texts):
        return [expit(0.1 * (text.count("w") - 5.5)) for text in texts]

    assert len(deleting(model, " ".join(FILLER)).edits) == 35


def test_a_label_is_switched_on_in_a_long_text():
    def labels(texts):
        return [[expit(2 - 6 * ("kidding" in text)), 0.1] for text in texts]

    text = " ".join("kidding" if place == 500 else f"w{place}" for place in range(1000))
    result = deleting(whyword.load(labels, classes=["rude", "spam"], outputs="multilabel"), text, target="rude")
    assert [edit.old for edit in result.edits] == [" kidding"]
    assert result.queries <= 155


@pytest.mark.parametrize("replacing", [False, True])
def test_the_reason_for_giving_up_is_true(masked, replacing):
    options = {"masked_model": masked if replacing else None, "budget": 400}
    long = whyword.counterfactual(by_rule(lambda text: True), " ".join(FILLER), **options)
    assert (long.reason, "larger budget" in str(long)) == ("budget", True)
    assert long.queries + long.word_queries >= 399

    spy = Spy(lambda texts: [0.9] * len(texts))
    short = whyword.counterfactual(spy, "loud good fan", **options)
    assert (short.reason, "larger budget" in str(short)) == ("exhausted", False)
    assert {"loud", "good", "fan", "loud good", "loud fan", "good fan"} <= set(spy.seen)


def test_a_flip_that_the_model_does_not_repeat_is_not_found():
    spy = Spy(lambda texts: [0.1 if text == "a film" and spy.seen.count(text) < 3 else 0.9 for text in texts])
    result = deleting(spy, "a great film")
    assert (result.found, result.reason) == (False, "unstable")


def test_alternatives_differ_flip_and_cost_nothing():
    model = by_rule(lambda text: {"not", "very", "good"} <= set(words_of(text)))
    result = deleting(model, "this is not very good")
    offered = [result, *result.alternatives]
    assert {offer.edited for offer in offered} == {"this is very good", "this is not good", "this is not very"}
    assert all(offer.found and offer.probability == pytest.approx(0.95) for offer in offered)
    # The text, its ranking, three deletions and the confirmation.
    assert result.queries == 1 + 6 + 3 + 1
    assert len(json.loads(json.dumps(result.to_dict()))["alternatives"]) == 2


@pytest.mark.parametrize("keep", ["GREAT", ["a great"], ("great", "film")])
def test_kept_words_stay_in_every_offer(masked, keep):
    model = by_rule(lambda text: {"great", "plot"} <= set(words_of(text)))
    result = whyword.counterfactual(model, "A Great film, a great plot", keep=keep, masked_model=masked)
    assert result.found
    assert {edit.old.strip() for offer in (result, *result.alternatives) for edit in offer.edits} == {"plot"}


@pytest.mark.parametrize("kept", [0, 1])
def test_one_text_of_a_pair_stays(kept):
    pair = ("the great plot", "a great cast")
    result = deleting(by_rule(lambda text: words_of(text).count("great") == 2), pair, keep=kept)
    assert result.found and result.edited[kept] == pair[kept]


def test_it_says_when_keep_is_in_the_way_or_names_no_word():
    result = deleting(additive, "a great film", keep=["great", "fil"])
    assert not result.found
    assert "'fil'" in result.notes[0] and "asked to keep" in result.notes[-1]


@pytest.mark.parametrize(
    ("keep", "cause"), [(0, "single text"), (2, "0 or 1"), (None, "0 or 1"), ([""], "words"), ("a film", "covers all")]
)
def test_a_wrong_keep_is_refused(keep, cause):
    with pytest.raises(whyword.WhywordError, match=cause):
        deleting(additive, "a film", keep=keep)


def test_the_flags_for_keep(capsys):
    command = [
        "counterfactual",
        "toys:additive",
        "--delete-only",
        "--json",
        "--pair",
        "a good film",
        "a fine dull cast",
    ]
    for flags, edited in (
        (["--keep-text", "0"], ["a good film", "a dull cast"]),
        (["--keep", "fine"], ["a film", "a fine dull cast"]),
    ):
        assert main([*command, *flags]) == 0
        assert json.loads(capsys.readouterr().out)["edited"] == edited


def test_a_language_is_known_by_the_share_of_its_words():
    english = ["the", "food", "was", "cold", "war", "und", *"这汤太咸了"]
    assert knows_language(english, "The food was cold, wasn't it, Zorb?")
    assert not knows_language(english, "Das Essen war kalt und teuer")
    assert not knows_language(english, "这汤太咸了")
    assert knows_language([chr(code) for code in range(0x4E00, 0x9000)], "这汤太咸了")


def test_a_foreign_text_gets_a_warning(masked):
    with pytest.warns(whyword.WhywordWarning, match="language"):
        whyword.counterfactual(additive, "great Essen aber leider kalt", masked_model=masked)
    assert not whyword.counterfactual(additive, "good screen, loud fan", masked_model=masked).notes


def test_a_long_text_gets_fewer_queries_from_a_transformer_and_still_flips(distilbert32, monkeypatch):
    text = "We saw it on a Tuesday. It was wonderful."
    monkeypatch.setattr(climbing, "_LONG_TEXT_WORDS", 5)
    light = whyword.counterfactual(distilbert32, text, progress=False)
    monkeypatch.setattr(climbing, "_LIGHT_EFFORT", climbing._Effort(*climbing._FULL_EFFORT))
    full = whyword.counterfactual(distilbert32, text, progress=False)
    assert (light.found, len(light.edits)) == (True, len(full.edits))
    assert light.queries < full.queries / 2
