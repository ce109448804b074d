import numpy as np
import pytest
import tiny
from scipy.special import logit
from toys import additive, probe_of

import whyword

WITHOUT_EACH = ~np.eye(3, dtype=bool)


def test_logits_and_switches_whatever_the_scale():
    probe = probe_of(additive, "great dull film")
    assert probe.prediction == pytest.approx([0.4, 0.6])
    assert probe.logits(WITHOUT_EACH) == pytest.approx(logit([0.4, 0.68, 0.6]))
    assert probe.switched(WITHOUT_EACH).tolist() == [True, False, False]


def test_every_way_to_the_model_is_counted_and_none_asks_twice():
    probe = probe_of(additive, "great dull film")
    assert probe.cost(WITHOUT_EACH) == 3
    probe(WITHOUT_EACH)
    assert (probe.cost(WITHOUT_EACH), probe.queries) == (0, 4)
    assert probe.predict(["dull film", "awful"])[:, 1] == pytest.approx([0.4, 0.23])
    assert probe.alone()[0] == pytest.approx([0.2, -0.08, 0])
    assert probe.queries == 9


def test_under_another_removal():
    probe, masking = (probe_of(tiny.shared("bert"), "Loud fan good", removal=name) for name in ("delete", "mask"))
    deleted = probe(WITHOUT_EACH)
    assert probe.under("mask")(WITHOUT_EACH).tolist() == masking(WITHOUT_EACH).tolist() != deleted.tolist()
    assert probe.queries == 7
    with pytest.raises(whyword.WhywordError, match="no mask token"):
        probe_of(additive, "good").under("mask")
