"""The caveats that can come with a counterfactual."""

from collections.abc import Sequence

from whyword.counterfactuals.result import Counterfactual
from whyword.counterfactuals.search import is_strained
from whyword.counterfactuals.trials import Flip

UNKNOWN_LANGUAGE = (
    "The masked model {source} knows too few words of this text's language, so what it proposes may be nonsense. "
    "Name one for that language with --masked-model, or use --delete-only."
)
_LABELS_ONLY = "The model gave only 0 and 1, which cannot guide the search, so it may have missed a smaller edit."
_NOT_FLUENT = "No fluent edit was found to change the decision, so this one may read badly."
_NOT_MINIMAL = "The search ended before it had shown that every edit is needed."
_ONLY_DELETED = "Words were only deleted. With a masked language model, the search also replaces words."
_KEPT = "The decision may rest on the words that you asked to keep, which were not edited."


def describe_search(result: Counterfactual, offers: Sequence[Flip], only_deletes: bool, keeps: bool) -> list[str]:
    """List the caveats that apply to a finished search, whose best flip is the first of `offers`."""
    applies = {
        _LABELS_ONLY: result.labels_only,
        _NOT_FLUENT: result.found and offers and is_strained(offers[0]),
        _NOT_MINIMAL: result.found and offers and not offers[0].is_minimal,
        _ONLY_DELETED: result.reason == "exhausted" and only_deletes,
        _KEPT: not result.found and keeps,
    }
    return [note for note in applies if applies[note]]
