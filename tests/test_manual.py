"""The manual's Python examples run, and its links and list of public names are true."""

import inspect
import re
import shutil
from pathlib import Path

import pytest

import whyword

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A comment on the line above an example says why it cannot run here.
EXAMPLE = re.compile(r"(?<!-->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(text_of(page))], ids=lambda page: page.name)
@pytest.mark.slow
def test_the_examples_give_real_results(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    names = {"__name__": "__main__"}
    for example in EXAMPLE.findall(text_of(page)):
        exec(compile(example, page.name, "exec", dont_inherit=True), names)
        if "model" in names:
            good, bad = names["model"].predict(["I love this great lamp", "awful, and it broke"])[:, 1]
            assert good > bad
        if "run" in names:
            assert not names["run"].partial
    if page.name == "methods.md":
        assert names["run"].agreement().query("metric == 'rank_correlation'")["mean"].min() > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_public_name_and_member_is_documented():
    documented = set(re.findall(r"`(\w+)", text_of(ROOT / "docs" / "api.md")))
    members = {name for kind in (whyword.Explanation, whyword.Run, whyword.Probe) for name in dir(kind)}
    options = inspect.signature(whyword.evaluate).parameters.keys() - {"model", "labels"}
    assert {name for name in (*whyword.__all__, *members, *options) if name[0] != "_"} <= documented
