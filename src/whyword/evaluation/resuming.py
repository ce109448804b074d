"""Starts a run in a folder, or continues the run that the folder already holds."""

from dataclasses import replace
from pathlib import Path

from whyword.evaluation.job import Job
from whyword.evaluation.resume_checks import check_same_imports, check_same_outputs
from whyword.evaluation.store.folder import MANIFEST, RECORDS, read_run, replace_outputs, write_manifest_and_texts
from whyword.evaluation.store.identity import extend_manifest
from whyword.evaluation.store.items import Item, merge_items
from whyword.evaluation.store.journal import Journal
from whyword.models.contract import Model
from whyword.querying.removals import INFILL


def start_or_resume(folder: Path, model: Model, job: Job, items: list[Item]) -> tuple[Job, list[Item], Journal]:
    """Make the folder ready, and return the job, rows and journal of the whole run.

    Nothing is written unless the request agrees with what the folder holds.
    """
    if (folder / MANIFEST).exists():
        earlier = read_run(folder)
        journal = earlier.journal
        # A method that has no result yet may still be changed or dropped.
        manifest = extend_manifest(earlier.manifest.with_only_methods(journal.methods), job.manifest)
        # A judge that an earlier call added keeps its masked model.
        masked_model = manifest.judges.get(INFILL) or job.settings.masked_model
        job = replace(job, manifest=manifest, settings=replace(job.settings, masked_model=masked_model))
        items = merge_items(earlier.items, items)
        check_same_outputs(model, job, items, journal)
        check_same_imports(job, items, journal)
    else:
        journal = Journal(folder / RECORDS)
    # The old summary and report would be out of date until this run ends.
    replace_outputs(folder)
    write_manifest_and_texts(folder, job.manifest, items)
    return job, items, journal
