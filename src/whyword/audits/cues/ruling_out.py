"""Showing that a model ignores a cue. That takes far more trials than showing that it uses one."""

import numpy as np

from whyword.audits.cues.cue import Cue
from whyword.audits.cues.evidence import EvidenceRule

# A cue that matters in one text of 25 escapes 120 trials less than once in a hundred times.
_TRIALS_OF_A_KIND = 120
# Below this many trials in all, the data is too small to rule anything out.
_FEWEST_TRIALS = 30
_THINNED_TEXTS = 20
# Trials come in batches, so that the first effect ends the search.
_BATCH = 30


def try_to_rule_out(cue: Cue, rule: EvidenceRule) -> None:
    """Say "no" if the cue moves the model in none of many texts, even where little else is left to go by."""
    tester = rule.tester
    if tester.predictor.querier.gives_only_labels():
        # A label hides every effect that does not flip it.
        return
    # Choosing a pattern can only make it seem to matter, so its absence of effect may be shown in any text.
    tried = {trial.attempt.text_index for trial in cue.trials_of("removal")}
    holders = tester.order[np.isin(tester.order, cue.holders)].tolist()
    cue.untried["removal"] += [holder for holder in holders if holder not in tried and not cue.held_out[holder]]

    for kind in ("removal", "insertion"):
        while cue.untried[kind] and len(cue.trials_of(kind)) < _TRIALS_OF_A_KIND:
            if not tester.affordable_trials or rule.moved(tester.extend(cue, kind, _BATCH)).any():
                return
    wanted = _THINNED_TEXTS - cue.thinned_count
    if rule.moved(tester.extend_thinned(cue, max(wanted, 0))).any() or cue.thinned_count < _THINNED_TEXTS:
        return
    # If nonsense in its place moves the model just as much, the cue may be what makes a text look odd.
    moves_like_nonsense = any(abs(trial.versus_plain).max() > tester.negligible for trial in cue.trials)
    if len(cue.trials) >= _FEWEST_TRIALS and not moves_like_nonsense:
        cue.evidence = "no"
