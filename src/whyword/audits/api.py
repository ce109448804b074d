"""`audit`, and the audit that it returns."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from whyword.audits.inquiry import Inquiry, default_budget, inquire
from whyword.audits.page import files, sentences, tables
from whyword.audits.page.page import page
from whyword.errors import WhywordError, check_count, quoted_list, warn
from whyword.models.loading import load
from whyword.patterns.pattern import own_patterns
from whyword.querying.sides import ONE_CLASS, labelled_sides, sides_of
from whyword.querying.subject import Subject
from whyword.text.inputs import as_labels, as_texts
from whyword.text.units import Text, is_blank

FEWEST_TEXTS = 10
_BUDGETS = 100, 10_000_000


class Audit:
    """What `audit` found. Print it for the findings and what they rest on."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry

    @cached_property
    def findings(self) -> list[str]:
        """At most five sentences, the weightiest first."""
        return [finding.sentence for finding in sentences.findings(self._inquiry)]

    @property
    def notes(self) -> list[str]:
        """What was tested, and what was not."""
        return [*sentences.scope(self._inquiry), *sentences.warnings(self._inquiry)]

    @property
    def reliance(self) -> pd.DataFrame:
        """A row per pattern tested, the weightiest first."""
        return tables.reliance(self._inquiry)

    @property
    def slices(self) -> pd.DataFrame:
        """The kinds of text with the clearest excess of mistakes. Empty without labels."""
        return tables.slices(self._inquiry)

    @property
    def changes(self) -> pd.DataFrame:
        """Each pattern's effect on `against` (before) and on the model (after). Empty without `against`."""
        return tables.changes(self._inquiry)

    def to_html(self) -> str:
        """The whole page."""
        return page(self._inquiry)

    def __str__(self) -> str:
        numbered = [f"{place}. {finding}" for place, finding in enumerate(self.findings, start=1)]
        rest = f"The page lists all {len(self._inquiry.reliance):,} cues that were tested. Read it for shortcuts."
        return "\n".join([*numbered, "", *sentences.accuracy(self._inquiry), rest, *sentences.scope(self._inquiry)])

    __repr__ = __str__


def audit(
    model: Any,
    texts: Iterable[Text],
    labels: Iterable[object] | None = None,
    *,
    patterns: "Iterable[str | re.Pattern[str]]" = (),
    against: Any = None,
    label_map: Mapping[str, str] | None = None,
    budget: int | None = None,
    seed: int = 0,
    masked_model: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
) -> Audit:
    """Find what a model leans on, where it fails, and how it differs from the earlier model `against`.

    `patterns` are regular expressions to test besides words, phrases and shapes. `budget` is the most queries
    that each model gets, besides one for each text: by default six a text, from 2,000 to 20,000.
    A few mistakes get a counterfactual, which only deletes words unless there is a `masked_model`.
    `out` is a folder for the page and the tables.
    """
    own = own_patterns(patterns)
    check_count("seed", seed, 0)
    given = as_texts(texts)
    numbers = np.flatnonzero([not is_blank(text) for text in given])
    kept = [given[number] for number in numbers]
    budget = default_budget(len(kept)) if budget is None else budget
    check_count("budget", budget, *_BUDGETS)
    named = [] if labels is None else as_labels(labels, len(given))
    named = [named[number] for number in numbers] if any(named) else []
    if len(distinct := set(filter(None, named))) == 1:
        raise WhywordError(ONE_CLASS.format(quoted_list(distinct)))
    if len(set(kept)) < FEWEST_TEXTS:
        raise WhywordError(f"An audit needs at least {FEWEST_TEXTS} different texts, but got {len(set(kept))}.")
    if out is not None:
        files.prepare(Path(out))

    models = [load(model)] if against is None else [load(model), load(against)]
    for each in models:
        each.check_unchanged()
        if not each.classes:
            # A function shows its classes only by answering.
            each.predict(kept[:1])
    sides, truth = sides_of(models[0]), None
    if named:
        sides, truth = labelled_sides(named, sides, label_map)
    source = None if masked_model is None else os.fspath(masked_model)
    if source is not None:
        from whyword.models.masked import load_masked_model as load_masked

        load_masked(source)
    subjects = [Subject(each, sides) for each in models]
    if len(kept) < len(given):
        warn(f"{len(given) - len(kept):,} of the {len(given):,} texts are blank, and are left out.")
    for each in models if progress else ():
        each.announce(len(kept) + budget)
    inquiry = inquire(subjects, kept, numbers, truth, own, budget, seed, source, progress)
    for remark in sentences.warnings(inquiry):
        warn(remark)
    if out is not None:
        files.write(inquiry, Path(out))
    return Audit(inquiry)
