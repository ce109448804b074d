"""A prompted language model: omission beside Captum's LLMAttribution, on the same model, prompt and words."""

import harness
import numpy as np
import torch
from captum.attr import FeatureAblation, LLMAttribution, TextTemplateInput
from transformers import AutoModelForCausalLM, AutoTokenizer

import whyword

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ANSWERS = {"negative": [" negative"], "positive": [" positive"]}
# Model-written examples.
EXAMPLES = {
    "A warm and funny film that earns every one of its tears, and never once talks down to its audience.": "positive",
    "The plot goes nowhere for two hours, and the actors look as bored as the people in the seats.": "negative",
    "Beautifully shot and quietly moving, with a lead performance that stays with you for days.": "positive",
    "A loud, witless sequel that nobody asked for and that nobody will remember by next summer.": "negative",
    "The jokes land, the songs are catchy, and the whole cast is clearly having a wonderful time.": "positive",
    "It wants to be a thriller, but every twist can be seen coming from the opening credits.": "negative",
    "A small story, told with such care and honesty that it feels much larger than it is.": "positive",
    "Clumsy dialogue and flat direction waste what might have been an interesting idea.": "negative",
}
PROMPT = "Say whether each review of a film is positive or negative.\n\n"
PROMPT += "".join(f"Review: {text}\nSentiment: {label}\n\n" for text, label in EXAMPLES.items())
PROMPT += "Review: {text}\nSentiment:"


def omission(args):
    """Eight SST-2 validation sentences, in turns, in float32."""
    with harness.meter() as loading:
        pair = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32), AutoTokenizer.from_pretrained(MODEL)
        model = whyword.load(whyword.Prompted(pair, PROMPT, ANSWERS, chat=False))
    peer = LLMAttribution(FeatureAblation(pair[0]), pair[1])
    print(f"The prompt has {len(pair[1](PROMPT).input_ids)} tokens. Loading took {loading.seconds:.1f} s.")
    rows = []
    for text in ["fine film", *harness.sentences(args)[:8]]:
        words = model.read(text, "words").words
        text = " ".join(words)
        with harness.meter() as ours:
            explanation = whyword.explain(model, text, method="omission", scale="logit", target=1, progress=False)
        given = TextTemplateInput(lambda *kept: PROMPT.replace("{text}", " ".join(filter(None, kept))), words)
        with harness.meter() as theirs, torch.no_grad():
            scores = peer.attribute(given, target=" positive").seq_attr.numpy()
        ids = pair[1](PROMPT.replace("{text}", text), return_tensors="pt").input_ids
        with torch.no_grad():
            answer_ids = [pair[1](spellings[0]).input_ids[0] for spellings in ANSWERS.values()]
            plain = pair[0](ids).logits[0, -1, answer_ids].softmax(-1)
        agreement = np.corrcoef(scores, explanation.scores)[0, 1], abs(float(plain[1]) - explanation.probability)
        rows.append((theirs.seconds, ours.seconds, ours.peak, *agreement))
    # The first text warms both sides up.
    theirs, ours, peak, correlation, error = np.array(rows[1:]).T
    print(f"Captum {theirs.mean():.1f} s, whyword {ours.mean():.2f} s: {theirs.sum() / ours.sum():.1f} times")
    print(f"Peak {peak.max():,.0f} MB; correlation {correlation.mean():.2f}; largest error {error.max():.1e}")


if __name__ == "__main__":
    harness.run(omission)
