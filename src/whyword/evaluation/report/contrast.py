"""How the settings and the methods of several runs differ, in sentences."""

from collections.abc import Iterator, Mapping

from whyword.display.wording import join_names
from whyword.evaluation.report.contents import ReportContents
from whyword.evaluation.report.overview import describe_settings
from whyword.evaluation.results.model_comparison import ModelComparison

# Titles in `describe_settings`.
_COMPARED_SETTINGS = ("Model", "Data", "Target", "Units", "Removal", "Scale of scores", "Seed")


def describe_differences(models: ModelComparison, runs: Mapping[str, ReportContents]) -> Iterator[str]:
    yield from _compare_settings(models, runs)
    yield from _compare_methods(runs)


def _compare_settings(models: ModelComparison, runs: Mapping[str, ReportContents]) -> Iterator[str]:
    settings_by_run = {name: describe_settings(run) for name, run in runs.items()}

    def varies(setting: str) -> bool:
        return len({settings[setting] for settings in settings_by_run.values()}) > 1

    differing = [setting for setting in _COMPARED_SETTINGS if varies(setting)]
    for setting in differing:
        values = "; ".join(f"{name} has {settings[setting]}" for name, settings in settings_by_run.items())
        yield f"They differ in their {setting.lower()}: {values}."
    if varies("Weights") and "Model" not in differing:
        yield "Their models have one name, but other weights."
    elif models.disputed and "Model" not in differing:
        yield "Their models have one name, but give other answers."
    elif not differing:
        yield "Their data and settings are the same. Their models have one name, which two models can share."


def _compare_methods(runs: Mapping[str, ReportContents]) -> Iterator[str]:
    common = set.intersection(*(set(run.results.methods) for run in runs.values()))
    for name, run in runs.items():
        extra = [method for method in run.results.methods if method not in common]
        if extra:
            yield f"Not every run has {join_names(extra)}, as {name} does."
