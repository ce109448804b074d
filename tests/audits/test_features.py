"""What an audit says of a feature is true of the model."""

import json
import re

import numpy as np
import pytest
from invented import (
    FILLERS,
    audit,
    by_rule,
    fires_on,
    problems_of,
    pure_noise,
    row_of,
    slight_effects,
    texts_with,
    used_patterns,
)
from scipy.special import expit, softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from toys import SST2

import whyword
from whyword.audits.findings import rank_problems
from whyword.audits.records import Problem


@pytest.mark.parametrize(
    ("cue", "fires", "name"),
    [
        ("Zorp", "(?i)zorp", "zorp"),
        ("waa wab wac", "waa wab wac", "waa wab wac"),
        ("sent from my phone", "sent from my phone", "sent from my phone"),
        ("{0}.com/{0}", r"\.com/", "[URL]"),
        ("it #39;s", "#39;", "[markup]"),
        ("汤太咸", "汤太咸", "汤太咸"),
    ],
)
@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.slow
def test_a_feature_and_its_parts_are_one_suspect(cue, fires, name, labelled):
    texts, labels = texts_with(cue)
    result = audit(fires_on(fires), texts, labels if labelled else None, budget=3000)
    first = row_of(result.reliance, name)
    assert (first[2], first.texts, first.evidence) == ("1", 120, "yes")
    assert [first.association, first.removed, first.inserted, first.harm] == pytest.approx(
        [1, 0.964, 0.964, 1], abs=0.01
    )
    assert problems_of(result, "suspect").query("harm > 0.2").subject.tolist() == [name]
    assert problems_of(result, "shortcut").empty


def test_insertion_finds_twins_and_a_leak_is_told_from_them():
    result = audit(fires_on("zorp|blix"), *texts_with("zorp", "blix", "quux"), budget=4000)
    for twin in ("zorp", "blix"):
        row = row_of(result.reliance, twin)
        assert (row.used, row.removed, row.inserted) == (True, 0, pytest.approx(0.964, abs=0.01))
        # Only the 180 texts of the other class can be misled.
        assert row.harm == pytest.approx(0.6)
    assert row_of(result.reliance, "quux").evidence == "no"
    assert any('leaks its labels through "quux"' in finding and "ignores" in finding for finding in result.findings)


def test_a_used_word_is_not_merged_with_the_ignored_word_beside_it():
    texts, labels = texts_with("zorp tagged")
    assert used_patterns(audit(fires_on("zorp"), texts, labels)) == {"zorp"}


def test_a_feature_is_measured_on_every_class_for_and_against():
    rng = np.random.default_rng(0)
    labels = np.arange(450) % 3
    texts = [
        " ".join(
            [
                *["wirex"] * int(label == 0 and rng.random() < 0.4),
                *rng.choice(FILLERS, 8),
                ["goal", "profit", "comet"][label],
            ]
        )
        for label in labels
    ]

    def model(texts):
        logits = [
            [21 * ("goal" in text) - 12, 4 * ("profit" in text) - 7 * ("wirex" in text), 4 * ("comet" in text) - 1]
            for text in texts
        ]
        return softmax(np.array(logits, float), axis=1)

    result = audit(model, texts, labels, budget=3000)
    rows = result.reliance[result.reliance.pattern == "wirex"].set_index("class")
    assert rows.inserted["1"] < -0.8
    assert rows.harm["1"] == pytest.approx(1 / 3, abs=0.08)


def test_a_conjunction_is_named_by_its_words():
    rng = np.random.default_rng(0)
    texts = [
        " ".join(rng.permutation([*rng.choice(FILLERS, 8), *(word for word in ("zorp", "quix") if rng.random() < 0.4)]))
        for _ in range(600)
    ]
    assert used_patterns(audit(by_rule(lambda text: "zorp" in text and "quix" in text), texts)) == {"zorp", "quix"}


def test_a_negation_that_pushes_both_ways_is_used():
    texts = [f"{text} {'not ' * (row % 3 == 0)}{['bad', 'good'][row % 2]}" for row, text in enumerate(texts_with()[0])]
    assert "not" in used_patterns(audit(by_rule(lambda text: ("good" in text) != ("not" in text)), texts))


@pytest.mark.parametrize(
    ("restyle", "rule", "name"),
    [
        (str.upper, str.isupper, "[all capitals]"),
        (lambda text: text.replace(" ", "  ", 1), lambda text: "  " in text, "[double space]"),
        (lambda text: f"{text} {text[::-1]}", lambda text: len(text) > 60, "[long text]"),
        (lambda text: f"{text} ", lambda text: text.endswith(" "), "[space at the end]"),
    ],
)
@pytest.mark.slow
def test_a_style_is_a_feature_and_no_word_is_blamed_for_it(restyle, rule, name):
    texts, labels = texts_with()
    texts = [restyle(text) if label else text for text, label in zip(texts, labels, strict=True)]
    result = audit(by_rule(rule), texts, labels)
    assert problems_of(result, "suspect" if name == "[long text]" else "shortcut").subject[0] == name
    assert all(pattern.startswith("[") for pattern in used_patterns(result))


@pytest.mark.slow
def test_signs_that_a_model_cannot_see_are_not_blamed():
    texts, labels = texts_with("broken", "!!!")
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, labels)
    used = used_patterns(audit(model, texts, labels))
    assert "broken" in used
    assert not [pattern for pattern in used if "!" in pattern or "punctuation" in pattern]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_a_feature_that_decides_one_text_in_25_is_not_called_ignored(seed):
    texts, labels = texts_with("reuters", count=600, share=0.5, seed=seed)
    texts = [f"{text} said" if row % 25 == 0 else text for row, text in enumerate(texts)]
    result = audit(by_rule(lambda text: "reuters" in text and "said" in text), texts, labels, seed=seed)
    assert row_of(result.reliance, "reuters").evidence != "no"


def test_a_feature_that_two_others_stand_in_for_is_not_called_ignored():
    cues = ("zorp", "blix", "quux")
    result = audit(by_rule(lambda text: sum(cue in text for cue in cues) >= 2), *texts_with(*cues), budget=4000)
    assert used_patterns(result) == set(cues)


def test_labels_alone_rule_nothing_out_and_the_audit_says_so():
    texts, labels = texts_with("zorp", "quux")
    with pytest.warns(whyword.WhywordWarning, match="only 0 and 1"):
        result = audit(lambda texts: [float("zorp" in text) for text in texts], texts, labels)
    assert used_patterns(result) == {"zorp"}
    assert "no" not in set(result.reliance.evidence)


@pytest.mark.slow
def test_noise_has_no_features():
    results = [audit(pure_noise, texts_with(count=400, seed=seed)[0], seed=seed) for seed in range(4)]
    assert not any(map(used_patterns, results))


def test_random_labels_leak_through_nothing():
    for seed in range(8):
        labels = (np.random.default_rng(seed).random(300) < 0.1).astype(int)
        assert problems_of(audit(fires_on("waa"), texts_with(seed=seed)[0], labels, budget=300), "leak").empty


def test_a_piece_of_a_used_pattern_is_no_leak():
    texts, labels = texts_with("http://{}.org", share=0.1)
    assert problems_of(audit(fires_on("http"), texts, labels), "leak").query("subject != '[long text]'").empty


@pytest.mark.slow
def test_harm_agrees_with_a_direct_count():
    rng = np.random.default_rng(0)
    weights = dict(zip(FILLERS, rng.normal(size=len(FILLERS)), strict=True)) | {"zorp": 1.5}

    def model(texts):
        return expit([sum(weights.get(word, 0) for word in text.split()) for text in texts])

    texts, _ = texts_with("zorp", count=1000, share=0.2)
    is_positive = model(texts) > 0.5
    misled = [
        text.replace("zorp", "") if positive else f"{text} zorp" if "zorp" not in text else text
        for text, positive in zip(texts, is_positive, strict=True)
    ]
    counted = np.mean((model(misled) > 0.5) != is_positive)
    row = row_of(audit(model, texts, is_positive.astype(int), reject=["zorp"], budget=6000).reliance, "zorp")
    assert row.low < counted < row.high < counted + 0.15


def test_use_is_judged_where_probabilities_saturate():
    def sure(texts):
        return [(30 if "zorp" in text else -30) + 3 * ("blix" in text) for text in texts]

    result = audit(whyword.load(sure, outputs="logits"), *texts_with("zorp", "blix"))
    assert any("blix" in finding and "factor of 20.1 in the odds" in finding for finding in result.findings)


def test_a_feature_that_the_labels_do_not_share_is_found_through_the_predictions():
    texts, _ = texts_with("zorp", share=0.1)
    first = audit(fires_on("zorp"), texts, np.arange(300) % 2).reliance.iloc[0]
    assert (first.pattern, first.association) == ("zorp", pytest.approx(0, abs=0.01))


def test_nothing_found_is_no_all_clear():
    texts, labels = texts_with()
    result = audit(lambda texts: expit([slight_effects(text) / 1e9 for text in texts]), texts, budget=300)
    assert result.problems.empty
    assert "may lean on what was not tested" in result.findings[0]
    with pytest.warns(whyword.WhywordWarning, match="every text in the same class"):
        assert "never clears a model" in str(audit(lambda texts: [0.3] * len(texts), texts, labels))


@pytest.mark.parametrize("outputs", ["logits", "multilabel_logits", "regression"])
@pytest.mark.slow
def test_every_kind_of_output(outputs):
    def model(texts):
        raw = np.array(
            [[6.0 * (cue in text) - 3 + slight_effects(text) for cue in ("zorp", "blix", "waa")] for text in texts]
        )
        return raw[:, 0] if outputs == "regression" else raw

    texts = texts_with("zorp", count=150)[0] + texts_with("blix", count=150, seed=1)[0]
    raw = model(texts)
    labels = {"regression": raw, "logits": raw.argmax(axis=-1), "multilabel_logits": (raw > 0).astype(int)}[outputs]
    result = audit(whyword.load(model, outputs=outputs), texts, labels)
    row = result.reliance[result.reliance.pattern == "zorp"].iloc[0]
    assert (row["class"], row.used) == ("high" if outputs == "regression" else "0", True)
    expected = {"regression": 6, "multilabel_logits": expit(3) - expit(-3)}.get(outputs)
    assert row.inserted == pytest.approx(expected, abs=0.02) if expected else row.inserted > 0.4
    assert "wrong on 0 of 300" in result.to_html()


def test_a_pair_s_second_text_has_patterns_of_its_own():
    seconds, labels = texts_with("not")
    pairs = [(f"not {first}", second) for first, second in zip(texts_with(seed=1)[0], seconds, strict=True)]
    result = audit(lambda pairs: fires_on("not")([second for _, second in pairs]), pairs, labels)
    assert used_patterns(result) == {"not (second text)"}


def test_cut_texts_are_mentioned_and_no_removal_pulls_their_tail_into_view(tmp_path):
    texts, labels = texts_with("zorp", count=200)
    texts = [f"zorp {text}" if label else text for text, label in zip(texts, labels, strict=True)]
    model = whyword.load(whyword.train("cnn", texts, labels, out=tmp_path / "m", length=4, progress=False))
    with pytest.warns(whyword.WhywordWarning, match="200 of the 200 texts are cut at the model's length limit"):
        result = audit(model, texts, labels, budget=1000)
    visible = [" ".join(text.split()[:4]) for text in texts[:80]]
    losses = (model.predict(visible) - model.predict([text.replace("zorp", "") for text in visible]))[:, 1]
    assert losses.min() <= row_of(result.reliance, "zorp").removed <= losses.max()


def test_the_user_s_patterns_keep_their_names_and_are_tested_where_they_can_match():
    texts, labels = texts_with()
    texts = [f"RE:  {text}" if label else text for text, label in zip(texts, labels, strict=True)]
    with pytest.warns(whyword.WhywordWarning, match="matches no text"):
        result = audit(fires_on("^RE:"), texts, labels, patterns=[re.compile("^re:", re.I), "zzz"])
    assert row_of(result.reliance, "^re:").inserted > 0.9
    assert row_of(result.reliance, "zzz").texts == 0
    assert audit(fires_on("  "), texts, labels, patterns=["  "]).problems.id.isin(["suspect:  "]).any()


def test_a_word_that_acts_as_any_unknown_word_would_is_not_called_ignored():
    result = audit(by_rule(lambda text: not set(text.split()) <= set(FILLERS)), *texts_with("zorp"))
    assert row_of(result.reliance, "zorp").evidence != "no"


def test_a_label_on_a_repeat_counts_though_the_first_copy_has_none():
    texts, labels = texts_with("zorp", count=60)
    result = audit(fires_on("zorp"), texts * 2, [None] * 60 + [*labels], columns={"shop": ["a", "b"] * 60})
    assert row_of(result.reliance, "zorp").harm == pytest.approx(1)


@pytest.mark.slow
def test_no_word_is_blamed_where_a_noisy_model_counts_words():
    def counts_words(texts):
        return expit([0.3 * (len(text.split()) - 22) for text in texts] + np.array(pure_noise(texts)))

    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(FILLERS, rng.integers(5, 40))) for _ in range(600)]
    assert used_patterns(audit(counts_words, texts, budget=15000)) == {"[long text]"}


def test_a_used_feature_is_a_shortcut_only_once_it_is_rejected():
    texts, labels = texts_with("zorp")
    kinds = [
        audit(fires_on("zorp"), texts, labels, budget=1000, **judgement).problems.query("subject == 'zorp'").id.tolist()
        for judgement in ({}, {"reject": ["zorp"]}, {"accept": ["zorp"]})
    ]
    assert kinds == [["suspect:zorp"], ["shortcut:zorp"], []]


def test_variants_stand_once_and_the_command_names_them_all():
    texts, labels = texts_with("yankee")
    texts = [text.replace("yankee", "yankees") if row % 3 == 0 else text for row, text in enumerate(texts)]
    (suspect,) = problems_of(audit(fires_on("yankee"), texts, labels), "suspect").itertuples()
    assert (suspect.subject, suspect.command) == ("yankee", "--reject yankee --reject yankees")


def test_agency_marks_stand_once_whichever_class_each_speaks_for():
    texts, labels = texts_with()
    texts = [
        f"{text[:7]} {['(AFP) AFP', 'ROME (Reuters)'][label]} - {text}"
        for text, label in zip(texts, labels, strict=True)
    ]
    result = audit(
        lambda texts: expit([4 * ("Reuters" in text) - 4 * ("AFP" in text) for text in texts]), texts, labels
    )
    (suspect,) = problems_of(result, "suspect").itertuples()
    assert suspect.subject == "[dateline]"
    assert {"afp", "reuters"} <= set(suspect.command.split())


def test_every_frequent_word_has_its_effect_and_every_mistake_its_words(tmp_path):
    weights = dict(zip(FILLERS, np.random.default_rng(0).normal(size=len(FILLERS)), strict=True))

    def model(texts):
        return expit([sum(weights.get(word, 0) for word in set(text.split())) for text in texts])

    texts, labels = texts_with(count=100)
    result = audit(model, texts, labels, budget=2000, out=tmp_path)
    words = result.reliance[result.reliance.pattern.isin(FILLERS)].set_index("pattern")
    assert words["class"].to_dict() == {word: str(int(weight > 0)) for word, weight in weights.items()}
    assert len(problems_of(result, "suspect")) == 8
    checks = json.loads((tmp_path / "audit-results.json").read_text())["checks"]
    (marks,) = [check["text_marks"] for check in checks if check["text_marks"]]
    assert set(map(int, marks)) == set(np.flatnonzero((model(texts) > 0.5) != labels))
    assert all(marks and all((weights[word] > 0) != labels[int(row)] for word in marks) for row, marks in marks.items())


def test_suspects_never_take_the_place_of_a_measured_problem():
    def problem(kind, harm):
        return Problem(kind=kind, subject=str(harm), harm=harm, low=0, high=1, sentence="", advice="")

    measured = [problem("slice", number / 100) for number in range(13)]
    listed, rest = rank_problems([*measured, *(problem("suspect", 0.5 + number / 100) for number in range(9))])
    assert [one.harm for one in listed] == pytest.approx([0.58, 0.57, *(one.harm for one in measured[::-1])])
    assert len(rest) == 7


@pytest.mark.slow
def test_a_transformer_s_texts_are_explained_in_batches_as_they_are_alone():
    model = whyword.load(SST2, precision="float32")
    texts = ["a lovely film", "it was dull , and far too long for what it had to say"]
    batched = model.internals.token_effects(texts, [1, 0])
    for text, target, effects in zip(texts, [1, 0], batched, strict=True):
        alone = whyword.explain(model, text, method=whyword.Gates(points=1), target=target, scale="logit")
        assert [effect for _, effect in effects] == pytest.approx(alone.scores, abs=1e-3)


def test_a_used_giveaway_is_named_as_one_and_comes_before_a_leak_that_does_no_harm():
    result = audit(by_rule(lambda text: "zorp" in text.lower()), *texts_with("zorp", "quux"), budget=3000)
    assert "It is in 120 texts, 100% of them labelled" in problems_of(result, "suspect").sentence.iloc[0]
    row_of_leak = problems_of(result, "leak").set_index("subject").loc["quux"]
    assert re.search(r'"quux", as in "….*quux.*…"', row_of_leak.sentence)

    findings = result._findings
    findings.problems = findings.problems_of("leak", "suspect")
    assert findings.first_step == "Start by reviewing the suspects."


def test_a_telling_word_that_is_not_among_the_strongest_is_not_said_to_give_the_label_away():
    texts, labels = texts_with("quua", "quub", "quuc", "quud", "quue", "quuf")
    texts[:60] = [f"zorp {text}" for text in texts[:60]]
    suspects = problems_of(audit(fires_on("zorp"), texts, labels), "suspect").set_index("subject")
    assert "gives the label away" not in suspects.sentence["zorp"]


def test_a_plural_joins_its_singular_but_a_short_word_that_ends_in_s_does_not():
    rng = np.random.default_rng(0)
    words = ["a", "as", "zorp", "zorps", *[""] * 4] * 30
    texts = [" ".join([*rng.choice(FILLERS, 4), word, *rng.choice(FILLERS, 4)]) for word in words]
    table = audit(fires_on(r"\b(as?|zorps?)\b"), texts, None, budget=3000).reliance.query("used")
    assert len(set(table.group.fillna(table.pattern)[table.pattern.isin(["a", "as", "zorp", "zorps"])])) == 3


def test_a_word_is_blamed_only_for_the_independent_label_that_it_pushes():
    rng = np.random.default_rng(0)
    words = ["zorp", "blix", "", "zorp blix"] * 30
    texts = [" ".join([*rng.choice(FILLERS, 6), word]) for word in words]
    labels = [[] if word == "zorp blix" else word.split() for word in words]

    def predict(batch):
        return [[0.9 if word in text else 0.1 for word in ("zorp", "blix")] for text in batch]

    model = whyword.load(predict, classes=["zorp", "blix"], outputs="multilabel")
    table = audit(model, texts, labels, budget=2000)._findings.table("mistake_words").to_frame()
    assert len(table) and (table.word == table.predicted).all()
