import warnings
from functools import cache

import numpy as np
import pytest
import tiny
import torch
import transformers

import whyword
from whyword.models.prompts.language_model import PromptTemplate

PROMPT = 'A cat naps indoors. An animal rests. This example is {plain}: "{text}" The film was'
ANSWERS = {"yes": [" good", " tasty cheese"], "no": [" dreadful", " not good sound", " not"]}
TEXTS = ["Loud fan, good screen.", "", "ly put {text} down {0}", " a cheese\n"]
CHAT = "{% for m in messages %}<|end|>user {{ m.content | trim }}<|end|>{% endfor %} an"
CAUSAL = {
    "llama": {},
    "gpt2": {"n_positions": 200},
    # A window shorter than the prompt, and positions from the mask: neither can take the tree.
    "mistral": {"sliding_window": 40},
    "bloom": {},
}


@cache
def language_model(family):
    kind, size = (tiny.FAMILIES | tiny.OTHERS).get(family, tiny.OTHERS["llama"])
    tokenizer = tiny.tokenizer_of(kind)
    tokenizer.model_max_length = 200
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(tokenizer), initializer_range=0.2, **size | CAUSAL.get(family, {})
    )
    auto = transformers.AutoModelForSeq2SeqLM if family == "t5" else transformers.AutoModelForCausalLM
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        return auto.from_config(config).eval(), tokenizer


def plain(pair, ids, answers=ANSWERS):
    """Each class's share and the coverage, with one ordinary call for each answer."""
    network, tokenizer = pair

    def probability(answer):
        tokens = tokenizer(answer, add_special_tokens=False).input_ids
        with torch.no_grad():
            if network.config.is_encoder_decoder:
                logits = network(torch.tensor([ids]), labels=torch.tensor([tokens])).logits[0]
            else:
                logits = network(torch.tensor([ids + tokens[:-1]])).logits[0, len(ids) - 1 :]
        return float(logits.double().softmax(-1)[range(len(tokens)), tokens].prod())

    every = [answer for spellings in answers.values() for answer in spellings]
    alone = {a: probability(a) - sum(probability(b) for b in every if b.startswith(a + " ")) for a in every}
    sums = np.array([sum(alone[answer] for answer in spellings) for spellings in answers.values()])
    return sums / sums.sum(), sums.sum()


def ids_of(pair, text, prompt=PROMPT):
    return pair[1](prompt.replace("{text}", text)).input_ids


@pytest.mark.parametrize("family", [*CAUSAL, "t5"])
@pytest.mark.parametrize("prompt", [PROMPT, PROMPT.replace('"{text}" ', "dread{text}s "), "{text} The film was"])
def test_probabilities_equal_plain_calls(family, prompt):
    pair = language_model(family)
    model = whyword.load(whyword.Prompted(pair, prompt, ANSWERS))
    expected = [plain(pair, ids_of(pair, text, prompt))[0] for text in TEXTS]
    assert model.predict(TEXTS) == pytest.approx(np.array(expected), abs=1e-5)
    assert model.path == "tree" or family not in ("llama", "gpt2")


@pytest.mark.parametrize("family", ["gpt2", "llama", "mistral", "t5"])
def test_only_the_text_is_explained_and_gates_and_gradients_add_up(family):
    pair = language_model(family)
    model = whyword.load(whyword.Prompted(pair, PROMPT, ANSWERS))
    with pytest.warns(whyword.WhywordWarning, match="most often begins with"):
        explanation = whyword.explain(model, "Loud fan, good", method="omission", target=0)
    (whole, _), coverage = plain(pair, ids_of(pair, "Loud fan, good"))
    assert explanation.words == ["Loud", "fan", ",", "good"]
    assert explanation.scores[3] == pytest.approx(whole - plain(pair, ids_of(pair, "Loud fan,"))[0][0], abs=1e-5)
    assert explanation.details["coverage"] == pytest.approx(coverage, rel=1e-4)
    for method in (whyword.Gates(points=40), whyword.IntegratedGradients(steps=100)):
        details = whyword.explain(model, "Loud fan, good", method=method, scale="logit").details
        assert details["gap"] < 0.05 * abs(details["change"])


def test_the_prefix_is_read_once_and_shared_beginnings_too():
    network, tokenizer = language_model("llama")
    model = whyword.load(whyword.Prompted((network, tokenizer), "The film was a story. " * 15 + PROMPT, ["good", "a"]))
    read = []
    model.word_layers[0].register_forward_hook(lambda _, inputs, __: read.append(inputs[0].numel()))
    rows = model.encode([f"A cat naps indoors {word}" for word in ("good", "plain", "sport")])
    model.run(rows)
    assert len(read) == 1
    assert (
        read[0]
        < sum(row.shape[1] for row in rows)
        < len(ids_of((network, tokenizer), "", model.template.pieces[0])) * 2
    )


def test_a_bare_name_stands_for_its_spellings():
    pair = language_model("llama")
    spelled = {name: [name, f" {name}", name.title(), f" {name.title()}"] for name in ("good", "plain")}
    probabilities = whyword.load(whyword.Prompted(pair, "{text}:", list(spelled))).predict(["A cat"])
    assert probabilities[0] == pytest.approx(plain(pair, ids_of(pair, "A cat", "{text}:"), spelled)[0], abs=1e-5)


def test_the_chat_template_is_used_and_control_tokens_in_a_text_stay_text():
    network, tokenizer = language_model.__wrapped__("llama")
    tokenizer.chat_template = CHAT
    model = whyword.load(whyword.Prompted((network, tokenizer), "Rate {text}", ANSWERS))
    end, text = [tokenizer.eos_token_id], "a <|end|> cat "
    ids = [*end, *tokenizer(f"user Rate {text.strip()}", split_special_tokens=True).input_ids, *end]
    assert model.predict([text])[0] == pytest.approx(
        plain((network, tokenizer), ids + tokenizer(" an").input_ids)[0], abs=1e-5
    )
    bare = whyword.load(whyword.Prompted((network, tokenizer), "Rate {text}", ANSWERS, chat=False))
    assert bare.predict(["a"])[0] == pytest.approx(
        plain((network, tokenizer), tokenizer("Rate a").input_ids)[0], abs=1e-5
    )


@pytest.mark.parametrize("family", ["gpt2", "t5"])
def test_a_long_text_is_cut_and_the_prompt_is_not(family):
    pair, text = language_model(family), "good screen " * 150
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        explanation = whyword.explain(whyword.Prompted(pair, PROMPT, ANSWERS), text, method="random", target=0)
    seen = text[: explanation.unseen[0].start]
    assert 190 < len(ids_of(pair, seen)) <= 200
    assert explanation.probability == pytest.approx(plain(pair, ids_of(pair, seen))[0][0], abs=1e-5)
    assert any("was cut" in str(warning.message) for warning in caught)


def test_a_run_refuses_another_prompt(tmp_path):
    def run(prompt):
        source = whyword.Prompted(language_model("llama"), prompt, ANSWERS)
        return whyword.evaluate(source, TEXTS[:1], methods=["omission"], out=tmp_path, budget=20, progress=False)

    assert not run(PROMPT).partial
    with pytest.raises(whyword.WhywordError, match="prompt"):
        run(PROMPT + ".")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prompt": "no place"}, "exactly once"),
        ({"prompt": "{text_pair} {text}"}, "only after"),
        ({"classes": ["one"]}, "two or more"),
        ({"classes": {"a": ["x"], "b": ["x"]}}, "belongs to both"),
        ({"prompt": "a " * 300 + "{text}"}, "The prompt takes"),
        ({"chat": True}, "no chat template"),
        ({"max_requests": 3}, "for a server"),
        ({"model": tiny.shared("bert")}, "cannot answer a prompt"),
    ],
)
def test_bad_requests_are_named(changes, message):
    arguments = {"model": language_model("llama"), "prompt": PROMPT, "classes": ANSWERS} | changes
    with pytest.raises(whyword.WhywordError, match=message):
        whyword.load(whyword.Prompted(**arguments))


PAIR_PROMPT = 'A cat naps indoors. An animal rests. "{text}" This example is: {text_pair} The film was'


def ids_of_pair(pair, first, second):
    return pair[1](PAIR_PROMPT.replace("{text_pair}", second).replace("{text}", first)).input_ids


@pytest.mark.parametrize("family", ["llama", "t5"])
def test_a_prompt_holds_a_pair_and_cuts_its_longer_text(family):
    pair = language_model(family)
    model = whyword.load(whyword.Prompted(pair, PAIR_PROMPT, ANSWERS))
    explanation = whyword.explain(model, ("Loud fan", "good screen"), method="omission", target=0)
    whole, *without = (
        plain(pair, ids_of_pair(pair, *texts))[0][0]
        for texts in [("Loud fan", "good screen"), ("Loud", "good screen"), ("Loud fan", "good")]
    )
    assert explanation.words == ["Loud", "fan", "good", "screen"]
    assert explanation.scores[[1, 3]] == pytest.approx(whole - np.array(without), abs=1e-5)

    long = "good screen " * 150
    assert [span.segment for span in model.read((long, "Loud fan"), "words").unseen] == [0]
    first, second = model.read((long, long), "words").unseen
    assert abs(first.start - second.start) < 0.1 * first.start
    assert 190 < len(ids_of_pair(pair, long[: first.start], long[: second.start])) <= 200
    with pytest.raises(whyword.WhywordError, match="takes pairs"):
        model.predict(["Loud fan"])


def template_of(chat_template, prompt="{text}"):
    tokenizer = tiny.tokenizer_of("decoder")
    tokenizer.chat_template = chat_template
    return PromptTemplate(tokenizer, prompt, chat=None)


def test_neither_text_of_a_pair_can_close_the_turn():
    template = template_of(CHAT, "Rate {text} and {text_pair}")
    ids = template.tokenize(("a <|end|> cat", "<|end|> a"), 200).ids
    assert ids.count(template.tokenizer.eos_token_id) == 2


def test_reasoning_that_a_template_opens_is_closed():
    assert template_of("{{ messages[0].content }} Answer <think>\n").pieces[-1].split() == [
        "Answer",
        "<think>",
        "</think>",
    ]


def test_a_template_is_always_told_the_same_day():
    assert template_of("{{ strftime_now('%d %b %Y') }}: {{ messages[0].content }}").pieces[0] == "26 Jul 2024: "
