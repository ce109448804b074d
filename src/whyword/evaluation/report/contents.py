"""The verdict, settings, tables and charts of one run, which its page, its exports and a comparison share."""

from dataclasses import replace
from functools import cached_property
from itertools import product

from matplotlib.figure import Figure

from whyword.display import charts
from whyword.display.blocks import Table
from whyword.display.wording import plural
from whyword.evaluation.report import metric_tables
from whyword.evaluation.results import tables
from whyword.evaluation.results.figures import Results
from whyword.evaluation.results.tables import run_notes
from whyword.evaluation.results.verdict import MethodComparison, decide_verdict, verdict_metrics
from whyword.explainers.catalogue import method_styles
from whyword.metrics.catalogue import AT_K, COST, EVIDENCE, METRICS, better_direction
from whyword.models.outputs import describe_threshold

# The start of the weights' fingerprint is enough to tell two models apart.
_FINGERPRINT_CHARS = 16


class ReportContents:
    """What a report says about one run. The verdict goes by `metric`, or else by the one that the run asked for."""

    def __init__(self, results: Results, metric: str | None = None) -> None:
        self.results = results
        self.manifest = results.manifest
        # Only a run with planted words has a precision, and where the truth is known, it decides.
        defaults = (self.manifest.verdict_metric or "precision", "area")
        self.metric = metric or next(name for name in defaults if name in verdict_metrics(results))
        self.verdict = decide_verdict(results, self.metric)
        # The methods that the verdict puts first. No other is bold in any table.
        self.front_runners: list[str] = self.verdict.leaderboard.method[self.verdict.leaderboard.front].tolist()
        self.notes = run_notes(results)

        # Tables and charts rank by area, but mark only the leaders of the one verdict.
        board = MethodComparison(results, "area").leaderboard()
        self.area_leaderboard = board.assign(leads=board.method.isin(self.verdict.leaders))
        competes = self.area_leaderboard.role == "method"
        self.competing: list[str] = self.area_leaderboard.method[competes].tolist()
        self.controls = [name for name in results.visible_methods if results.roles[name] == "random"]
        # Best first, then the reference lines that were asked for, and random in any case.
        self.methods = list(dict.fromkeys([*self.competing, *results.methods, *self.controls]))
        self.styles = method_styles([*self.methods, *self.manifest.methods])
        # Only these can say which words support a class.
        self.signed_methods = [name for name in self.competing if name not in results.unsigned_methods]

        summary = tables.summary(results, self.methods)
        self.summary = summary[summary.k.isna() | summary.k.isin(results.ks)]

    def label(self, method: str) -> str:
        """A method's name, with a remark if it is only a reference line."""
        remarks = {"random": " (a baseline, not a method)", "search": " (a reference, not a method)"}
        return method + remarks.get(self.results.roles[method], "")

    def describe_model(self) -> str:
        """Say which model this is, and how accurate it is on the run's labelled texts."""
        model, outcomes = self.manifest.model, list(self.results.outcomes.values())
        if model.regression or not outcomes:
            return f"The model is {model.name}."
        right, texts = outcomes.count("right"), plural(len(outcomes), "labelled text")
        return f"The model, {model.name}, has an accuracy of {right / len(outcomes):.1%} here: {right:,} of {texts}."

    def settings(self) -> dict[str, str]:
        """What was run, in words, under each setting's title."""
        manifest, fixed, model = self.manifest, self.manifest.fixed, self.manifest.model
        text_counts = ", ".join(f"{count:,} {state}" for state, count in self.results.counts.items() if count)
        default_target = "the predicted class" if model.threshold else "the highest output"
        settings = {
            "Model": model.name,
            "Weights": str(model.weights or "not known")[:_FINGERPRINT_CHARS],
            "Outputs": f"{model.outputs.replace('_', ' ')}: {', '.join(model.classes)}",
            "Decision": describe_threshold(model.threshold),
            "Precision": ", ".join((model.precision, model.device, model.path)),
            "Data": manifest.data or "given in Python",
            "Texts": f"{len(self.results.items):,} ({text_counts or 'none'})",
            "Target": default_target if fixed.target is None else model.classes[fixed.target],
            "Units": fixed.units,
            "Removal": ", checked with ".join(filter(None, [fixed.removal, fixed.second_removal])),
            "Verdict by": METRICS[self.metric].title,
            "Judges": ", ".join(manifest.judges) or "none",
            "Scale of scores": "the model's value" if model.regression else fixed.scale,
            "K": ", ".join(map(str, manifest.k)),
            "Seed": str(fixed.seed),
            "Versions": ", ".join(f"{name} {version}" for name, version in manifest.versions.items()),
        }
        for name in self.results.visible_methods:
            method = manifest.methods[name]
            values = [f"{setting} {value}" for setting, value in method.settings.items() if value is not None]
            settings[f"Method {name}"] = "; ".join([method.kind, *values])
        return settings

    def mark_if_partial(self, caption: str) -> str:
        return f"{caption} (partial run)" if self.results.partial else caption

    @cached_property
    def tables(self) -> dict[str, Table]:
        """Every table that has numbers, under the name of its file."""
        by_name = {"leaderboard": metric_tables.leaderboard_table(self.area_leaderboard, self.front_runners)}
        by_name.update(metric_tables.summary_tables(self.summary, self.competing, self.front_runners))
        by_name.update(metric_tables.agreement_tables(tables.agreement(self.results), self.results.example_k))
        return {name: replace(table, caption=self.mark_if_partial(table.caption)) for name, table in by_name.items()}

    def draw_charts(self, *, panel: bool) -> dict[str, Figure]:
        """Every chart that has numbers, under the name of its file. A panel is small and has no legend."""
        figures = {}
        leaderboard = self.area_leaderboard
        for cost in COST:
            if leaderboard[cost][leaderboard.role == "method"].notna().any():
                figures[f"area_against_{cost}"] = charts.against_cost(leaderboard, self.styles, cost, panel=panel)

        measured = set(self.summary.metric[self.summary.n > 0])
        for metric, evidence in product(sorted(measured & AT_K.keys()), EVIDENCE):
            title = f"{evidence.capitalize()} evidence: {better_direction(metric, evidence)} is better"
            figure = charts.against_k(self.summary, self.styles, metric, evidence, METRICS[metric].title, title, panel)
            figures[f"{metric}_{evidence}"] = figure
        if "switching_point" in measured:
            points = {method: self.results.values_by_row(method, "switching_point") for method in self.methods}
            title = "Switching points: lower is better"
            figures["switching_points"] = charts.switching_boxes(points, self.styles, title)
        return figures
