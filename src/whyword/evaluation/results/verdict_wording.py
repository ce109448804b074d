"""The sentences of a verdict."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise, permutations

import pandas as pd

from whyword.display.wording import join_names
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.paired_tests import MAX_SAMPLE_SIZE, PairedTests
from whyword.metrics.catalogue import METRICS

_UNIT_NOUNS = {"words": "word", "types": "word", "tokens": "token", "sentences": "sentence"}
_NUMBER_WORDS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six", 7: "seven", 8: "eight", 9: "nine", 10: "ten"}
# Two decimals would show a smaller drop as about 0.
_SMALL_DROP = 0.01
# From here on, two significant digits are whole seconds.
_WHOLE_SECONDS = 10
# A shorter time is called "under" this.
_SHORTEST_SECONDS = 0.001


def has_promise(tests: PairedTests, methods: Sequence[str], controls: Sequence[str]) -> bool:
    """Whether the best method looks better than random, be that certain or not."""
    best = tests.rank(methods)[0]
    return all(tests.seems_ahead(best, control) for control in controls)


def withhold_advice(tests: PairedTests, methods: Sequence[str], controls: Sequence[str], text_count: int) -> str:
    """Say that there is no leader, and whether more texts are likely to give one."""
    best = tests.rank(methods)[0]
    if has_promise(tests, methods, controls):
        return f"There is no leader yet: {best} looks best, but {text_count:,} texts do not show that it beats random."
    return f"No method can be told to be better than random on these {text_count:,} texts, so there is no leader."


def advise_method(front_rows: pd.DataFrame, leaders: Sequence[str], method_count: int, metric: str) -> str:
    """Say which method to use. `front_rows` are the front runners' rows of the leaderboard, the cheapest first."""
    best = "the most faithful" if metric == "area" else f"the best by {metric.replace('_', ' ')}"
    if 1 < len(front_rows) < len(leaders):
        reason = f"the cheapest of those that look {best} so far ({join_names(front_rows.method)})"
    elif len(front_rows) > 1:
        reason = f"the cheapest of the {_spell_number(len(front_rows))} methods that are tied as {best}"
    elif method_count == 1:
        reason = "the only method compared"
    elif len(leaders) == 1:
        reason = best
    else:
        reason = f"{best} so far"

    cheapest = front_rows.iloc[0]
    if pd.isna(cheapest.seconds):
        return f"Use {cheapest.method}: it is {reason}."
    return f"Use {cheapest.method}: it is {reason}, at {_format_cost(cheapest.seconds, cheapest.queries)} a text."


def describe_metric(metric: str) -> str:
    definition = METRICS[metric]
    return f"{definition.title}: {definition.description} {definition.better.capitalize()} is better."


def describe_drop(results: Results, method: str, k: int, drop: float, random_drop: float | None) -> Iterator[str]:
    """Say what removing the method's top K units does, and K random ones. Nothing is said if a drop is undefined."""
    if math.isnan(drop) or (random_drop is not None and math.isnan(random_drop)):
        return
    noun = _UNIT_NOUNS.get(results.manifest.fixed.units, "unit")
    if k > 1:
        top_units = f"{_spell_number(k)} {noun}s"
        random_units = f"{_spell_number(k)} random {noun}s"
    else:
        top_units = noun
        random_units = f"a random {noun}"
    output = "model's value" if results.manifest.model.regression else "probability"
    effect = f"Removing the top {top_units} of {method} {_drop_verb(drop)} the {output} by {_format_drop(drop)}"

    if random_drop is None:
        yield f"{effect}."
    elif _drop_verb(random_drop) == _drop_verb(drop):
        yield f"{effect}; {random_units}, by {_format_drop(random_drop)}."
    else:
        yield f"{effect}; removing {random_units} {_drop_verb(random_drop)} it by {_format_drop(random_drop)}."


def describe_standing(tests: PairedTests, method: str, rivals: Sequence[str], text_count: int) -> str:
    """Say without figures which of its rivals the advised method beats, and from which it cannot be told."""
    beaten = [rival for rival in rivals if tests.beats(method, rival)]
    level = [rival for rival in rivals if rival not in beaten]
    if not level:
        return f"On {text_count:,} texts, {method} beats {join_names(beaten)} by more than chance explains."
    doubt = f"its difference from {join_names(level)} may be chance"
    if not beaten:
        return f"On {text_count:,} texts, {doubt}."
    return f"On {text_count:,} texts, {method} beats {join_names(beaten)}, but {doubt}."


def describe_upset(
    judge_tests: PairedTests, method: str, rivals: Sequence[str], controls: Sequence[str], removal: str
) -> Iterator[str]:
    """Warn if, under another removal, the advised method is beaten or does not even look better than random."""
    opening = f"Take care: when words are removed in another way ({removal}),"
    winners = [rival for rival in rivals if judge_tests.beats(rival, method)]
    if winners:
        yield f"{opening} {_names_with_verb(winners, 'beats', 'beat')} {method}."
    elif not has_promise(judge_tests, [method], controls):
        yield f"{opening} {method} cannot be told from random."


def describe_ranking(
    tests: PairedTests,
    methods: Sequence[str],
    controls: Sequence[str],
    metric: str,
    text_count: int,
    front_runners: Sequence[str],
) -> Iterator[str]:
    """Say who leads, how many more texts would break a tie, who is behind, and how each does against random."""
    leaders = list(front_runners)
    leaders += [method for method in tests.leaders(methods) if method not in front_runners]
    yield _describe_lead(tests, leaders, front_runners, len(methods), metric, text_count)

    # Without a front runner, the open question is only whether the best method beats random.
    rivals = [*leaders[1:], *controls] if front_runners else controls
    yield from _describe_texts_needed(tests, leaders[0], rivals, text_count)
    yield from _describe_trailing_methods(tests, methods, leaders)
    if controls:
        yield from _compare_with_random(tests, methods, controls[0])
    elif METRICS[metric].table != "cost":
        yield "The run has no random line to compare with."


def _describe_lead(
    tests: PairedTests,
    leaders: Sequence[str],
    front_runners: Sequence[str],
    method_count: int,
    metric: str,
    text_count: int,
) -> str:
    """`leaders` starts with the front runners."""
    best = leaders[0]
    mean, low, high = tests.means[best]
    figure = f"{metric.replace('_', ' ')} {mean:.3f}, 95% interval {low:.3f} to {high:.3f}"
    if not front_runners or method_count == 1:
        return f"{best} has {figure}, on {text_count:,} texts."
    if len(leaders) == 1:
        return f"{best} leads on {text_count:,} texts ({figure})."
    other_leaders = leaders[len(front_runners) :]
    if other_leaders:
        return (
            f"{_names_with_verb(front_runners, 'looks', 'look')} best on {text_count:,} texts ({best}: {figure}), "
            f"but {join_names(other_leaders)} cannot be ruled out yet."
        )
    return f"{join_names(leaders)} are tied for the lead on {text_count:,} texts ({best}: {figure})."


def _describe_texts_needed(tests: PairedTests, best: str, rivals: Sequence[str], text_count: int) -> Iterator[str]:
    """Say how many more texts would decide between the best method and the rivals that it does not beat."""
    unbeaten = [rival for rival in rivals if not tests.beats(best, rival)]
    seemingly_behind = [rival for rival in unbeaten if tests.seems_ahead(best, rival)]
    level = [rival for rival in unbeaten if rival not in seemingly_behind]

    def more_texts(needed: int) -> str:
        return f"about {max(needed - text_count, 1):,} more texts"

    if seemingly_behind:
        sentence = (
            f"{best} is steadily ahead of {join_names(seemingly_behind)} here, but {text_count:,} texts are too few to "
            "rule out rare ones that reverse this."
        )
        most_needed = max(tests.texts_to_decide(best, rival) or 0 for rival in seemingly_behind)
        if most_needed:
            sentence += f" If the lead stays, {more_texts(most_needed)} would settle it."
        yield sentence
    if level:
        rival = level[0]
        needed = tests.texts_to_decide(best, rival)
        if needed:
            yield f"If its lead over {rival} stays as it is, {more_texts(needed)} would decide it."
        else:
            yield f"Even {MAX_SAMPLE_SIZE:,} more texts would not decide for {best} against {rival}."


def _describe_trailing_methods(tests: PairedTests, methods: Sequence[str], leaders: Sequence[str]) -> Iterator[str]:
    trailing = [method for method in tests.rank(methods) if method not in leaders]
    if trailing:
        yield f"{_names_with_verb(trailing, 'is', 'are')} behind by more than chance explains."
    # The first of those behind can be tied with the last leader, though another leader beats it.
    neighbours = pairwise([leaders[-1], *trailing])
    ties = [f"{higher} with {lower}" for higher, lower in neighbours if not tests.beats(higher, lower)]
    if ties:
        yield f"Also tied, further down: {join_names(ties)}."


def _compare_with_random(tests: PairedTests, methods: Sequence[str], control: str) -> Iterator[str]:
    worse = [method for method in methods if tests.beats(control, method)]
    undecided = [method for method in methods if method not in worse and not tests.beats(method, control)]
    promising = [method for method in undecided if tests.seems_ahead(method, control)]
    unclear = [method for method in undecided if method not in promising]
    if promising:
        yield f"{_names_with_verb(promising, 'looks', 'look')} better than random, but that is not certain yet."
    if unclear:
        yield f"{join_names(unclear)} cannot be told from random."
    if worse:
        yield f"{_names_with_verb(worse, 'does', 'do')} worse than random."
    if all(tests.beats(method, control) for method in methods):
        yield "Every method beats random." if len(methods) > 1 else "It beats random."


def describe_shares_and_costs(board: pd.DataFrame) -> Iterator[str]:
    """Say how far each method of the leaderboard gets from random to the best order, and what it costs."""
    shares = [f"{row.method} {row.share:.0%}" for row in board.dropna(subset="share").itertuples()]
    if shares:
        yield f"Of the way from random to the best order found: {', '.join(shares)}."
    timed = board.dropna(subset="seconds")
    if len(timed) > 1:
        rows = zip(timed.method, timed.seconds, timed.queries, strict=True)
        costs = [f"{method} {_format_cost(seconds, queries)}" for method, seconds, queries in rows]
        yield f"Cost per text: {'; '.join(costs)}."


def describe_judge(
    main_tests: PairedTests, judge_tests: PairedTests, methods: Sequence[str], removal: str, controls: Sequence[str]
) -> str:
    """Say whether the order holds under another removal. Scoring by one removal favours the methods that use it."""
    opening = f"Under a second removal ({removal})"
    main_wins = [(winner, loser) for winner, loser in permutations(methods, 2) if main_tests.beats(winner, loser)]
    main_leaders = main_tests.leaders(methods)
    judge_leaders = judge_tests.leaders(methods)
    who_leads = _names_with_verb(judge_leaders, "leads", "lead")

    reversals = [f"{loser} beats {winner}" for winner, loser in main_wins if judge_tests.beats(loser, winner)]
    if reversals:
        sentence = f"{opening} the order does not hold: {join_names(reversals)}; {who_leads}."
        if set(judge_leaders).isdisjoint(main_leaders):
            sentence += " A method that wins only under its own removal has learnt the metric."
        return sentence

    def is_better_than_random(method: str) -> bool:
        return all(judge_tests.beats(method, control) for control in controls)

    if not any(is_better_than_random(method) for method in main_leaders):
        leaders = join_names(main_leaders)
        if has_promise(judge_tests, main_leaders, controls):
            return f"{opening} {judge_tests.rank(main_leaders)[0]} looks better than random too, but not for certain."
        return f"{opening} the lead does not hold: {leaders} cannot be told to be better than random there."
    if set(judge_leaders) != set(main_leaders):
        return f"{opening} no clear difference is reversed, but {who_leads}."
    new_ties = [f"{winner} with {loser}" for winner, loser in main_wins if not judge_tests.beats(winner, loser)]
    if new_ties:
        return f"{opening} the lead holds, with new ties behind it: {join_names(new_ties)}."
    if main_wins:
        return f"{opening} the order holds."
    if len(methods) > 1:
        return f"{opening} the tie holds."
    return f"{opening} the lead over random holds."


def _names_with_verb(names: Sequence[str], singular: str, plural: str) -> str:
    """Such as "a leads" or "a and b lead"."""
    verb = singular if len(names) == 1 else plural
    return f"{join_names(names)} {verb}"


def _spell_number(count: int) -> str:
    return _NUMBER_WORDS.get(count, f"{count:,}")


def _drop_verb(drop: float) -> str:
    return "raises" if drop < 0 else "lowers"


def _format_drop(drop: float) -> str:
    size = abs(drop)
    return f"{size:.2f}" if size >= _SMALL_DROP else f"{size:.2g}"


def _format_cost(seconds: float, queries: float) -> str:
    if seconds >= _WHOLE_SECONDS:
        duration = f"{seconds:,.0f}"
    elif seconds >= _SHORTEST_SECONDS:
        duration = f"{seconds:.2g}"
    else:
        duration = f"under {_SHORTEST_SECONDS}"
    noun = "query" if round(queries, 0) <= 1 else "queries"
    return f"{duration} s and {queries:,.0f} {noun}"
