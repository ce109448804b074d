"""The words of a verdict, and the notes on a run."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, permutations

import pandas as pd

from whyword.results.contest import Contest
from whyword.results.figures import Results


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
    if cost:
        spent = f"{cost['table_queries']:,} queries and {cost['table_seconds']:.2g} s"
        found.append(f"WordsWorth's table cost {spent}, counted apart from the texts.")
    return found


def standing(contest: Contest, names: Sequence[str], controls: Sequence[str], texts: int) -> Iterator[str]:
    leaders = contest.leaders(names)
    best = contest.means[leaders[0]]
    area = f"area {best.mean:.3f}, 95% interval {best.low:.3f} to {best.high:.3f}"
    if len(names) == 1:
        yield f"{leaders[0]} is the only method compared, on {texts:,} texts ({area})."
    elif len(leaders) == 1:
        yield f"{leaders[0]} leads on {texts:,} texts ({area})."
    else:
        yield f"{listed(leaders)} are tied for the lead on {texts:,} texts ({leaders[0]}: {area})."
    yield from _too_few(contest, leaders, controls, texts)
    behind = [name for name in contest.ranked(names) if name not in leaders]
    if behind:
        yield f"{listed(behind)} {'is' if len(behind) == 1 else 'are'} behind by more than chance explains."
    # The first of those behind can be tied with the last leader, though another leader beats it.
    ties = [f"{a} with {b}" for a, b in pairwise([*leaders[-1:], *behind]) if not contest.beats(a, b)]
    if ties:
        yield f"Also tied: {listed(ties)}."
    if not controls:
        yield "The run has no random line to compare with."
        return
    worse = [name for name in names if contest.beats(controls[0], name)]
    unclear = [name for name in names if name not in worse and not contest.beats(name, controls[0])]
    if unclear:
        yield f"{listed(unclear)} cannot be told from random."
    if worse:
        yield f"{listed(worse)} {'does' if len(worse) == 1 else 'do'} worse than random."
    if not unclear and not worse:
        yield "Every method beats random." if len(names) > 1 else "It beats random."


def _too_few(contest: Contest, leaders: Sequence[str], controls: Sequence[str], texts: int) -> Iterator[str]:
    best, rivals = leaders[0], [*leaders[1:], *controls]
    seeming = [name for name in rivals if contest.seems_ahead(best, name) and not contest.beats(best, name)]
    if seeming:
        needed = max(contest.texts_to_decide(best, name) or 0 for name in seeming)
        yield (
            f"{best} is steadily ahead of {listed(seeming)} here, but {texts:,} texts are too few to rule out rare "
            "ones that reverse this." + (f" About {needed:,} in all would settle it." if needed else "")
        )


def reach_and_cost(board: pd.DataFrame, leaders: Sequence[str]) -> Iterator[str]:
    if shares := [f"{row.method} {row.share:.0%}" for row in board.dropna(subset="share").itertuples()]:
        yield f"Of the way from random to the best order found: {', '.join(shares)}."
    timed = board.dropna(subset="seconds")
    if costs := [
        f"{method} {seconds:.2g} s and {queries:,.0f} quer{'y' if queries < 1.5 else 'ies'}"
        for method, seconds, queries in zip(timed.method, timed.seconds, timed.queries, strict=True)
    ]:
        yield f"Cost per text: {'; '.join(costs)}."
    timed_leaders = timed[timed.method.isin(leaders)].sort_values("seconds")
    if len(timed_leaders) > 1:
        but = ", apart from those steadily behind" if board.leads.sum() > len(leaders) else ""
        yield f"The cheapest of the leaders is {timed_leaders.method.iloc[0]}{but}."


def second_opinion(main: Contest, second: Contest, names: Sequence[str], removal: str | None) -> str:
    """Scoring by one removal favours the methods that use it, so the same scores are judged under another."""
    if removal is None:
        return "This model allows only deletion, so the order was not checked under a second removal."
    opening = f"Under a second removal ({removal})"
    real = [(a, b) for a, b in permutations(names, 2) if main.beats(a, b)]
    leaders = second.leaders(names)
    leading = f"{listed(leaders)} {'leads' if len(leaders) == 1 else 'lead'}"
    if reversals := [f"{b} beats {a}" for a, b in real if second.beats(b, a)]:
        return f"{opening} the order does not hold: {listed(reversals)}; {leading}."
    if set(leaders) != set(main.leaders(names)):
        return f"{opening} no clear difference is reversed, but {leading}."
    if faded := [f"{a} with {b}" for a, b in real if not second.beats(a, b)]:
        return f"{opening} the lead holds, with new ties behind it: {listed(faded)}."
    return f"{opening} the {'order' if real else 'tie'} holds."
