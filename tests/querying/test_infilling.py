import numpy as np
import pytest
import tiny
from toys import Spy, additive, figure, probe_of, results, reviews, tangled, words_of

import whyword
from whyword.explainers.catalogue import METHODS
from whyword.text.units import split_words

TEXT = "The film,  was a Good story with some music"


def infilled(masked, masks, text=TEXT, **options):
    spy = Spy(tangled)
    probe = probe_of(spy, text, removal="infill", masked_model=masked, **options)
    spy.calls.clear()
    for keep in masks:
        probe(np.array([keep], bool))
    return spy.seen


def test_a_removed_word_gives_way_to_another_and_the_rest_stays(masked):
    (seen,) = infilled(masked, [[1, 1, 1, 1, 1, 0, 1, 1, 1, 1]])
    before, after = TEXT.split("Good")
    assert (seen[: len(before)], seen[-len(after) :]) == (before, after)
    word = seen[len(before) : -len(after)]
    assert word.isalpha()
    assert word[0].isupper()
    assert word != "Good"


def test_no_removed_word_comes_back(masked):
    for seed in range(10):
        (seen,) = infilled(masked, [[0, 0, 1, 1, 0, 0, 0, 1, 1, 0]], seed=seed)
        words = [seen[start:end].lower() for start, end in split_words(seen)]
        assert not {"the", "film", "a", "good", "story", "music"} & set(words)
        assert len(words) == 10


def test_the_words_depend_on_the_seed_and_not_on_what_was_asked_before(masked):
    masks = ~np.eye(10, dtype=bool)
    assert infilled(masked, masks) == infilled(masked, masks[::-1])[::-1]
    assert infilled(masked, masks) != infilled(masked, masks, seed=1)


def test_a_pair_is_filled_on_both_sides(masked):
    ((first, second),) = infilled(masked, [[1, 0, 0, 1]], ("loud fan", "good screen"))
    assert [first.split()[0], second.split()[1]] == ["loud", "screen"]
    assert not {"fan", "good"} & set(words_of((first, second)))


@pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")
@pytest.mark.slow
def test_every_method_and_metric_works_under_it(masked):
    options = {"removal": "infill", "masked_model": masked, "budget": 20, "metrics": ["naopc"], "repeats": 0}
    run = whyword.evaluate(tiny.shared("bert"), ["Loud fan, good"], methods=list(METHODS), **options)
    assert run.counts["done"] == 1
    assert all(np.isfinite(figure(run, method, "naopc").mean) for method in METHODS)


@pytest.mark.slow
def test_a_stopped_run_continues_to_the_same_numbers(masked, tmp_path):
    texts, stopping = reviews(3, length=3), []

    def lengths(probe, rng):
        if probe.text in stopping:
            raise KeyboardInterrupt
        return [len(word) for word in probe.words]

    options = {"methods": ["lime", lengths], "budget": 20, "removal": "infill", "masked_model": masked}
    unbroken = whyword.evaluate(tangled, texts, **options)
    stopping.append(texts[1])
    with pytest.raises(KeyboardInterrupt):
        whyword.evaluate(tangled, texts, **options, out=tmp_path / "run")
    stopping.clear()
    assert results(whyword.evaluate(tangled, texts, **options, out=tmp_path / "run")) == results(unbroken)
    other = tiny.save_masked(tmp_path / "other", "distilbert")
    with pytest.raises(whyword.WhywordError, match="masked"):
        whyword.evaluate(tangled, texts, **options | {"masked_model": other}, out=tmp_path / "run")


def test_a_masked_model_that_is_missing_is_named(tmp_path):
    with pytest.raises(whyword.WhywordError, match=tmp_path.name):
        whyword.explain(additive, "a good film", removal="infill", masked_model=tmp_path)
