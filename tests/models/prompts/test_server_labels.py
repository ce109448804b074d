"""A server that gives no log-probabilities, and prompts for pairs."""

import contextlib
from functools import partial

import pytest
from serving import complaint, in_words
from toys import reviews

import whyword
from whyword.models.prompts.server import read_label

pytestmark = pytest.mark.filterwarnings("ignore::whyword.errors.WhywordWarning")


def label_for(body):
    return in_words("**Good**." if "great" in body["messages"][0]["content"] else "Label: bad")


def forbids(body):
    return complaint("You are not allowed to request logprobs", 403) if "logprobs" in body else label_for(body)


def always_reasons(body):
    if "max_tokens" in body:
        return complaint("Use 'max_completion_tokens' instead.")
    for name in ("logprobs", "reasoning_effort", "temperature", "chat_template_kwargs"):
        if name in body:
            return complaint(f"Unsupported parameter: '{name}'")
    finished = label_for(body) if body["max_completion_tokens"] > 500 else in_words("", "length")
    return finished | {"usage": {"completion_tokens_details": {"reasoning_tokens": 30}}}


def test_checks_of_the_cache_leave_a_small_limit_room_to_go_on(server, load):
    server.respond = label_for
    texts = [f"great lamp {number}" for number in range(25)]
    for _ in range(6):
        with contextlib.suppress(whyword.WhywordError):
            load(max_requests=10).predict(texts)
    assert load(max_requests=0).predict(texts)[:, 1].all()


REASONING_MODEL = {"logprobs": False, "temperature": None, "max_tokens": None, "max_completion_tokens": 4096}


@pytest.mark.parametrize(
    ("service", "extra_body"), [(label_for, None), (forbids, {"logprobs": False}), (always_reasons, REASONING_MODEL)]
)
def test_the_words_are_read_as_a_label_and_the_loss_is_said(server, load, service, extra_body):
    server.respond = service
    if extra_body:
        with pytest.raises(whyword.WhywordError, match="--extra-body"):
            load().predict(["a lamp"])
    load = partial(load, extra_body=extra_body)
    model = load()
    with pytest.warns(whyword.WhywordWarning, match="read as a label"):
        assert model.predict(["a great lamp", "a lamp"]).tolist() == [[0, 1], [1, 0]]
    assert model.labels_only
    assert whyword.explain(load(), "a great lamp", method="omission").scores.tolist() == [0, 1, 0]


@pytest.mark.slow
def test_every_kind_of_work_takes_labels(server, load, tmp_path):
    server.respond = label_for
    texts = reviews(40)
    assert whyword.counterfactual(load(), "a great lamp", masked_model=None).edited == "a lamp"
    assert '"great"' in whyword.audit(load(), texts, budget=150, second_opinion=None).findings[0]
    for count in (1, 2):
        run = whyword.evaluate(load(), ["great lamp", "a fan"][:count], methods=["omission"], out=tmp_path / "run")
        assert not run.partial


def test_new_weights_show_though_the_first_label_stays(server, load):
    server.respond = label_for
    texts = ["a lamp", "a fan", "a great lamp"]
    load().predict(texts)
    server.respond = lambda _: in_words("bad")
    assert load().predict(texts)[:, 0].tolist() == [1, 1, 1]


def test_an_answer_without_a_class_fails_its_text(server, load):
    server.respond = lambda _: in_words("I can't tell if it is good.")
    with pytest.raises(whyword.WhywordError, match="gives no class"):
        load().predict(["a lamp"])


CLASSES = ["no", "spam", "not spam", "A"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("Spam", "spam"),
        ("not spam.", "not spam"),
        ("This message is not spam.", "not spam"),
        ("The message is **spam** because it sells.", "spam"),
        ('```json\n{"label": "spam"}\n```', "spam"),
        ("<think>Is it spam?</think>\n\nNo, it's fine.", "no"),
        ("(A)", "A"),
        ("", None),
        ("A tricky one", None),
        ("No way to tell", None),
        ("spammy", None),
        ("No, I can’t help with that.", None),
        ("I don't think it is spam", None),
        ("Hard to say whether it is spam", None),
        ("spam, not spam or no", None),
        ("<think>Spam. Or", None),
    ],
)
def test_only_an_answer_that_gives_one_class_is_a_label(words, expected):
    column = read_label(words, whyword.Prompted("model", "{text}", CLASSES).answers)
    assert (None if column is None else CLASSES[column]) == expected


def test_a_prompt_holds_a_pair(server, load):
    model = load(prompt="A: {text} B: {text_pair}")
    explanation = whyword.explain(model, ("great {text_pair}", "dull fan"), method="omission", units="words")
    assert server.messages[0] == "A: great {text_pair} B: dull fan"
    scores = dict(zip(explanation.words, explanation.scores, strict=True))
    assert (scores["great"], scores["dull"]) == pytest.approx((0.2, -0.08))
    with pytest.raises(whyword.WhywordError, match=r"Add \{text_pair\}"):
        load().predict([("a", "b")])
