"""The notes on a run: what a reader of its figures should know."""

from whyword.display.wording import join_names
from whyword.evaluation.results.figures import Results
from whyword.text.labels import label_order_warnings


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
