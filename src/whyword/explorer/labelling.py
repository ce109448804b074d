"""Labelling an audit's live texts. The model's answers are never sent, since they would sway the labeller."""

import threading
from pathlib import Path

from whyword.audits.live.labels import NONE_OF_THESE, SKIP, live_set_of, store_label
from whyword.audits.live.records import BATCH_SIZE, LiveSet, distinct
from whyword.audits.store import LIVE_TEXTS
from whyword.errors import WhywordError
from whyword.explorer.messages import LiveAnswer, View


class Labelling:
    """The folder is read anew each time, since labels may also be typed into its to-label.csv."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # The folder's lock refuses a second writer, and two tabs should wait for each other instead.
        self._lock = threading.Lock()

    @property
    def has_texts(self) -> bool:
        return (self._folder / LIVE_TEXTS).exists()

    def view(self) -> View:
        with self._lock:
            live = live_set_of(self._folder)
        if live is None or not live.sample:
            raise WhywordError(f"The audit in {self._folder} has no live texts. Audit again with --live.")
        return _view_of(live)

    def answer(self, answer: LiveAnswer) -> View:
        with self._lock:
            return _view_of(store_label(self._folder, answer.row, answer.label, text=answer.text))


def _view_of(live: LiveSet) -> View:
    names = {name.casefold() for name in live.header.classes}
    return {
        "classes": live.header.classes,
        "others": [answer for answer in (NONE_OF_THESE, SKIP) if answer not in names],
        "takesSeveral": live.header.is_multilabel,
        "next": next(({"row": one.row, "text": one.text} for one in live.to_label), None),
        "labelled": len(distinct(one for one in live.sample if one.label)),
        "goal": min(BATCH_SIZE, len(distinct(live.sample))),
    }
