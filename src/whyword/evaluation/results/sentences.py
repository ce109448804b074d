"""The words of a verdict, and the notes on a run."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, permutations

import pandas as pd

from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.paired_tests import PairedTests
from whyword.metrics.catalogue import METRICS
from whyword.text.labels import label_order_warnings


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def notes(results: Results) -> list[str]:
    counts, total, cost = results.counts, len(results.items), results.table_cost
    repeats = total - len({*results.originals})
    of_texts = {
        "were skipped: they are blank, or the model sees nothing of them.": counts["blank"],
        "were cut at the model's length limit. What it does not see is not scored.": counts["cut"],
        f"failed, and the next run tries them again. The first cause: {results.failure}": counts["failed"],
        "are not finished. Evaluate them again to go on.": counts["pending"],
        "repeat an earlier one. They count in means, but neither in the verdict nor to narrow intervals.": repeats,
    }
    found = [f"{count:,} of {total:,} texts {note}" for note, count in of_texts.items() if count]
    for method, caveats in results.caveats.items():
        found.append(f"{method} has a caveat on {len(caveats):,} text(s). The first: {caveats[0]}")
    for method, picks in results.picks.items():
        found.append(
            f"{method} picked {listed(f'{name} for {count:,}' for name, count in picks.most_common())} text(s)."
        )
    found += label_order_warnings(results.confusion, results.manifest.model.classes)
    if cost:
        spent = f"{cost['table_queries']:,} queries and {cost['table_seconds']:.2g} s"
        found.append(f"WordsWorth's table cost {spent}, counted apart from the texts.")
    return found


def advice(advised: pd.DataFrame, leaders: Sequence[str], methods: int, metric: str, texts: int) -> str:
    """`advised` holds the leaderboard's rows of the methods that are level at the top, the cheapest first."""
    if advised.empty:
        return f"No method can be told to be better than random on these {texts:,} texts, so there is no leader."
    first = advised.iloc[0]
    cost = "" if pd.isna(first.seconds) else f", at {_cost(first.seconds, first.queries)} a text"
    best = "the most faithful" if metric == "area" else f"the best by {metric.replace('_', ' ')}"
    if 1 < len(advised) < len(leaders):
        why = f"the cheapest of those that look {best} so far ({listed(advised.method)})"
    elif len(advised) > 1:
        why = f"the cheapest of the {_spelled(len(advised))} methods that are tied as {best}"
    elif methods == 1:
        why = "the only method compared"
    else:
        why = best if len(leaders) == 1 else f"{best} so far"
    return f"Use {first.method}: it is {why}{cost}."


def meaning(results: Results, method: str, k: int, drops: Sequence[float]) -> Iterator[str]:
    """`drops` are the method's and, if there is one, random's."""
    if any(map(math.isnan, drops)):
        return
    units = results.manifest.fixed.units
    noun = {"words": "word", "types": "word", "tokens": "token", "sentences": "sentence"}.get(units, "unit")
    top, chance = (f"{_spelled(k)} {noun}s", f"{_spelled(k)} random {noun}s") if k > 1 else (noun, f"a random {noun}")
    output = "model's value" if results.manifest.model.regression else "probability"
    sizes = [f"{abs(drop):.2f}" if abs(drop) >= 0.01 else f"{abs(drop):.2g}" for drop in drops]
    verbs = ["raises" if drop < 0 else "lowers" for drop in drops]
    randomly = "".join(
        f"; {chance}, by {size}" if verb == verbs[0] else f"; removing {chance} {verb} it by {size}"
        for verb, size in zip(verbs[1:], sizes[1:], strict=True)
    )
    yield f"Removing the top {top} of {method} {verbs[0]} the {output} by {sizes[0]}{randomly}."


def _spelled(count: int) -> str:
    return (
        ["two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"][count - 2]
        if 2 <= count <= 10
        else f"{count:,}"
    )


def _cost(seconds: float, queries: float) -> str:
    time = f"{seconds:,.0f}" if seconds >= 10 else f"{seconds:.2g}" if seconds >= 1e-3 else "under 0.001"
    return f"{time} s and {queries:,.0f} quer{'y' if queries < 1.5 else 'ies'}"


def standing(
    contest: PairedTests, names: Sequence[str], controls: Sequence[str], metric: str, texts: int, front: Sequence[str]
) -> Iterator[str]:
    leaders, led = contest.leaders(names), bool(front)
    leaders = [*front, *(name for name in leaders if name not in front)]
    best = contest.means[leaders[0]]
    figure = f"{metric.replace('_', ' ')} {best.mean:.3f}, 95% interval {best.low:.3f} to {best.high:.3f}"
    if not led or len(names) == 1:
        yield f"{leaders[0]} has {figure}, on {texts:,} texts."
    elif len(leaders) == 1:
        yield f"{leaders[0]} leads on {texts:,} texts ({figure})."
    elif len(front) < len(leaders):
        yield (
            f"{listed(front)} {'looks' if len(front) == 1 else 'look'} best on {texts:,} texts ({leaders[0]}: "
            f"{figure}), but {listed(leaders[len(front) :])} cannot be ruled out yet."
        )
    else:
        yield f"{listed(leaders)} are tied for the lead on {texts:,} texts ({leaders[0]}: {figure})."
    yield from _more_texts(contest, leaders[0], [*leaders[1:], *controls] if led else controls, texts)
    behind = [name for name in contest.ranked(names) if name not in leaders]
    if behind:
        yield f"{listed(behind)} {'is' if len(behind) == 1 else 'are'} behind by more than chance explains."
    # The first of those behind can be tied with the last leader, though another leader beats it.
    ties = [f"{a} with {b}" for a, b in pairwise([*leaders[-1:], *behind]) if not contest.beats(a, b)]
    if ties:
        yield f"Also tied, further down: {listed(ties)}."
    if not controls:
        yield from () if METRICS[metric].table == "cost" else ["The run has no random line to compare with."]
        return
    worse = [name for name in names if contest.beats(controls[0], name)]
    unclear = [name for name in names if name not in worse and not contest.is_ahead(name, controls[0])]
    if unclear:
        yield f"{listed(unclear)} cannot be told from random."
    if worse:
        yield f"{listed(worse)} {'does' if len(worse) == 1 else 'do'} worse than random."
    if all(contest.beats(name, controls[0]) for name in names):
        yield "Every method beats random." if len(names) > 1 else "It beats random."


def _more_texts(contest: PairedTests, best: str, rivals: Sequence[str], texts: int) -> Iterator[str]:
    tied = [name for name in rivals if not contest.beats(best, name)]
    if seeming := [name for name in tied if contest.seems_ahead(best, name)]:
        needed = max(contest.texts_to_decide(best, name) or 0 for name in seeming)
        yield (
            f"{best} is steadily ahead of {listed(seeming)} here, but {texts:,} texts are too few to rule out rare "
            "ones that reverse this."
            + (f" If the lead stays, about {max(needed - texts, 1):,} more texts would settle it." if needed else "")
        )
    for rival in [name for name in tied if name not in seeming][:1]:
        if more := contest.texts_to_decide(best, rival):
            yield f"If its lead over {rival} stays as it is, about {max(more - texts, 1):,} more texts would decide it."
        else:
            yield f"Even 100,000 more texts would not decide for {best} against {rival}."


def reach_and_cost(board: pd.DataFrame) -> Iterator[str]:
    if shares := [f"{row.method} {row.share:.0%}" for row in board.dropna(subset="share").itertuples()]:
        yield f"Of the way from random to the best order found: {', '.join(shares)}."
    timed = board.dropna(subset="seconds")
    if len(timed) > 1:
        costs = zip(timed.method, map(_cost, timed.seconds, timed.queries), strict=True)
        yield f"Cost per text: {'; '.join(map(' '.join, costs))}."


def second_opinion(
    main: PairedTests, second: PairedTests, names: Sequence[str], removal: str, controls: Sequence[str]
) -> str:
    """Scoring by one removal favours the methods that use it, so the same scores are judged under another."""
    opening = f"Under a second removal ({removal})"
    real = [(a, b) for a, b in permutations(names, 2) if main.beats(a, b)]
    leaders, first = second.leaders(names), main.leaders(names)
    leading = f"{listed(leaders)} {'leads' if len(leaders) == 1 else 'lead'}"
    learnt = " A method that wins only under its own removal has learnt the metric."
    if reversals := [f"{b} beats {a}" for a, b in real if second.beats(b, a)]:
        lost = learnt if not {*leaders} & {*first} else ""
        return f"{opening} the order does not hold: {listed(reversals)}; {leading}.{lost}"
    if not any(all(second.is_ahead(name, control) for control in controls) for name in first):
        return f"{opening} the lead does not hold: {listed(first)} cannot be told to be better than random there."
    if set(leaders) != set(first):
        return f"{opening} no clear difference is reversed, but {leading}."
    if faded := [f"{a} with {b}" for a, b in real if not second.beats(a, b)]:
        return f"{opening} the lead holds, with new ties behind it: {listed(faded)}."
    return f"{opening} the {'order' if real else 'tie' if len(names) > 1 else 'lead over random'} holds."
