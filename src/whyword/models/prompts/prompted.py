"""A prompt and its classes' answers, as local models and servers both use them."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp

from whyword.arrays import Floats
from whyword.errors import WhywordError, check_count, quoted_list
from whyword.text.units import Text, is_blank, segments

TEXT_PLACEHOLDER = "{text}"
# For the second text of a pair. transformers has the same name for it.
PAIR_PLACEHOLDER = "{text_pair}"
# Below this coverage, the classes' answers hold too little of the probability to be what the model means.
_LOW_COVERAGE = 0.5


@dataclass(frozen=True)
class Prompted:
    """A language model and a prompt, as a classifier. Pass it wherever a model goes.

    A class's probability is its answers' share of the probability of all the classes' answers. Nothing is downloaded
    or sent until it is used as a model.

    Parameters
    ----------
    model : str, path or (model, tokenizer)
        A hub id, a folder, or a loaded language model with its tokenizer. With `server`, the name that the server
        knows.
    prompt : str
        The prompt, which holds ``{text}`` exactly once. For pairs of texts, ``{text_pair}`` follows it, for the second.
    classes : sequence of str, or mapping from str to sequence of str
        Two or more names, each of which stands for its usual spellings: with or without a capital and a leading
        space. Or, for each name, answers that are taken exactly as written.
    server : str, optional
        The address of an OpenAI-compatible server, such as ``http://localhost:8080/v1``. Its key comes from the
        environment variable ``OPENAI_API_KEY``.
    chat : bool, optional
        Whether to use the chat template. By default it is used if there is one. A server always uses it.
    cache : str or path, optional
        The folder that keeps a server's answers. By default it lies in the user's cache folder.
    max_requests : int, optional
        The most requests that may be sent to the server, repeats and checks included. By default there is no limit.
    extra_body : mapping, optional
        Settings to send with every request to the server, such as ``{"reasoning_effort": "none"}``. They replace
        whyword's own, and a value of None leaves a setting out.

    Examples
    --------
    >>> import whyword
    >>> prompt = "Review: {text} Is this review good or bad?"
    >>> source = whyword.Prompted("google/flan-t5-small", prompt, ["bad", "good"])
    >>> source.answers["good"]
    ['good', ' good', 'Good', ' Good']

    A mapping gives the exact answers:

    >>> source = whyword.Prompted("google/flan-t5-small", "Is this spam? {text}", {"ham": ["no"], "spam": ["yes"]})
    >>> source.answers
    {'ham': ['no'], 'spam': ['yes']}
    """

    model: Any
    prompt: str
    classes: Sequence[str] | Mapping[str, Sequence[str]]
    _: KW_ONLY
    server: str | None = None
    chat: bool | None = None
    cache: str | os.PathLike[str] | None = None
    max_requests: int | None = None
    extra_body: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.prompt, str) or self.prompt.count(TEXT_PLACEHOLDER) != 1:
            raise WhywordError(f"A prompt must hold {TEXT_PLACEHOLDER} exactly once, but is {repr(self.prompt)[:80]}.")
        if PAIR_PLACEHOLDER in self.prompt.partition(TEXT_PLACEHOLDER)[0] or self.prompt.count(PAIR_PLACEHOLDER) > 1:
            raise WhywordError(f"A prompt may hold {PAIR_PLACEHOLDER} only once, and only after {TEXT_PLACEHOLDER}.")
        if isinstance(self.classes, Iterator):
            # It can be read only once.
            object.__setattr__(self, "classes", list(self.classes))
        self._check_classes()
        self._check_server_options()

    @property
    def answers(self) -> dict[str, list[str]]:
        """For each class name, the answers that count for it."""
        if not isinstance(self.classes, Mapping):
            return {name: _usual_spellings(name) for name in map(str, self.classes)}
        return {
            str(name): [answers] if isinstance(answers, str) else list(answers)
            for name, answers in self.classes.items()
        }

    def _check_classes(self) -> None:
        if isinstance(self.classes, str) or not isinstance(self.classes, Iterable) or len(self.answers) < 2:
            raise WhywordError(f"A prompt needs two or more classes (--classes a,b), but got {self.classes!r}.")
        if len(self.answers) < len(list(self.classes)):
            raise WhywordError(f"Class names must differ, but are: {quoted_list(self.classes)}.")
        for name, answers in self.answers.items():
            if not answers or not all(isinstance(answer, str) and answer.strip() for answer in answers):
                raise WhywordError(f"The class {name!r} needs answers that are not blank, but has {answers!r}.")
        if names := classes_sharing_an_answer(self.answers):
            raise WhywordError(f"An answer belongs to both {names[0]!r} and {names[1]!r}.")

    def _check_server_options(self) -> None:
        if self.max_requests is not None:
            check_count("max_requests", self.max_requests, 0)
        if self.server is None and (self.cache, self.max_requests, self.extra_body) != (None, None, None):
            raise WhywordError("cache, max_requests and extra_body are for a server. Give server (--server).")
        extra_body = {} if self.extra_body is None else self.extra_body
        if not isinstance(extra_body, Mapping) or {"model", "messages"} & extra_body.keys():
            raise WhywordError('extra_body (--extra-body) must map settings to values, without "model" or "messages".')
        if self.server is not None and (self.chat is False or not isinstance(self.model, str)):
            raise WhywordError("A server takes the model's name, and always applies its chat template.")


def classes_sharing_an_answer(answers_by_class: Mapping[str, Iterable[Any]]) -> list[str]:
    """The first two classes that have an answer in common, or none."""
    class_of: dict[Any, str] = {}
    for name, answers in answers_by_class.items():
        for answer in answers:
            if class_of.setdefault(answer, name) != name:
                return [class_of[answer], name]
    return []


def _usual_spellings(name: str) -> list[str]:
    capitalized = name[:1].upper() + name[1:]
    return list(dict.fromkeys([name, f" {name}", capitalized, f" {capitalized}"]))


def split_prompt(prompt: str) -> list[str]:
    """The prompt's words around its places for texts: two pieces, or three for a pair."""
    before, _, after = prompt.partition(TEXT_PLACEHOLDER)
    return [before, *after.split(PAIR_PLACEHOLDER)]


def texts_for(pieces: Sequence[str], text: Text) -> tuple[str, ...]:
    """The strings that go between the pieces of a prompt."""
    places = len(pieces) - 1
    if len(segments(text)) == places:
        return segments(text)
    if places == 1:
        raise WhywordError(f"This prompt takes single texts, but got a pair. Add {PAIR_PLACEHOLDER} for the second.")
    if is_blank(text):
        return ("", "")
    raise WhywordError(f"This prompt holds {PAIR_PLACEHOLDER}, so it takes pairs, but got a single text.")


def fit_to_prompt(pieces: Sequence[str], text: Text) -> Text:
    """One of whyword's own texts, such as a lone word, as the single text or the pair that the prompt takes."""
    return (text, "") if isinstance(text, str) and len(pieces) > 2 else text


def describe_coverage(
    class_log_probs: Floats, likeliest_tokens: Callable[[int], Sequence[tuple[str, float]]]
) -> list[str]:
    """Warn if the classes hold little of the probability. `likeliest_tokens` says how a row's answer would begin."""
    coverages = np.exp(logsumexp(class_log_probs, axis=1))
    if np.median(coverages) >= _LOW_COVERAGE:
        return []
    row = int(np.argsort(coverages)[(len(coverages) - 1) // 2])
    advice = describe_likeliest(likeliest_tokens(row))
    return [f"The classes' answers hold only {100 * coverages[row]:.2g}% of the probability. {advice}"]


def describe_likeliest(tokens: Sequence[tuple[str, float]]) -> str:
    """Say what the model would rather answer, given its first tokens and their log-probabilities, likeliest first."""
    listing = ", ".join(f"{token!r} ({np.exp(log_prob):.0%})" for token, log_prob in tokens[:3])
    return f"The model most often begins with {listing}. Ask for one of the classes, or name its answers in classes."
