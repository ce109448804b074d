"""Joining a request to the run that its folder may already hold."""

from dataclasses import replace
from pathlib import Path

from msgspec import structs

from whyword.evaluation.description import describe_settings
from whyword.evaluation.job import Job
from whyword.evaluation.resume_checks import check_same_imports, check_same_outputs
from whyword.evaluation.store.folder import (
    MANIFEST,
    RECORDS,
    StoredRun,
    read_run,
    replace_outputs,
    write_manifest_and_texts,
)
from whyword.evaluation.store.identity import extend_manifest
from whyword.evaluation.store.items import Item, merge_items
from whyword.evaluation.store.journal import Journal
from whyword.evaluation.store.manifest import RunManifest
from whyword.models.contract import Model
from whyword.querying.removals import INFILL
from whyword.querying.settings import ProbeSettings


def start_or_resume(folder: Path, model: Model, job: Job, items: list[Item]) -> tuple[Job, list[Item], Journal]:
    """Make the folder ready, and return the job, rows and journal of the whole run.

    Nothing is written unless the request agrees with what the folder holds.
    """
    if (folder / MANIFEST).exists():
        earlier = read_run(folder)
        journal = earlier.journal
        job = _extend_job(job, earlier, model)
        items = merge_items(earlier.items, items)
        check_same_outputs(model, job, items, journal)
        check_same_imports(job, items, journal)
    else:
        journal = Journal(folder / RECORDS)
    # Until this run ends, its summary and report would describe another.
    replace_outputs(folder)
    write_manifest_and_texts(folder, job.manifest, items)
    return job, items, journal


def _extend_job(job: Job, earlier: StoredRun, model: Model) -> Job:
    """The job, with a manifest that covers the earlier calls too."""
    methods_with_results = earlier.journal.methods
    if methods_with_results:
        job = _without_new_control(job, earlier.manifest)
    settings = _inherit_settings(job, earlier.manifest)
    # A method that never gave a result binds nothing.
    old_manifest = earlier.manifest.with_only_methods(methods_with_results)
    new_manifest = structs.replace(job.manifest, fixed=describe_settings(settings, model))
    return replace(job, settings=settings, manifest=extend_manifest(old_manifest, new_manifest))


def _without_new_control(job: Job, earlier: RunManifest) -> Job:
    """Only a new run gets the hidden control that nobody asked for."""
    kept_names = [name for name, facts in job.manifest.methods.items() if not facts.hidden or name in earlier.methods]
    methods = [method for method in job.methods if method.name in kept_names]
    return replace(job, methods=methods, manifest=job.manifest.with_only_methods(kept_names))


def _inherit_settings(job: Job, earlier: RunManifest) -> ProbeSettings:
    """A judge of an earlier call keeps its masked model."""
    settings = job.settings
    asks_for_infill = settings.removal == INFILL or INFILL in job.manifest.judges
    earlier_masked_model = earlier.judges.get(INFILL)
    if earlier_masked_model and not asks_for_infill:
        return replace(settings, masked_model=earlier_masked_model)
    return settings
