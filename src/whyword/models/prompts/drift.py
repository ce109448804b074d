"""Whether a server still answers as it did. Ollama and vLLM give a model's name whatever its weights."""

from collections.abc import Callable
from itertools import combinations
from math import inf

from whyword.models.prompts.replies import Form, ServerAnswer

# A sure model's first token hardly moves with its weights, but the log-probabilities of the next ones do.
_COMPARED_TOKENS = 5
# Just over one step of bfloat16 at the size of a usual logit.
_ROUNDING = 0.15
# One model's answers vary by less than this. llama.cpp's first answer after its start was up to 0.23 off.
CLEAR_DRIFT = 0.5
# Further answers that show how much a server varies anyway, and how many times that much counts as a change.
_SECOND_LOOKS = 2
_TIMES_THE_NOISE = 3


def measure_drift(old: ServerAnswer, form: Form, ask_again: Callable[[], ServerAnswer]) -> float:
    """Ask a message again, and return how far the new answers lie from the old one, or 0 if noise explains it."""
    fresh = [ask_again()]
    if _distance(old, fresh[0], form) <= _ROUNDING:
        return 0
    fresh += [ask_again() for _ in range(_SECOND_LOOKS)]
    noise = max(_distance(first, second, form) for first, second in combinations(fresh, 2))
    nearest = min(_distance(old, answer, form) for answer in fresh)
    return nearest if nearest > max(_ROUNDING, _TIMES_THE_NOISE * noise) else 0


def _distance(first: ServerAnswer, second: ServerAnswer, form: Form) -> float:
    """The largest change in a likely token's log-probability. Answers of other kinds are infinitely far apart."""
    if first.served_model != second.served_model or first.is_refusal != second.is_refusal:
        return inf
    if first.prompt_tokens != second.prompt_tokens:
        # The tokenizer, the chat template or the context is another.
        return inf
    if form is Form.WORDS:
        # What follows the first sentence varies even at temperature 0.
        return 0 if _opening(first) == _opening(second) else inf
    if not first.top_tokens or not second.top_tokens:
        return 0 if first.top_tokens == second.top_tokens else inf
    return max(_largest_fall(first, second), _largest_fall(second, first))


def _opening(answer: ServerAnswer) -> str:
    """The first sentence, in lower case."""
    return answer.words.strip().casefold().partition("\n")[0].partition(".")[0]


def _largest_fall(before: ServerAnswer, after: ServerAnswer) -> float:
    # Reversed, so that of two tokens with one spelling the likelier stays.
    log_probs = dict(reversed(after.likeliest()))
    likely = before.likeliest()[:_COMPARED_TOKENS]
    if likely[0][0] not in log_probs:
        return inf
    # A token that is no longer shown has fallen at least to the last one shown.
    floor = min(log_probs.values())
    return max(log_prob - log_probs.get(token, floor) for token, log_prob in likely)
