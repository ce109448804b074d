"""What a user should know beside a counterfactual."""

from collections.abc import Sequence

from whyword.counterfactuals.result import Counterfactual
from whyword.counterfactuals.search import is_strained
from whyword.counterfactuals.trials import Flip
from whyword.models.parsing import ParsedText
from whyword.text.units import segments


def describe_cut(parsed: ParsedText) -> list[str]:
    if not parsed.unseen:
        return []
    cut = sum(span.end - span.start for span in parsed.unseen)
    length = sum(map(len, segments(parsed.text)))
    return [
        f"The text was cut at the model's length limit: {cut:,} of its {length:,} characters are not seen or edited, "
        "and a deletion may bring some into view. windows=True (--windows) reads it all."
    ]


def describe_unknown_language(masked_source: str) -> str:
    return (
        f"The masked model {masked_source} knows too few words of this text's language, so what it proposes may be "
        "nonsense. Give masked_model (--masked-model) one for that language, or None (--delete-only)."
    )


def describe_search(result: Counterfactual, offers: Sequence[Flip], only_deletes: bool, keeps: bool) -> list[str]:
    notes = []
    if result.labels_only:
        notes.append(
            "The model gave only 0 and 1, so the search could not see what brings it nearer. The edit may be larger "
            "than it need be, and a change that needs several new words is out of reach."
        )
    if result.found and offers and is_strained(offers[0]):
        notes.append("No fluent edit was found to change the decision, so this one may read badly.")
    if result.found and offers and not offers[0].is_minimal:
        notes.append("The search ended before it had shown that every edit is needed.")
    if result.reason == "exhausted" and only_deletes:
        notes.append(
            "Words were only deleted. Without --delete-only (masked_model=None), a language model proposes others too."
        )
    if not result.found and keeps:
        notes.append("The decision may rest on the words that keep protects (--keep), which were not edited.")
    return notes
