"""What a model leans on, and what the data gives away that it does not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from scipy import stats

from whyword.audits.corpus import Corpus
from whyword.audits.overlap import covers, joint_name, merged, within
from whyword.audits.screening import Candidate
from whyword.audits.trials import Effect, chance

# An effect on the logit is negligible below this share of the logits' spread between texts, and never above the cap.
_NEGLIGIBLE_SHARE, _NEGLIGIBLE_CAP = 0.05, 0.25
_FALSE_DISCOVERIES = 0.05
# So that a large effect counts even where these texts show no association.
_LEAST_PURITY = 0.1


@dataclass(frozen=True, eq=False)
class Tested:
    cue: Candidate
    removed: Effect
    inserted: Effect


@dataclass(frozen=True, eq=False)
class Reliance(Tested):
    # "no" only where both effects are shown to be negligible.
    used: Literal["yes", "no", "unclear"]
    # The larger of the effects that are real, on the logit.
    effect: float
    weight: float
    # The overlapping patterns that this one stands for.
    variants: Sequence["Reliance"] = ()

    @property
    def name(self) -> str:
        return joint_name(self.cue, (own.cue for own in self.variants))


def judge(corpus: Corpus, tested: Sequence[Tested]) -> list[Reliance]:
    """The weightiest first, with overlapping patterns as one."""
    effects = [effect for own in tested for effect in (own.removed, own.inserted)]
    real = stats.false_discovery_control([chance(effect.logits) for effect in effects]) < _FALSE_DISCOVERIES
    spreads = corpus.answers.logits.std(axis=0)
    judged = []
    for own, shown in zip(tested, real.reshape(-1, 2), strict=True):
        negligible = min(_NEGLIGIBLE_SHARE * spreads[own.cue.side], _NEGLIGIBLE_CAP) + 1e-9
        both = own.removed, own.inserted
        found = [each.logit for each, sure in zip(both, shown, strict=True) if sure and abs(each.logit) > negligible]
        used = "yes" if found else "no" if all(_at_most(each) < negligible for each in both) else "unclear"
        effect = max(found, key=abs, default=0.0)
        judged.append(Reliance(own.cue, *both, used, effect, _weight(own.cue, found)))  # type: ignore[arg-type]

    def absorbs(first: Reliance, other: Reliance) -> bool:
        if other.used == "yes":
            return abs(other.effect) <= 1.5 * abs(first.effect) and within(corpus.texts, first.cue, other.cue)
        return covers(corpus.texts, first.cue, other.cue)

    ranked = sorted(judged, key=lambda own: (-own.weight, -own.cue.strength))
    return [replace(first, variants=others) for first, *others in merged(ranked, absorbs)]


def _weight(cue: Candidate, effects: Sequence[float]) -> float:
    """A shortcut is told by how surely it sets the class, more than by how many texts hold it.

    The smaller effect counts a little, so that a whole cue comes before a part that only breaks it.
    """
    sizes = sorted(map(abs, effects), reverse=True)
    effect = sum(share * size for share, size in zip((1, 0.25), sizes, strict=False))
    return float(effect * max(cue.strength, 1e-4) ** 0.25 * max(cue.purity, _LEAST_PURITY))


def _at_most(effect: Effect) -> float:
    """The far end of the effect's 95% interval."""
    if len(effect.rows) < 2:
        return math.inf
    return abs(effect.logit) + float(stats.t.ppf(0.975, len(effect.rows) - 1) * stats.sem(effect.logits))


def leaks(corpus: Corpus, reliance: Sequence[Reliance]) -> list[Reliance]:
    """The patterns that give the label away, beyond chance among all that were screened, without being used."""
    if corpus.labels is None:
        return []
    beyond_chance = stats.norm.isf(0.025 / max(len(corpus.index), 1)) / math.sqrt((corpus.known & corpus.first).sum())
    strongest = max((own.cue.association for own in reliance), default=0)
    least = max(beyond_chance, strongest / 4)
    found = [own for own in reliance if own.used != "yes" and own.cue.association >= least]
    # A word that merely comes more often in one class is no leak.
    found = [own for own in found if own.cue.hits >= 0.85 * corpus.known[own.cue.rows].sum()]
    # Nor is a piece of a pattern that the model does use.
    used = [own.cue for first in reliance for own in (first, *first.variants) if own.used == "yes"]
    found = [own for own in found if not any(within(corpus.texts, cue, own.cue) for cue in used)]
    return sorted(found, key=lambda own: -own.cue.association)
