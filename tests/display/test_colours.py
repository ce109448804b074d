from itertools import combinations

import numpy as np
import pytest

from whyword.display.colours import CLASS_COLOURS, GREY, class_colours, colours_of

# How sight with one kind of cone missing mixes linear red, green and blue (Machado, Oliveira and Fernandes, 2009).
SIGHTS = {
    "usual": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def test_a_class_has_one_colour_whichever_is_explained():
    colours = class_colours(["bad", "good"], "probabilities", ["good", "bad"])
    assert colours.by_target["good"] == (colours.legend["good"], colours.legend["bad"])
    assert colours.by_target["bad"] == (colours.legend["bad"], colours.legend["good"])


def test_against_one_of_many_classes_is_no_class():
    colours = class_colours(["a", "b", "c"], "probabilities", ["c"])
    assert (colours.by_target["c"], colours.legend) == ((CLASS_COLOURS[2], None), {"c": CLASS_COLOURS[2]})


@pytest.mark.parametrize("sight", SIGHTS)
def test_the_colours_stay_apart_for_colour_blind_readers(sight):
    seen = 255 * (
        ((np.array([*CLASS_COLOURS, GREY]) / 255) ** 2.2 @ np.transpose(SIGHTS[sight])).clip(0, 1) ** (1 / 2.2)
    )
    assert np.linalg.norm(seen[0] - seen[1]) > 150
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen[:-1], 2)) > 25


def test_two_models_share_a_class_s_colour_in_any_case_but_one_model_s_classes_stay_apart():
    colours = colours_of([{"classes": ["no", "yes"], "target": "yes"}, {"classes": ["YES", "NO"], "target": "YES"}])
    assert (colours.by_target["YES"], list(colours.legend)) == (colours.by_target["yes"], ["no", "yes"])
    assert list(colours_of([{"classes": ["a", "A"], "target": "A"}]).legend) == ["a", "A"]
