"""What a reader of a run's figures should know."""

from collections import Counter

from whyword.display.wording import join_names
from whyword.evaluation.results.figures import Results
from whyword.text.labels import label_order_warnings


def run_notes(results: Results) -> list[str]:
    """Sentences on texts that were skipped, cut, failed or repeated, on the methods, and on suspect labels."""
    counts, total = results.counts, len(results.items)
    repeat_count = total - len(set(results.first_rows))
    count_by_note = {
        "were skipped: they are blank, or the model sees nothing of them.": counts["blank"],
        "were cut at the model's length limit. What it does not see is not scored.": counts["cut"],
        f"failed, and the next run tries them again. The first cause: {results.first_failure}": counts["failed"],
        "are not finished. Evaluate them again to go on.": counts["pending"],
        "repeat an earlier one. They count in means, but neither in the verdict nor to narrow intervals.": repeat_count,
    }
    notes = [f"{count:,} of {total:,} texts {note}" for note, count in count_by_note.items() if count]
    for method, caveats in results.caveats.items():
        notes.append(f"{method} has a caveat on {len(caveats):,} text(s). The first: {caveats[0]}")
    for method, pick_counts in results.auto_picks.items():
        picks = join_names(f"{name} for {count:,}" for name, count in pick_counts.most_common())
        notes.append(f"{method} picked {picks} text(s).")
    if not results.manifest.model.multilabel:
        pairs = [(results.items[row].label or (), predicted) for row, predicted in results.predictions.items()]
        confusion = Counter((label[0], predicted[0]) for label, predicted in pairs if len(label) == len(predicted) == 1)
        notes += label_order_warnings(confusion, results.manifest.model.classes)
    if cost := results.table_cost:
        notes.append(f"WordsWorth's table cost {cost['queries']:,} queries and {cost['seconds']:.2g} s, counted apart.")
    return notes
