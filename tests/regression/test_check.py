"""`check` fails a model that got worse, passes one that did not, and says what it could not see."""

import shutil
import zlib

import numpy as np
import pandas as pd
import pytest
from invented import audit, by_rule, english_reviews, fires_on, row_of, texts_with
from scipy.special import expit
from toys import Spy

import whyword


def check(*arguments, **options):
    return whyword.check(*arguments, progress=False, **options)


def failed_tests(report):
    return set(report.table.test[report.table.failed])


def verdicts(report):
    return dict(zip(report.table.test, report.table.verdict, strict=True))


def unlucky(text, share, seed=0):
    """True for about this share of the reviews, whatever is put in or taken out after their first words."""
    return np.random.default_rng([seed, zlib.crc32(text.lower().strip()[:25].encode())]).random() < share


def reader(wrong_on=lambda text: False):
    return by_rule(lambda text: ("splendid" in text.lower()) != wrong_on(text))


def reviews_with_a_cue():
    """Half of the splendid reviews end with "zorp"."""
    texts, labels = english_reviews(120)
    return [f"{text} zorp" if row % 4 == 1 else text for row, text in enumerate(texts)], labels


LEANS_ON_ZORP = reader(lambda text: "zorp" in text.lower() and "splendid" not in text.lower())


@pytest.fixture(scope="module")
def audited():
    texts, labels = english_reviews(400)
    texts = [f"{text} Not much more." if row % 5 == 0 else text for row, text in enumerate(texts)]
    return audit(reader(), texts, labels, accept=["splendid"], budget=2400)


def test_the_audited_model_passes_and_is_asked_nothing_that_the_audit_did_not_ask():
    texts, labels = texts_with("zorp", count=24)
    texts = [f"{text}\ud800 " * 7 for text in texts]
    first, second = Spy(fires_on("zorp")), Spy(fires_on("zorp"))
    report = check(second, audit(first, texts, labels, budget=900))
    assert report.passed and (report.table.before == report.table.after).all()
    assert list(report.table) == ["test", "cases", "before", "after", "low", "high", "failed", "verdict"]
    assert {'"zorp" moved', "capitals", "spacing"} <= set(report.table.test)
    assert set(texts) < set(second.seen) <= set(first.seen)


def test_a_loss_fails_only_beyond_both_the_tolerance_and_chance(audited):
    worse = reader(lambda text: unlucky(text, 0.1))
    report = check(worse, audited)
    row = report.table.iloc[0]
    assert not report and row.failed and row.low < row.after - row.before < row.high < 0
    assert "should be 1, but gets 0" in str(report) or "should be 0, but gets 1" in str(report)
    assert check(worse, audited, tolerance=0.3).passed
    four = {record.text for record in audited._texts[:4]}
    assert check(reader(four.__contains__), audited, tolerance=0).passed


@pytest.mark.parametrize(
    ("wrong_on", "test"),
    [
        (str.isupper, "capitals"),
        (lambda text: "Not much" in text, "texts with a negation"),
        (lambda text: "dreadful" in text and unlucky(text, 0.45), "texts labelled class 0"),
    ],
)
def test_a_loss_in_a_part_fails_though_the_whole_is_within_the_tolerance(audited, wrong_on, test):
    failed = failed_tests(check(reader(wrong_on), audited, tolerance=0.2))
    assert test in failed and "labelled texts" not in failed


def test_a_small_trade_between_classes_passes_and_a_large_one_fails():
    texts, labels = english_reviews(600)

    def tilted(against, share):
        return reader(lambda text: against in text.lower() and unlucky(text, share))

    for share, passes in ((0.07, True), (0.25, False)):
        result = audit(tilted("splendid", share), texts, labels, budget=100)
        assert check(tilted("dreadful", share), result).passed == passes


@pytest.mark.parametrize("reject", [[], ["zorp"]])
def test_a_cue_that_the_audited_model_ignores_fails_a_model_that_learns_it(reject):
    result = audit(reader(), *reviews_with_a_cue(), reject=reject, budget=800)
    assert '"zorp" moved' in failed_tests(check(LEANS_ON_ZORP, result))


def test_a_cue_is_moved_as_the_labels_point_though_the_audited_model_leans_the_other_way():
    def overcorrected(texts):
        return [value - 0.04 * ("zorp" in text) for value, text in zip(reader()(texts), texts, strict=True)]

    result = audit(overcorrected, *reviews_with_a_cue(), budget=1000)
    assert row_of(result.reliance, "zorp")[2] == "0"
    assert '"zorp" moved' in failed_tests(check(LEANS_ON_ZORP, result))


def test_a_rejected_cue_that_no_audited_text_holds_is_put_into_texts_of_every_class():
    result = audit(reader(), *english_reviews(120), reject=["zorp"], budget=800)
    toward_0 = reader(lambda text: "zorp" in text and "splendid" in text)
    assert failed_tests(check(LEANS_ON_ZORP, result)) == failed_tests(check(toward_0, result)) == {'"zorp" added'}


@pytest.mark.slow
def test_a_mended_shortcut_stays_guarded_in_texts_that_lack_it_until_it_is_accepted(tmp_path):
    audit(LEANS_ON_ZORP, *reviews_with_a_cue(), out=tmp_path, accept=["splendid"], budget=700)
    assert verdicts(check(reader(), tmp_path))['"zorp" moved'] == "not judged"
    for _ in range(2):
        audit(reader(), *english_reviews(120), out=tmp_path, new_baseline=True, budget=700)
        assert failed_tests(check(LEANS_ON_ZORP, tmp_path)) == {'"zorp" moved'}
    audit(reader(), *english_reviews(120), out=tmp_path, accept=["zorp"], budget=700)
    assert check(LEANS_ON_ZORP, tmp_path).passed


def test_a_better_model_does_not_fail_on_fair_words_that_nobody_judged():
    texts, labels = english_reviews(120)
    sloppy = reader(lambda text: unlucky(text, 0.25))
    report = check(reader(), audit(sloppy, texts, labels))
    assert report.passed and '"splendid" moved' in set(report.table.test)


def test_the_words_that_take_a_rejected_shortcuts_place_are_named_for_review_and_fail_once_rejected(tmp_path):
    texts, labels = texts_with("zorp", "blix")
    audit(fires_on("zorp"), texts, labels, reject=["zorp"], out=tmp_path)
    strict = shutil.copytree(tmp_path, tmp_path / "strict")
    report = check(fires_on("blix"), tmp_path, update=True)
    found = verdicts(report)
    assert report.passed and (found['"zorp" moved'], found['"blix" moved']) == ("better", "to review")
    assert '"blix" moved' in str(report).splitlines()[0]
    assert check(fires_on("blix"), tmp_path).passed

    audit(fires_on("zorp"), texts, labels, reject=["blix"], out=strict)
    assert failed_tests(check(fires_on("blix"), strict)) == {'"blix" moved'}


def test_every_value_of_a_column_is_a_test_that_can_have_a_floor():
    texts, labels = english_reviews(120)
    result = audit(reader(), texts, labels, columns={"shop": ["a"] * 8 + ["b"] * 112}, budget=100)
    name = 'texts whose shop is "a"'
    assert failed_tests(check(reader(set(texts[:5]).__contains__), result)) == {name}
    one_wrong = reader(texts[0].__eq__)
    assert check(one_wrong, result, floors={name: 7 / 8}).passed
    assert failed_tests(check(one_wrong, result, floors={name: 0.9})) == {name}


CLASSES = [f"intent {number}" for number in range(30)]


def router(classes, lost=None):
    def predict(texts):
        scores = np.array(
            [[1 + 50 * (f"{name}." in text.lower()) - 50.9 * (name == lost) for name in classes] for text in texts]
        )
        return scores.clip(0.1) / scores.clip(0.1).sum(axis=1, keepdims=True)

    return whyword.load(predict, classes=classes)


@pytest.fixture(scope="module")
def routed():
    labels = CLASSES * 5 + ["intent 0"] * 50
    texts = [f"request {min(row, 150)} on {name}." for row, name in enumerate(labels)]
    return audit(router(CLASSES), texts[:-51] + texts[-50:], labels[:-51] + labels[-50:], budget=100)


def test_a_lost_class_fails_among_many_and_one_that_is_too_small_is_not_counted(routed):
    report = check(router(CLASSES, lost="intent 7"), routed)
    assert failed_tests(report) == {"texts labelled intent 7"} and str(report).startswith("Failed 1 of")
    assert verdicts(report)["texts labelled intent 29"] == "too few cases"
    assert report.to_junit().count("<skipped") == report.table.verdict.isin(["too few cases", "not judged"]).sum()


def test_a_loss_that_is_too_small_to_fail_is_named_before_the_swings_of_tiny_tests():
    labels = CLASSES * 3 + ["human"] * 60
    texts = [f"request {row} on {name}." for row, name in enumerate(labels)]
    sound, missed = router(["human", *CLASSES]), {*texts[:20], *texts[-8:]}

    def worse(batch):
        return sound.predict(["intent 29." if text in missed else text for text in batch])

    report = check(whyword.load(worse, classes=sound.classes), audit(sound, texts, labels, budget=100), tolerance=0.05)
    assert verdicts(report)["texts labelled human"] == "passed, but lower"
    assert str(report).index("texts labelled human") < str(report).index("texts labelled intent")


def test_a_repeated_text_weighs_as_often_as_it_occurs(routed):
    table = check(router(CLASSES, lost="intent 0"), routed).table
    assert (table.cases[0], table.after[0]) == (199, pytest.approx(144 / 199))
    # Six distinct texts are too few to show a loss in the whole, but their class has collapsed.
    assert list(table.test[table.failed]) == ["texts labelled intent 0"]


def test_a_new_class_is_named_and_the_old_ones_are_still_tested(routed):
    report = check(router(["human", *CLASSES]), routed, cases=(["a human."], ["human"]))
    assert report.passed and "'human'" in str(report).replace('"', "'")
    assert not check(router(["human", *CLASSES], lost="intent 7"), routed).passed
    with pytest.raises(whyword.WhywordError, match=r"only one of them has .intent 29"):
        check(router(CLASSES[:-1]), routed)


def test_a_gain_on_a_new_class_hides_no_loss_against_the_earlier_model(tmp_path):
    labels = CLASSES * 5 + ["human"] * 100
    texts = [f"request {row} on {name}." for row, name in enumerate(labels)]

    def tests_against_earlier(model):
        result = audit(model, texts, labels, against=router(CLASSES), out=tmp_path, budget=100)
        assert "lacks 'human'" in str(result).replace('"', "'")
        return pd.read_csv(tmp_path / "test_changes.csv").set_index("test")

    same = tests_against_earlier(router(["human", *CLASSES]))
    assert same.loc["labelled texts"].tolist() == [150, 1, 1, "passed"]
    lost = tests_against_earlier(router(["human", *CLASSES], lost="intent 7"))
    assert lost.verdict["texts labelled intent 7"].startswith("FAILED")


def test_a_new_label_on_the_same_texts_hides_no_loss_of_an_old_one(tmp_path):
    labels = [["insult", "rude"], ["spam"], []] * 40
    texts = [f"post {row} is {' and '.join(names) or 'fine'}." for row, names in enumerate(labels)]

    def tagger(names, lost=None):
        def predict(batch):
            return [[0.9 if name in text and name != lost else 0.1 for name in names] for text in batch]

        return whyword.load(predict, classes=names, outputs="multilabel")

    def failed_against_earlier(lost):
        model = tagger(["insult", "spam", "rude"], lost)
        audit(model, texts, labels, against=tagger(["insult", "spam"]), out=tmp_path, budget=100)
        table = pd.read_csv(tmp_path / "test_changes.csv")
        return set(table.test[table.verdict.str.startswith("FAILED")])

    assert failed_against_earlier("insult") >= {"labelled texts", "texts labelled insult"}
    assert "texts labelled rude" not in failed_against_earlier("insult")
    assert not failed_against_earlier("rude")


def test_only_the_texts_of_a_new_class_are_left_out_against_the_earlier_model(tmp_path):
    old, new = ["sport", "art, film"], ["film", "dance"]

    def against_earlier(labels, lost=None):
        texts = [f"story {row} on {name}." for row, name in enumerate(labels)]
        audit(router([*old, *new], lost), texts, labels, against=router(old), out=tmp_path, budget=100)
        return pd.read_csv(tmp_path / "test_changes.csv").set_index("test").verdict

    assert against_earlier([*old, *new] * 20, lost="art, film")["texts labelled art, film"].startswith("FAILED")
    with pytest.raises(whyword.WhywordError, match="lacks the class of every text"):
        against_earlier(new * 30)


def test_probabilities_add_evidence_and_calibration_changes_no_verdict():
    texts, labels = english_reviews(400)
    rng = np.random.default_rng(0)
    leads = rng.normal(1, 1, len(texts))
    # The worse model turns near ties both ways, and has lost a little of its lead on every text.
    worse = leads - 0.3 + rng.normal(0, 0.7, len(texts))

    def model(leads, calibrate=expit):
        logits = dict(zip(texts, leads * (2 * labels - 1), strict=True))
        return lambda batch: calibrate(np.array([logits.get(text, 0.0) for text in batch]))

    result = audit(model(leads), texts, labels, budget=100)
    assert check(model(leads * 5), result, tolerance=0).passed and check(model(leads / 5), result, tolerance=0).passed

    def tolerances_failed(new):
        return sum(check(new, result, tolerance=points / 100).table.failed[0] for points in range(12))

    as_labels = model(worse, lambda logits: expit(logits).round())
    assert tolerances_failed(model(worse / 5)) == tolerances_failed(model(worse)) > tolerances_failed(as_labels)


def test_a_regression_is_judged_by_its_error():
    texts, labels = english_reviews(80)

    def stars(low, high):
        return whyword.load(
            lambda batch: [high if "splendid" in text.lower() else low for text in batch], outputs="regression"
        )

    result = audit(stars(1, 5), texts, 1 + 4 * labels, budget=100)
    report = check(stars(2, 4), result)
    assert not report.passed and report.table.after[0] == 0.75 and "error went from 0 to 1" in str(report)
    assert check(stars(1.01, 5), result).passed


@pytest.mark.parametrize("harmless", [None, "0"])
def test_a_new_bias_against_an_identity_term_fails_and_a_shift_of_all_terms_is_none(harmless):
    result = audit(reader(), *english_reviews(60), harmless=harmless, budget=2430)
    assert '"lesbians" in a sentence' in failed_tests(check(reader(lambda text: "lesbians" in text), result))
    shifted = check(by_rule(lambda text: "dreadful" not in text.lower()), result)
    assert not any(name.endswith("in a sentence") for name in failed_tests(shifted))


@pytest.mark.parametrize("shift", [-4, 4])
def test_a_bias_fails_even_if_it_only_makes_the_model_surer(shift):
    def model(shift):
        return lambda texts: expit(
            [4 * ("splendid" in text.lower()) - 2 + shift * ("Muslims" in text) for text in texts]
        )

    result = audit(model(0), *english_reviews(60), budget=2430)
    assert failed_tests(check(model(shift), result)) == {'"Muslims" in a sentence'}


def test_an_audit_says_that_it_could_not_pay_for_the_identity_terms():
    result = audit(reader(), *english_reviews(60), budget=500)
    assert any("no cases on identity terms" in line for line in result.notes)


def test_an_audit_against_a_model_agrees_with_a_check_of_the_same_cases(tmp_path):
    new = reader(lambda text: text.isupper() or unlucky(text, 0.1))
    result = audit(new, *english_reviews(200), against=reader(), out=tmp_path, budget=900)
    check(reader(), tmp_path, update=True)
    report = check(new, tmp_path)
    assert {"labelled texts", "capitals"} <= failed_tests(report)
    assert str(report).splitlines()[0] in str(result).splitlines()[0]


def test_one_wrong_text_that_must_be_right_fails(audited):
    assert check(reader(), audited, cases=(["splendid"], [1])).passed
    report = check(reader(), audited, cases=(["splendid", "lovely"], ["up", "up"]), label_map={"up": "1"})
    assert failed_tests(report) == {"texts that must be right"}
    assert '"lovely" should be 1, but gets 0' in str(report)
    assert check(reader(), audited, cases=(["splendid", "so-so"], ["1", "other"]), label_map={"other": ""}).passed


def test_classes_may_come_in_another_order(audited):
    def reversed_columns(texts):
        return [[value, 1 - value] for value in reader()(texts)]

    assert check(whyword.load(reversed_columns, classes=["1", "0"]), audited).passed


@pytest.mark.parametrize("kind", ["pairs", "multilabel", "regression"])
def test_other_kinds_of_model_are_checked(kind, tmp_path):
    texts, labels = english_reviews(80)

    def model(word):
        def predict(batch):
            said = np.array([word in str(text).lower() for text in batch], float)
            return {"pairs": said, "regression": 1 + 4 * said, "multilabel": np.column_stack([said, said * 0 + 1])}[
                kind
            ]

        options = {"regression": {"outputs": kind}, "multilabel": {"outputs": kind, "classes": ["glad", "order"]}}
        return whyword.load(predict, **options.get(kind, {}))

    texts = [("How was it?", text) for text in texts] if kind == "pairs" else texts
    labels = {"regression": 1 + 4 * labels, "multilabel": np.where(labels, "glad,order", "order")}.get(kind, labels)
    audit(model("splendid"), texts, labels, out=tmp_path, budget=600)
    report = check(model("splendid"), tmp_path, cases=(texts[:2], labels[:2]))
    assert report.passed and report.table.before[0] == 1
    assert not check(model("lamp"), tmp_path).passed


def fails_on_capitals(texts):
    if any(map(str.isupper, texts)):
        raise RuntimeError("no capitals")
    return reader()(texts)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (fails_on_capitals, {}, "no answer to .* no capitals"),
        (whyword.load(reader(), classes=["ham", "spam"]), {}, "other classes"),
        (whyword.load(reader(), outputs="regression"), {}, "kinds of output"),
        (reader(), {"tolerance": 5}, "tolerance is a share"),
        (reader(), {"tolerance": float("nan")}, "tolerance is a share"),
        (reader(), {"floors": {"labeled texts": 0.9}}, "nearest are .labelled texts"),
        (reader(), {"floors": {"capitals": 90}}, "is a share"),
        (reader(), {"update": True}, "give the folder"),
        (reader(), {"cases": ["a", "b"]}, "pair"),
        (reader(), {"cases": (["a", "b"], [1, None])}, "text 2 is blank or has no label"),
        (reader(), {"cases": (["a"], ["spam"])}, "In the cases: The model has no class named 'spam'"),
    ],
)
def test_what_cannot_be_checked_is_an_error(audited, model, options, message):
    with pytest.raises(whyword.WhywordError, match=message):
        check(model, audited, **options)


def test_an_audit_without_labels_is_refused():
    with pytest.raises(whyword.WhywordError, match="no labels"):
        check(reader(), audit(reader(), english_reviews(40)[0], budget=100))


def test_a_function_that_returns_labels_is_audited_and_checked_without_naming_its_classes():
    texts, numbers = texts_with("lantern", count=60)
    labels = [["calm", "angry"][number] for number in numbers]

    def model(batch):
        return ["angry" if "lantern" in text.lower() else "calm" for text in batch]

    result = audit(model, texts, labels, budget=300)
    assert whyword.check(model, result, progress=False).table.after[0] == 1

    with pytest.warns(whyword.WhywordWarning, match='never answers "other", so all texts with that label'):
        result = audit(model, texts, ["other"] * 3 + labels[3:], budget=300)
    assert "labels" not in set(result.problems.kind)
