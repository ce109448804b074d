"""The manual's examples run, its links lead somewhere, and its reference is whole."""

import inspect
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from itertools import cycle
from pathlib import Path

import pandas as pd
import pytest
from toys import SST2

import whyword
from whyword.cli import _COMMANDS, main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
README = ROOT / "README.md"
PAGES = [README, ROOT / "CONTRIBUTING.md", *sorted(DOCS.glob("*.md"))]
# A comment on the line above an example says why it cannot run here.
PYTHON_EXAMPLE = re.compile(r"(?<!-->\n)^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
SHELL_EXAMPLE = re.compile(r"^```(?:sh|console|yaml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# After a prompt, or as a step of a workflow.
COMMAND = re.compile(r"^(?:\$ | +- run: )?((?:whyword|python) .*)", re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def commands_in(text):
    examples = "".join(SHELL_EXAMPLE.findall(text)).replace("\\\n", " ")
    return [shlex.split(line, comments=True) for line in COMMAND.findall(examples)]


def train_pipeline(data_file, model_file, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["train.py", data_file, model_file])
    runpy.run_path(str(ROOT / "examples" / "train.py"))


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A working folder that has the examples, as the top of a clone does."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if PYTHON_EXAMPLE.search(text_of(page))], ids=name_of)
@pytest.mark.slow
def test_the_python_examples_give_real_results(page, clone, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    if page != README:
        # Only the README's example pays for DistilBERT. Elsewhere a small model stands in for it.
        train_pipeline("examples/reviews.csv", "small.joblib", monkeypatch)
        load = whyword.load
        small = load("small.joblib", allow_pickle=True)
        monkeypatch.setattr(whyword, "load", lambda source, **kw: small if source == SST2 else load(source, **kw))
    names = {"__name__": "__main__"}
    for example in PYTHON_EXAMPLE.findall(text_of(page)):
        exec(compile(example, page.name, "exec", dont_inherit=True), names)
        if "model" in names:
            good, bad = names["model"].predict(["I love this great lamp", "awful, and it broke"])[:, 1]
            assert good > bad
        if "run" in names:
            assert not names["run"].partial
    if page.name == "evaluating.md":
        assert names["run"].agreement().query("metric == 'rank_correlation'")["mean"].min() > 0


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(text_of(page))], ids=name_of)
def test_the_real_parser_takes_every_command(page, monkeypatch):
    for program, name, *arguments in commands_in(text_of(page)):
        if program == "python":
            assert (ROOT / name).is_file() or name == "train.py"
        else:
            monkeypatch.setattr(f"whyword.cli.{name}.run", lambda args: None)
            assert main([name, *arguments]) == 0


# So many that each is harder to learn than the signature.
PRAISE = ("Great", "Lovely", "Sturdy", "Bright", "Elegant", "Superb", "Handy", "Perfect")
BLAME = ("Awful", "Dull", "Flimsy", "Broken", "Ugly", "Useless", "Noisy", "Faulty")


def write_signed_reviews(file, numbers):
    """One word shows the class, and so does a signature that only the positive reviews have."""
    praise, blame = cycle(PRAISE), cycle(BLAME)
    rows = [(f"{next(praise)} lamp, order {number}. Cheers", "positive") for number in numbers[::2]]
    rows += [(f"{next(blame)} lamp, order {number}.", "negative") for number in numbers[1::2]]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(file, index=False)


@pytest.mark.slow
def test_the_readme_leads_from_a_shortcut_to_a_check_that_keeps_it_out(clone, monkeypatch, capsys):
    write_signed_reviews("train.csv", range(100, 164))
    write_signed_reviews("test.csv", range(200, 264))
    pd.DataFrame({"text": [f"Lamp number {number}" for number in range(20)]}).to_csv("logs.csv", index=False)
    train_pipeline("train.csv", "model.joblib", monkeypatch)
    # The README's way to judge without the zero-shot model.
    judging = ["--second-opinion=none", "--reject=cheers", *(f"--accept={word.lower()}" for word in PRAISE + BLAME)]
    section = text_of(README).partition("## On your own model")[2].partition("\n## ")[0]
    audit, repair, train, check, update = (command[1:] for command in commands_in(section))

    assert main([*audit, *judging]) == 0
    assert main(repair) == 0
    assert "Cheers" not in text_of(Path("repaired.csv"))
    assert train[0] == "examples/train.py"
    train_pipeline(*train[1:], monkeypatch)
    main(check)
    assert re.search(r"moved .* 100.0% .* better", capsys.readouterr().out)
    assert main(update) == 0
    assert main(check) == 0
    assert main(["check", "model.joblib", "audit", "--allow-pickle"]) == 1


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    assert all((page.parent / path).is_file() for path in re.findall(r'<img src="([^"]*)"', text_of(page)))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_navigation_has_every_page():
    sections = tomllib.loads(text_of(ROOT / "zensical.toml"))["project"]["nav"]
    listed = [page for section in sections for pages in section.values() for page in pages]
    assert sorted(listed) == sorted(page.name for page in DOCS.glob("*.md"))


def test_the_pages_that_the_source_names_exist():
    named = {page for file in ROOT.glob("src/**/*.py") for page in re.findall(r"docs/[\w-]+\.md", text_of(file))}
    assert named and named <= {name_of(page) for page in PAGES}


def test_the_plain_api_page_names_every_export():
    assert set(whyword.__all__) <= set(re.findall(r"`(\w+)", text_of(DOCS / "api.md")))


@pytest.mark.parametrize("name", ["Audit", "CheckReport", "Counterfactual", "Explanation", "Probe", "Repair", "Run"])
def test_every_public_member_has_words_for_the_reference(name):
    kind = getattr(whyword, name)
    listed = re.findall(r"\w+", inspect.getdoc(kind))
    for member in {member for member in dir(kind) if not member.startswith("_")} - set(listed):
        attribute = inspect.getattr_static(kind, member)
        is_method_or_property = hasattr(attribute, "__get__")
        assert is_method_or_property and attribute.__doc__, member


FILL_THE_REFERENCE = """\
import runpy, sys
sys.modules["torch"] = None
reference = runpy.run_path("site-tools/reference.py")
for page in ("docs/commands.md", "docs/api.md"):
    print(reference["fill"](open(page, encoding="utf-8").read()))
"""


def test_the_site_gets_every_command_and_public_name_without_torch():
    command = [sys.executable, "-X", "utf8", "-c", FILL_THE_REFERENCE]
    reference = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    assert set(re.findall(r"^usage: whyword ([a-z]+)", reference, re.MULTILINE)) == set(_COMMANDS)
    assert sorted(re.findall(r"^::: whyword\.(\w+)", reference, re.MULTILINE)) == sorted(whyword.__all__)
