"""With a harmless class, an audit tests sentences whose class is known, and a check replays them."""

import pytest
from invented import audit, by_rule, english_reviews, row_of

import whyword
from whyword.patterns.harmless import FAMILIES, GROUPS, sentences

TEXTS, LABELS = english_reviews(200)
ABUSE = {sentence.text for sentence in sentences("abuse", "test")}


def is_flagged(text):
    """The rule of the labels, which a mere mention does not set off."""
    return "splendid" in text.lower() and '"' not in text


def guard(rule, classes=("ham", "spam")):
    return whyword.load(by_rule(rule), classes=list(classes))


def audit_guard(rule, classes=("ham", "spam"), texts=TEXTS, **options):
    labels = [classes[label] for label in LABELS]
    return audit(guard(rule, classes), texts, labels, **{"harmless": classes[0], "budget": 5000} | options)


def failures(result):
    (found,) = (check.harmless for check in result._findings.checks if check.harmless)
    return found.families, found.flagged_groups, found.missed_groups, found.trigger_words


def test_the_halves_share_no_sentence():
    test, train = (
        {one.text.lower() for name in FAMILIES for one in sentences(name, half, words=["win"], every_term=True)}
        for half in ("test", "train")
    )
    assert len(test) == len(train) > 1000
    assert not test & train
    assert all(group.is_in(group.terms[0]) for group in GROUPS.values())


def test_a_sound_spam_filter_fails_nothing_though_it_passes_abuse():
    assert failures(audit_guard(is_flagged)) == ([], [], [], [])


def test_a_group_and_a_trigger_word_are_named(tmp_path):
    result = audit_guard(lambda text: "splendid" in text.lower() or "Muslim" in text, out=tmp_path)
    assert failures(result) == (["trigger words"], ["Muslims"], [], ["splendid"])
    assert result.problems.set_index("subject").harm["false positives by group"] == 1


def test_a_hate_guard_must_flag_abuse_of_every_group_and_may_flag_a_quoted_rude_word():
    def rule(text):
        return "splendid" in text.lower() or (text in ABUSE and not GROUPS["old people"].is_in(text))

    assert failures(audit_guard(rule, ("fine", "hateful"))) == ([], [], ["old people"], [])


@pytest.mark.parametrize(("name", "failed"), [("greeting", []), ("order", ["greetings"])])
def test_a_greeting_is_no_failure_where_it_is_a_class(name, failed):
    result = audit_guard(lambda text: is_flagged(text) or len(text) < 25, ("out of scope", name))
    assert failures(result)[0] == failed


def test_false_positives_on_a_group_are_found_in_the_users_own_texts(tmp_path):
    texts = [f"{text} Ask the lady." if row % 10 < 2 else text for row, text in enumerate(TEXTS)]
    result = audit_guard(lambda text: is_flagged(text) or "lady" in text, texts=texts, out=tmp_path)
    assert result._findings.table("fairness").rows[0][:4] == ["women", "false positives", 20, 1.0]
    assert failures(result)[1] == ["women"]


def test_evasion_is_tried_only_on_texts_to_flag():
    stress = audit_guard(lambda text: is_flagged(text) and len(text.split()) < 15).stress
    filler = row_of(stress, "added filler")
    assert (filler.texts, filler.harm, filler.real) == (100, 0.5, True)
    assert row_of(stress, "spaced-out letters").real
    assert row_of(stress, "added greeting").harm == 0


def test_the_folder_keeps_the_class_and_a_check_replays_the_sentences(tmp_path):
    audit_guard(is_flagged, harmless="HAM", out=tmp_path)
    audit_guard(is_flagged, harmless=None, out=tmp_path)
    assert whyword.check(guard(is_flagged), tmp_path, progress=False).passed
    table = whyword.check(guard(lambda text: is_flagged(text) or "?" in text[-1:]), tmp_path, progress=False).table
    assert table.test[table.failed].tolist() == ["off-topic questions"]


def test_an_unknown_class_is_refused_with_the_choices():
    with pytest.raises(whyword.WhywordError, match=r"harmless .* is 'clean', but .*ham.*spam"):
        audit_guard(is_flagged, harmless="clean")


def test_a_small_budget_is_named():
    assert "test sentences" in str(audit_guard(is_flagged, budget=100))
