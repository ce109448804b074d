"""A run in words: its verdict, with one sentence for each finding, and the notes that a reader should know."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from whyword.display.wording import format_number, join_names, plural
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.method_comparison import MIN_TEXTS, MethodComparison
from whyword.evaluation.results.paired_tests import MAX_SAMPLE_SIZE, PairedTests
from whyword.metrics.catalogue import METRICS, better_direction
from whyword.text.labels import label_order_warnings

# The verdict illustrates the area by the drop at one K: the run's nearest to this.
_EXAMPLE_K = 5
_UNIT_NOUNS = {"words": "word", "types": "word", "tokens": "token", "sentences": "sentence"}


def describe_verdict(comparison: MethodComparison, leaderboard: pd.DataFrame) -> Iterator[str]:
    """Say which method to use and on what grounds, or why there is no verdict."""
    results = comparison.results
    if results.partial:
        unfinished = results.counts["pending"] + results.counts["failed"]
        yield f"This run is partial: {unfinished:,} of {len(results.states):,} texts are not finished."
    if not comparison.competitors:
        yield "No method competes: random and search are reference lines only."
    elif not comparison.has_enough_texts:
        yield f"Too few texts for a verdict: {len(comparison.rows)} distinct, and it takes at least {MIN_TEXTS}."
    else:
        yield from _describe_findings(comparison, leaderboard)
    if comparison.left_out:
        yield f"Left out for lacking some texts or this metric: {join_names(comparison.left_out)}."


def _describe_findings(comparison: MethodComparison, leaderboard: pd.DataFrame) -> Iterator[str]:
    """The advice, what its metric means, how sure it is, and whether it holds under other removals."""
    tests, metric = comparison.tests, comparison.metric
    best = "most faithful" if metric == "area" else f"best by {metric.replace('_', ' ')}"
    cheapest_first = leaderboard[leaderboard.front].sort_values("seconds", kind="stable").method.tolist()
    method = (cheapest_first or tests.rank(comparison.competitors))[0]
    if not cheapest_first:
        yield f"There is no leader: {method} looks {best}, but is not significantly better than random."
    elif len(cheapest_first) > 1:
        yield f"Use {method}: it is the cheapest of the methods that look {best} ({join_names(cheapest_first)})."
    else:
        yield f"Use {method}: it looks {best} of the methods compared."
    yield _illustrate_area(comparison, method) if metric == "area" else describe_metric(metric)

    rivals = [rival for rival in [*comparison.competitors, *comparison.controls] if rival != method]
    if not rivals:
        return
    yield f"On {len(comparison.rows):,} texts, {_describe_standing(tests, method, rivals)}."
    yield from _describe_texts_needed(comparison)
    if metric != "area":
        return
    judges = comparison.judges()
    for removal, judge in judges.items():
        is_beaten = any(judge.beats(rival, method) for rival in rivals)
        looks_useful = all(judge.seems_ahead(method, control) for control in comparison.controls)
        warning = "Take care! " if is_beaten or not looks_useful else ""
        standing = _describe_standing(judge, method, rivals)
        yield f"{warning}When words are removed in another way ({removal}), {standing}."
    if len(comparison.competitors) > 1 and not judges:
        yield "Words were removed in one way only. To check the lead under another, add `--judge infill`."


def _describe_standing(tests: PairedTests, method: str, rivals: list[str]) -> str:
    """As in "a is significantly better than b, and not significantly different from c"."""
    by_relation = defaultdict(list)
    for rival in rivals:
        if tests.beats(method, rival):
            by_relation["significantly better than"].append(rival)
        elif tests.beats(rival, method):
            by_relation["significantly worse than"].append(rival)
        else:
            by_relation["not significantly different from"].append(rival)
    clauses = [f"{relation} {join_names(names)}" for relation, names in by_relation.items()]
    return f"{method} is {', and '.join(clauses)}"


def _describe_texts_needed(comparison: MethodComparison) -> Iterator[str]:
    """Say how many more texts the best method needs to beat the other leaders or, without a leader, random."""
    tests = comparison.tests
    best = tests.rank(comparison.competitors)[0]
    needs = []
    for rival in [*comparison.leaders, *comparison.controls]:
        if rival != best and not tests.beats(best, rival):
            total = tests.texts_to_decide(best, rival)
            more = f"about {max(total - len(comparison.rows), 1):,}" if total else f"over {MAX_SAMPLE_SIZE:,}"
            needs.append(f"{more} more texts to beat {rival}")
    if needs:
        yield f"If the differences stay as they are, {best} needs {join_names(needs)}."


def _illustrate_area(comparison: MethodComparison, method: str) -> str:
    """Say what removing a few of the method's top units does to the model's output, beside removing random ones."""
    results = comparison.results
    k = min(results.ks, key=lambda k: abs(k - _EXAMPLE_K))
    units = plural(k, _UNIT_NOUNS.get(results.manifest.fixed.units, "unit"))
    output = "model's value" if results.manifest.model.regression else "probability"
    drops = [
        f"{format_number(results.values_by_row(name, ('aopc', 'all', k))[comparison.rows].mean())} for {name}"
        for name in [method, *comparison.controls]
    ]
    return f"Removing the top {units} lowers the {output} by a mean of {join_names(drops)}."


def describe_metric(metric: str, evidence: str | None = None) -> str:
    """Say what the metric measures, and whether higher or lower is better."""
    direction = better_direction(metric, evidence).capitalize()
    return f"{METRICS[metric].title}: {METRICS[metric].description} {direction} is better."


def label_method(name: str, role: str) -> str:
    """A method's name, with a remark if it is only a reference line."""
    remarks = {"random": "a baseline, not a method", "search": "a reference, not a method"}
    return f"{name} ({remarks[role]})" if role in remarks else name


def run_notes(results: Results) -> list[str]:
    """Sentences on texts that were skipped, cut, failed or repeated, on the methods, and on suspect labels."""
    sentences = _notes_on_texts(results)
    for method, caveats in results.caveats.items():
        sentences.append(f"{method} has a caveat on {len(caveats):,} text(s). The first: {caveats[0]}")
    for method, pick_counts in results.auto_picks.items():
        picks = join_names(f"{name} for {count:,}" for name, count in pick_counts.most_common())
        sentences.append(f"{method} picked {picks} text(s).")
    sentences += label_order_warnings(results.confusion, results.manifest.model.classes)
    if results.table_cost:
        queries = results.table_cost["table_queries"]
        seconds = results.table_cost["table_seconds"]
        sentences.append(
            f"WordsWorth's table cost {queries:,} queries and {seconds:.2g} s, counted apart from the texts."
        )
    return sentences


def _notes_on_texts(results: Results) -> list[str]:
    counts = results.counts
    total = len(results.items)
    repeat_count = total - len(set(results.first_rows))
    count_by_note = {
        "were skipped: they are blank, or the model sees nothing of them.": counts["blank"],
        "were cut at the model's length limit. What it does not see is not scored.": counts["cut"],
        f"failed, and the next run tries them again. The first cause: {results.first_failure}": counts["failed"],
        "are not finished. Evaluate them again to go on.": counts["pending"],
        "repeat an earlier one. They count in means, but neither in the verdict nor to narrow intervals.": repeat_count,
    }
    return [f"{count:,} of {total:,} texts {note}" for note, count in count_by_note.items() if count]
