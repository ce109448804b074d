"""The report of one run, section by section."""

from collections.abc import Iterator, Mapping

from matplotlib.figure import Figure

from whyword.display import charts
from whyword.display.blocks import (
    Block,
    Bullets,
    Chart,
    Columns,
    Facts,
    Folded,
    Heading,
    Leaderboard,
    Legend,
    Paragraph,
    Table,
)
from whyword.display.document import render_fragment, render_page
from whyword.display.wording import plural
from whyword.evaluation.report import boards
from whyword.evaluation.report.browsing import browsable
from whyword.evaluation.report.findings import COSTS, Findings
from whyword.explainers.catalogue import METHODS
from whyword.metrics.catalogue import EVIDENCE, METRICS

TOP_WORDS = 12
MOST_CLASSES = 12
_MOST_LISTED = 30
_LISTED = {"blank": "Skipped texts", "cut": "Cut texts", "failed": "Failed texts", "pending": "Unfinished texts"}


def report(found: Findings) -> str:
    drawn = found.charts(panel=True)
    blocks = [
        Paragraph(_opening(found)),
        Heading("Verdict"),
        *verdict(found),
        Paragraph(_board_reading(found), tone="quiet"),
        Folded("What each method does", [Facts(_methods(found))]),
        *_cost(found, drawn),
        *_metrics(found, drawn),
        *_words(found),
        *_texts(found),
        Heading("What was run"),
        Facts(settings(found) | _listed(found)),
        Bullets(found.notes),
    ]
    return render_page(found.model, blocks, subtitle=f"Which explanation to trust · {subtitle(found)}")


def glance(found: Findings) -> str:
    """The verdict alone, which keeps a notebook small."""
    return render_fragment([Paragraph(f"{found.model} · {subtitle(found)}", tone="quiet"), *verdict(found)])


def subtitle(found: Findings) -> str:
    results = found.results
    sizes = plural(len(results.items), "text"), plural(len(results.methods), "method")
    return " · ".join(filter(None, ["Partial run" if results.partial else "", found.manifest.data, *sizes]))


def verdict(found: Findings) -> Iterator[Block]:
    sentences = list(found.verdict.sentences)
    if found.results.partial:
        yield Paragraph(sentences.pop(0), tone="warning")
    yield Paragraph(sentences[0], tone="lead")
    yield Bullets(sentences[1:])
    yield Leaderboard(found.verdict.leaderboard, found.looks, METRICS[found.metric].title)


def settings(found: Findings) -> dict[str, str]:
    manifest, fixed, model = found.manifest, found.manifest.fixed, found.manifest.model
    methods = {
        f"Method {name}": "; ".join(
            [method.kind] * (method.kind != name)
            + [f"{key} {value}" for key, value in method.settings.items() if value is not None]
            + ["added as a reference line"] * (not method.named)
        )
        or "default settings"
        for name, method in manifest.methods.items()
        if not method.hidden
    }
    counts = ", ".join(f"{count:,} {state}" for state, count in found.results.counts.items() if count)
    return {
        "Model": found.model,
        "Weights": str(model.weights or "not known")[:16],
        "Outputs": f"{model.outputs.replace('_', ' ')}: {', '.join(model.classes)}",
        "Precision": ", ".join((model.precision, model.device, model.path)),
        "Data": manifest.data or "given in Python",
        "Texts": f"{len(found.results.items):,} ({counts or 'none'})",
        "Target": "the highest output" if fixed.target is None else model.classes[fixed.target],
        "Units": fixed.units,
        "Removal": fixed.removal + f", checked with {fixed.second_removal}" * bool(fixed.second_removal),
        "Judges": ", ".join(manifest.judges) or "none",
        "Scale of scores": "the model's value" if model.regression else fixed.scale,
        "K": ", ".join(map(str, manifest.k)),
        "Seed": str(fixed.seed),
        **methods,
        "Versions": ", ".join(f"{name} {version}" for name, version in manifest.versions.items()),
    }


def _opening(found: Findings) -> str:
    if found.manifest.planted:
        test = "This model was taught a rule with invented words, so a right method puts those words first."
    else:
        test = "It is faithful if removing the words that it ranks first really changes the model's answer."
    return f"This page shows which explanation method to trust for this model. A method gives each word a score. {test}"


def _board_reading(found: Findings) -> str:
    units = {"tokens": "a token", "sentences": "a sentence"}.get(found.manifest.fixed.units, "a word or a sign")
    units = "a span of your own" if "custom" in found.manifest.fixed.units else units
    lines = [
        boards.reading(found.metric),
        "The target is the probability of the class that is explained." * (not found.manifest.model.regression),
        f"A unit is what gets a score: here, {units}.",
        "The 95% interval is where the mean would lie over many more texts like these.",
        "A query is one text sent to the model. Seconds and queries are for one explanation.",
    ]
    if "search" in set(found.verdict.leaderboard.role):
        lines.append("Search is the best order that anything found for each text, and marks the top of the scale.")
    return " ".join(filter(None, lines))


def _methods(found: Findings) -> dict[str, str]:
    kinds = {name: found.manifest.methods[name].kind for name in found.results.shown}
    others = {
        "xprob": "a linear fit over real texts that are edited toward this one",
        "imported": "scores made elsewhere",
    }
    return {
        name: METHODS[kind].help if kind in METHODS else others.get(kind, "your own") for name, kind in kinds.items()
    }


def _cost(found: Findings, drawn: Mapping[str, Figure]) -> Iterator[Block]:
    panels = [Chart(drawn[name]) for cost in COSTS if (name := f"area_against_{cost}") in drawn]
    if panels:
        board = found.by_area.leaderboard
        yield Heading("Faithfulness against cost")
        yield Paragraph("Up and to the left is better. Bars are 95% intervals.")
        yield Legend(found.looks, list(board.method[board.seconds.notna() & (board.role == "method")]))
        yield Columns(panels)


def _metrics(found: Findings, drawn: Mapping[str, Figure]) -> Iterator[Block]:
    tables, summary = found.tables, found.summary
    if summary.empty:
        return
    yield Heading("Metrics")
    yield Paragraph(
        "Each chart removes K units and shows what that does to the target. With all evidence, those are the K with "
        "the highest scores. Positive evidence takes only scores above 0. Negative evidence takes the lowest below 0, "
        "which should raise the target. Bands are 95% intervals."
    )
    if hidden := [str(k) for k in found.manifest.k if k not in found.results.ks]:
        yield Paragraph(f"K = {', '.join(hidden)} is not shown: most texts are shorter than that.", tone="quiet")
    yield Paragraph(f"Tables: {boards.BOLD}", tone="quiet")
    for metric in (metric for metric in boards.AT_K if f"{metric}_all" in drawn):
        names = [f"{metric}_{evidence}" for evidence in EVIDENCE]
        yield Heading(METRICS[metric].title, 3)
        yield Paragraph(METRICS[metric].reading, tone="quiet")
        if metric == "log_odds" and (summary.metric == "clipped").any():
            yield Paragraph("Some probabilities were 0 and are read as 1e-12, which sets the scale.", tone="warning")
        yield Legend(found.looks, list(summary.method[(summary.metric == metric) & (summary.n > 0)]))
        yield Columns([Chart(drawn[name]) for name in names])
        yield Folded("The numbers", [tables[name] for name in names if name in tables])
    if "switching_points" in drawn:
        yield Heading("Switching point", 3)
        yield Paragraph(METRICS["switching_point"].reading, tone="quiet")
        yield Chart(
            drawn["switching_points"],
            "A box holds the middle half of the texts, and its whiskers 90%. The line is the median, the dot the mean.",
        )
    yield from (tables[name] for name in (*boards.GROUPS, "area_by_outcome") if name in tables)
    if grids := [table for table in tables.values() if table.shaded]:
        yield Heading("Agreement between methods", 3)
        yield Columns(grids)


def _words(found: Findings) -> Iterator[Block]:
    reliance, classes = found.reliance, found.manifest.model.classes
    if not reliance.texts:
        return
    yield Heading("Words")
    yield Paragraph(
        "The words that support each target most: a word's share of a text's absolute scores, averaged over "
        "all the texts explained for that target. Frequent and strong words both rank high."
    )
    for method in found.signed:
        targets = reliance.targets(method)
        tables = [
            Table(
                reliance.top(method, target, TOP_WORDS),
                f"{classes[target]} · {plural(reliance.texts[method, target], 'text')}",
                bars="Mean share",
                percent=["Mean share"],
            )
            for target in sorted(targets[:MOST_CLASSES])
        ]
        some = f", for the {MOST_CLASSES} most frequent of {len(targets)} targets" * (len(targets) > MOST_CLASSES)
        yield Folded(f"According to {method}{some}", [Columns(tables)], open=method == found.signed[0])
    mix, note = found.speech
    yield Heading("Parts of speech", 3)
    yield Paragraph(note, tone="quiet")
    if mix is not None:
        yield Chart(charts.speech_mix(mix, title=""))
        yield Folded("The numbers", [Table(mix, percent=list(mix.columns[1:]))])


def _texts(found: Findings) -> Iterator[Block]:
    browser = browsable(found.results)
    data = browser.data
    shown, explained = len(data["texts"]), found.results.explained
    if not shown:
        return
    lines = [
        f"A random sample of {shown:,} of the {explained:,} explained texts. The statistics cover them all."
        if shown < explained
        else "Every explained text, numbered by its place in the run from 0.",
        "Agreement says how alike the methods order a text's words, from -1 (opposite) to 1 (the same)."
        * data["compared"],
    ]
    yield from (Heading("Texts"), Paragraph(" ".join(lines)), browser)


def _listed(found: Findings) -> dict[str, str]:
    states, cut = found.results.states, found.results.cut
    return {
        title: ", ".join(f"#{row}" for row in rows[:_MOST_LISTED])
        + f" and {len(rows) - _MOST_LISTED:,} more" * (len(rows) > _MOST_LISTED)
        for state, title in _LISTED.items()
        if (rows := cut if state == "cut" else [row for row, own in enumerate(states) if own == state])
    }
