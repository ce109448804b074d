"""What every kind of model offers, and what only some can do."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from numbers import Integral
from typing import Any, NamedTuple, Protocol

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.errors import WhywordError, blame, check_choice, quoted_list, warn
from whyword.models.outputs import Outputs, Target, Threshold, fit_threshold
from whyword.models.parsing import ParsedText, Row, parse_visible
from whyword.options import OutputKind, Precision
from whyword.text.inputs import as_texts
from whyword.text.units import Span, Splitter, Text, check_length


@dataclass(frozen=True)
class LoadOptions:
    """The keyword arguments of `whyword.load`, which describes them."""

    classes: Sequence[str] | None = None
    outputs: OutputKind | None = None
    precision: Precision = "auto"
    device: str | None = None
    batch_size: int | None = None
    allow_pickle: bool = False
    trust_remote_code: bool = False
    cache: str | None = None
    windows: bool = False
    fixed: Mapping[str, Any] | None = None


class Capability(Enum):
    """Something that a method may need of a model. Each value completes the error message "It needs ..."."""

    CLASSES = "classes, and this model is a regression"
    GRADIENTS = "gradients, which this model does not give"
    GATES = "attention that can be gated, which this model lacks"
    BATCHED_GATES = "gates on many texts at once, which this model lacks"
    ATTENTION = "one attention over the text, which this model lacks"
    TOKENS = "tokens, and this model shows no tokens"
    FIXED_LENGTH = "a model of fixed length, such as the BiLSTM or the CNN"


def resolve_class_names(own_names: Sequence[str], user_names: Sequence[str] | None) -> Sequence[str]:
    """Return the user's class names, or else the model's own. Refuse to put one of its own on another column."""
    own = [name.casefold() for name in own_names]
    given = [name.casefold() for name in user_names or ()]
    for column, name in enumerate(given):
        # Numbers, such as stars, may be renumbered, but not shuffled.
        if name.lstrip("-").isdecimal() and sorted(given) != sorted(own):
            continue
        # As "pos" shortens "positive".
        alike = [other for other in own if min(len(name), len(other)) > 2 and other[: len(name)] == name[: len(other)]]
        meant = [name] if name in own else alike
        if len(meant) == 1 and own[column : column + 1] != meant:
            raise WhywordError(
                f"classes names the model's columns in their order, which is: {', '.join(own_names)}. "
                f"As {', '.join(user_names or ())}, they would be mixed up. Leave classes out."
            )
    return user_names or own_names


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class Internals(Protocol):
    """What can be asked of a network besides its outputs. Results are by unit, and of the target's logit."""

    # The token that gradients start from, where that is neither the pad token nor zeros.
    @property
    def baseline(self) -> str | None: ...

    def has(self, capability: Capability) -> bool: ...

    def path(self, parsed: ParsedText, alphas: Floats, target: Target) -> tuple[Floats, Floats]:
        """The logit at points from the baseline (0) to the text (1), and each unit's part of its slope."""

    def gates(
        self, parsed: ParsedText, gates: Floats, target: Target, with_slopes: bool = True
    ) -> tuple[Floats, Floats]:
        """The logit for each row of gates, and its slope along each gate, or zeros if that is not wanted."""

    def token_effects(self, texts: Sequence[Text], targets: Sequence[int]) -> list[list[tuple[Span, float]]]:
        """For each text, what each of its tokens adds to its target's logit, by the gates at one point."""

    def saliency(self, parsed: ParsedText, target: Target) -> tuple[Floats, Floats]:
        """The norm of the gradient at the embeddings, and its product with them."""

    def attention(self, parsed: ParsedText) -> Floats:
        """The last layer's weights from the position that the head reads, averaged over heads."""


class OnlyGates(NamedTuple):
    """The internals of a model that is built on an `inner` one, and passes on only its gates."""

    inner: "Model"
    gates: Callable[[ParsedText, Floats, Target, bool], tuple[Floats, Floats]]

    def has(self, capability: Capability) -> bool:
        return capability is Capability.GATES and self.inner.has(capability)


class Model(ABC):
    """A text classifier, as `whyword.load` returns it.

    `predict` and the attributes below are public. The rest serves whyword itself.

    Attributes
    ----------
    name : str
        What reports call the model. A saved model is named after its file, its folder or its hub id.
    classes : tuple of str
        The names of its output columns. A function whose classes have no names gets them at its first call.
    precision : str
        "float32" or "bfloat16" for a network that whyword runs, and otherwise "as given".
    threshold : mapping
        For each class that was given one, the probability from which it is predicted.
    """

    precision = "as given"
    path = "function"
    device = "cpu"
    fixed_length: int | None = None
    # The ids of the tokens "mask", "unk" and "pad", as far as the model has them. Removals put them in.
    special: Mapping[str, int] = {}
    # The source's way to say which classes each row has, where that may not follow from the outputs.
    decide: Callable[[Sequence[Row]], Masks] | None = None
    internals: "Internals | None" = None
    # How far a logit was seen to stray, and why it does.
    rounding = 0.0
    noise = 'bfloat16 rounds, which precision="float32" (--precision float32) avoids'
    # Whether the raw outputs are the log-probabilities of a language model's answers.
    prompted = False
    # Whether it only names a class, so that its outputs are 0 and 1. A function shows that with its first answer.
    labels_only = False
    # Whether it counts its requests against a limit, which other processes would not share.
    limited = False
    # Loads the same model in another process, given a device. `load` sets it.
    recipe: Callable[..., "Model"]
    wants_gpu = False

    def __init__(self, name: str, options: LoadOptions, kind: str, classes: Sequence[str] = ()) -> None:
        """`kind` and `classes` are what the source says of its outputs. The user's options overrule them."""
        self.name = name
        self.outputs = Outputs(options.outputs or kind)
        self.threshold: Threshold = {}
        # Empty until the first call, for a function whose classes have no names.
        self.classes = tuple(resolve_class_names(classes, options.classes))

    def __repr__(self) -> str:
        return f"Model({self.name!r}, classes={self.classes}, precision={self.precision!r})"

    def has(self, capability: Capability) -> bool:
        if capability is Capability.CLASSES:
            return not self.outputs.regression
        if capability is Capability.FIXED_LENGTH:
            return bool(self.fixed_length)
        return self.internals is not None and self.internals.has(capability)

    def predict(self, texts: Sequence[Text]) -> Floats:
        """Ask the model about some texts.

        Parameters
        ----------
        texts
            Strings, or pairs of strings.

        Returns
        -------
        numpy.ndarray
            Each class's probability, or the regression value, with shape (texts, classes).

        Examples
        --------
        >>> import whyword
        >>> model = whyword.load(lambda texts: [0.75 if "good" in text else 0.25 for text in texts])
        >>> model.predict(["a good lamp"]).tolist()
        [[0.25, 0.75]]
        """
        self.check_unchanged()
        rows = self.encode(as_texts(texts))
        raw = self.run(rows)
        for row in rows:
            self.check_answered(row)
        for caveat in self.caveats(rows, raw, len(rows)) if rows else ():
            warn(caveat)
        return self.outputs.values(raw)

    def run(self, rows: Sequence[Row]) -> Floats:
        """Raw outputs, with shape (rows, classes)."""
        with blame("The model"):
            raw = self._run(rows) if len(rows) else np.empty((0, len(self.classes)))
        self.classes = self.classes or tuple(str(column) for column in range(raw.shape[1]))
        if raw.shape[1] != len(self.classes):
            classes = f"{len(self.classes)} classes: {quoted_list(self.classes)}"
            raise WhywordError(f"The model returned {raw.shape[1]} columns, but has {classes}.")
        self.check_threshold()
        return raw

    def check_threshold(self) -> None:
        """Raise if the threshold does not suit this model. A function may show that only by answering."""
        if not self.threshold:
            return
        if self.outputs.regression or self.labels_only:
            cause = "is a regression" if self.outputs.regression else "gives only labels"
            raise WhywordError(f"A threshold needs the probabilities of classes, but this model {cause}. Leave it out.")
        if self.classes:
            self.threshold = fit_threshold(self.threshold, self.classes, self.outputs)

    def decisions(self, values: Floats, own: Masks | None = None) -> Masks:
        """The classes that rows with these probabilities get. `own` is what `decide` says of them, if it was asked."""
        decided = self.outputs.likeliest(values) if own is None else own
        if not self.threshold:
            return decided
        cuts = np.array([self.threshold.get(name, np.nan) for name in self.classes])
        if self.outputs.multilabel:
            return np.where(np.isnan(cuts), decided, values >= cuts)
        revised = np.where(np.isnan(cuts), values, np.where(values >= cuts, np.inf, -np.inf))
        # A refusal has no class at any threshold.
        return self.outputs.likeliest(revised) & decided.any(axis=1, keepdims=True)

    def run_afresh(self, row: Row) -> None:
        """Send a row again, past any cache of answers, to see that the model still works."""
        self.run([row])

    def column(self, target: str | int) -> int:
        """The output column of a class name or index."""
        if isinstance(target, Integral) and 0 <= int(target) < len(self.classes):
            return int(target)
        check_choice("class", target, self.classes)
        return self.classes.index(target)

    def alone(self, texts: Sequence[Text]) -> list[Row]:
        """The inputs on which WordsWorth scores single words."""
        return self.encode(texts)

    def at_every_position(self, words: Sequence[str]) -> Floats:
        """Raw outputs with shape (words, length, classes), for each word alone at each position."""
        raise NotImplementedError

    def vocabulary(self) -> list[str]:
        """The whole words that the model knows, if it tells."""
        return []

    def fingerprint(self) -> str | None:
        """A digest of the weights and of what else decides the outputs, if they can be read."""
        return None

    def expect_labels(self, labels: Iterable[str | None]) -> None:  # noqa: B027
        """Tell the model which labels the data has, since a function's first answer may not show them all."""

    def check_answered(self, row: Row) -> None:  # noqa: B027
        """Raise if the outputs for this row, which has been run, say nothing."""

    def caveats(self, rows: Sequence[Row], raw: Floats, whole: int) -> list[str]:
        """List warnings about these outputs. The first `whole` rows are the user's unedited texts."""
        return []

    def announce(self, requests: int) -> None:  # noqa: B027
        """Tell the user how many requests a job may need, if requests to this model can cost money."""

    @property
    def requests_sent(self) -> int:
        """The number of requests sent to a server, retries included. Models that share a limit share this count."""
        return 0

    def share_request_limit(self, other: "Model") -> None:  # noqa: B027
        """From now on, count requests against the other model's limit, if both are behind a server."""

    def check_unchanged(self) -> None:  # noqa: B027
        """Raise if the source has changed in a way that reaches this model."""

    def read(self, text: Text, units: str | Splitter) -> ParsedText:
        """Split the text into units, and find those that the model sees."""
        check_length(text)
        self.check_unchanged()
        return self._read(text, units)

    def _read(self, text: Text, units: str | Splitter) -> ParsedText:
        return parse_visible(text, (), units)

    def encode(self, texts: Sequence[Text]) -> list[Row]:
        """The model's ordinary input for each text."""
        return list(texts)

    @abstractmethod
    def _run(self, rows: Sequence[Row]) -> Floats: ...
