import re

import numpy as np
import pytest
import tiny
from toys import additive, figure, reviews, words_of

import whyword

TEXTS = ["Loud fan, good screen", "The film was a story", "A cat naps indoors"]


def test_a_judge_scores_the_same_explanations_under_its_removal(masked):
    model = whyword.load(tiny.shared("bert"), precision="float32")
    # Gates ignore the removal, so each run has the same scores.
    options = {"methods": ["gates"], "masked_model": masked, "reference": False, "repeats": 0}
    judged = whyword.evaluate(model, TEXTS, judge=["unk", "infill"], **options)
    for removal in ("unk", "infill"):
        direct_area = figure(whyword.evaluate(model, TEXTS, removal=removal, **options), "gates", "area").mean
        assert figure(judged, "gates", f"area_{removal}").mean == pytest.approx(direct_area, abs=1e-6)
        assert figure(judged, "gates", "area").mean != pytest.approx(direct_area, abs=1e-4)


@pytest.mark.slow
def test_a_judge_can_be_added_to_a_finished_run(masked, tmp_path, monkeypatch):
    monkeypatch.setattr(whyword.Run, "to_html", lambda run: "")
    options = {"methods": ["omission"], "masked_model": masked}
    whyword.evaluate(additive, reviews(3), **options, out=tmp_path)
    later = whyword.evaluate(additive, reviews(3), **options, judge="infill", out=tmp_path)
    at_once = whyword.evaluate(additive, reviews(3), **options, judge="infill")
    assert figure(later, "omission", "area_infill").mean == figure(at_once, "omission", "area_infill").mean
    assert (tmp_path / "records.jsonl").read_bytes().count(b'"explanation"') == 3 * 3


@pytest.mark.slow
def test_the_verdict_says_when_a_method_has_learnt_the_metric(masked):
    def gullible(texts):
        """It likes "great", but is thrown far more by a text that has lost one of its "zz"."""
        return [
            0.95 - 0.6 * (len(words_of(text)) < 24 and text.count("zz") < 2) if "great" in text else 0.65
            for text in texts
        ]

    def honest(probe, rng):
        return [{"great": 1, "zz": -1}.get(word, 0) for word in probe.words]

    def trick(probe, rng):
        return -np.array(honest(probe, rng))

    texts = [f"zz , great , zz , {' , '.join(f'w{number}x{place}' for place in range(21))}" for number in range(40)]
    options = {"methods": [honest, trick], "reference": False, "repeats": 0, "k": 1, "masked_model": masked}

    def units(text):
        return [match.span() for match in re.finditer(r"\w+", text)]

    verdict = whyword.evaluate(gullible, texts, judge="infill", units=units, **options).verdict()
    assert verdict.leaders == ["trick"]
    assert verdict.sentences[-1].startswith("Take care! When words are removed in another way (infill), trick is")
    assert "significantly worse than honest" in verdict.sentences[-1]


@pytest.mark.parametrize(("judge", "cause"), [("delete", "another removal"), ("blur", "blur"), ("mask", "mask")])
def test_a_judge_that_cannot_serve_is_refused(judge, cause):
    with pytest.raises(whyword.WhywordError, match=cause):
        whyword.evaluate(additive, TEXTS, judge=judge)
