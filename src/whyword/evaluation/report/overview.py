"""A run's subtitle, verdict and settings, which its page and the comparison of runs both show."""

from collections.abc import Iterator

from whyword.display.blocks import Block, Bullets, Folded, Leaderboard, Paragraph
from whyword.display.wording import plural
from whyword.evaluation.report.contents import ReportContents
from whyword.evaluation.store.manifest import RunManifest
from whyword.metrics.catalogue import METRICS

# The start of the weights' fingerprint is enough to tell two models apart.
_FINGERPRINT_CHARS = 16


def subtitle(run: ReportContents) -> str:
    parts = []
    if run.results.partial:
        parts.append("Partial run")
    if run.manifest.data:
        parts.append(run.manifest.data)
    parts.append(plural(len(run.results.items), "text"))
    parts.append(plural(len(run.results.methods), "method"))
    return " · ".join(parts)


def model_line(run: ReportContents) -> Paragraph:
    """Stands above a verdict where no page title names the model."""
    return Paragraph(f"{run.model_name} · {subtitle(run)}", tone="quiet")


def verdict_blocks(run: ReportContents, axis: tuple[float, float] = (0, 0)) -> Iterator[Block]:
    """The key lines, the leaderboard, and the rest of the verdict folded. The intervals' axis spans at least `axis`."""
    sentences = list(run.verdict.sentences)
    if run.results.partial:
        yield Paragraph(sentences.pop(0), tone="warning")
    advice, *support = run.key_lines
    yield Paragraph(advice, tone="lead")
    yield from map(Paragraph, support)
    board = run.verdict.leaderboard.assign(axis_start=axis[0], axis_end=axis[1])
    yield Leaderboard(board, run.styles, METRICS[run.metric].title)
    grounds = [sentence for sentence in sentences if sentence not in run.key_lines]
    if grounds:
        yield Folded("The grounds for this verdict", [Bullets(grounds)])


def describe_settings(run: ReportContents) -> dict[str, str]:
    """What was run, in words, under each setting's title."""
    manifest = run.manifest
    fixed = manifest.fixed
    model = manifest.model
    text_counts = ", ".join(f"{count:,} {state}" for state, count in run.results.counts.items() if count)
    removal: str = fixed.removal
    if fixed.second_removal:
        removal += f", checked with {fixed.second_removal}"
    return {
        "Model": run.model_name,
        "Weights": str(model.weights or "not known")[:_FINGERPRINT_CHARS],
        "Outputs": f"{model.outputs.replace('_', ' ')}: {', '.join(model.classes)}",
        "Precision": ", ".join((model.precision, model.device, model.path)),
        "Data": manifest.data or "given in Python",
        "Texts": f"{len(run.results.items):,} ({text_counts or 'none'})",
        "Target": "the highest output" if fixed.target is None else model.classes[fixed.target],
        "Units": fixed.units,
        "Removal": removal,
        "Judges": ", ".join(manifest.judges) or "none",
        "Scale of scores": "the model's value" if model.regression else fixed.scale,
        "K": ", ".join(map(str, manifest.k)),
        "Seed": str(fixed.seed),
        **_describe_method_settings(manifest),
        "Versions": ", ".join(f"{name} {version}" for name, version in manifest.versions.items()),
    }


def _describe_method_settings(manifest: RunManifest) -> dict[str, str]:
    descriptions = {}
    for name, method in manifest.methods.items():
        if method.hidden:
            continue
        parts = []
        if method.kind != name:
            parts.append(method.kind)
        parts += [f"{setting} {value}" for setting, value in method.settings.items() if value is not None]
        if not method.named:
            parts.append("added as a reference line")
        descriptions[f"Method {name}"] = "; ".join(parts) or "default settings"
    return descriptions
