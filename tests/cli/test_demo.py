import contextlib
import io
import re
import shlex
import shutil

import pytest

import whyword
from whyword.cli import _COMMANDS, _RESEARCH_COMMANDS, main
from whyword.cli.demo import tour

pytestmark = pytest.mark.slow
REVIEW_COUNT = 2


def run_command(arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        return main(arguments), printed.getvalue()


def run_small_demo(out):
    """`make wheel` runs the whole demo."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tour, "_TICKETS", 200)
        patch.setattr(tour, "_REVIEWS", tour._REVIEWS.head(REVIEW_COUNT))
        status, printed = run_command(["demo", "--out", str(out)])
    assert status == 0
    return printed


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo") / "a <run>"
    return out, run_small_demo(out)


def commands_in(printed):
    return [shlex.split(line) for line in re.findall(r"^\$ whyword (.*)", printed, re.MULTILINE)]


def test_the_methods_are_compared_and_the_printed_command_gives_the_same_run(demo):
    out, printed = demo
    before = whyword.load_run(out).summary()
    assert {"lime", "shap", "ig", "omission", "auto"} <= set(before.method)
    assert run_command(commands_in(printed)[0])[0] == 0
    run = whyword.load_run(out)
    assert run.counts["done"] == REVIEW_COUNT and run.summary().equals(before)


def test_the_labels_show_the_shortcut_and_it_is_fixed_and_kept_out(demo):
    out, printed = demo
    problems = whyword.load_audit(out / "audit").problems
    assert problems.subject[problems.kind == "shortcut"].tolist() == ["sent by phone"]
    assert re.search(r"Passed \d.*phone. moved +\d+ +0.0% +100.0% .*better.*Failed \d", printed, re.DOTALL)


def test_it_ends_with_a_command_that_explore_takes(demo, monkeypatch):
    out, printed = demo
    received = []
    monkeypatch.setattr("whyword.cli.explore.run", received.append)
    assert main(commands_in(printed)[-1]) == 0
    assert str(received[0].data) == str(out / "reviews.csv")


def test_the_page_links_the_others_and_is_never_cut(demo, tab):
    out, _ = demo
    tab.goto((out / "demo.html").as_uri())
    links = [link.get_attribute("href") for link in tab.locator("main a").all()]
    assert links == ["report.html", "audit/audit.html", "tickets/repaired.csv.changes.html"]
    assert all((out / link).is_file() for link in links)
    assert "a <run>" in tab.inner_text("main > pre")
    for width in (320, 390, 641, 768, 1024, 1280):
        tab.set_viewport_size({"width": width, "height": 800})
        cut = "[...document.querySelectorAll('html, section, pre')].filter(e => e.scrollWidth > e.clientWidth)"
        assert tab.evaluate(f"{cut}.map(e => e.tagName)") == [], width


def test_it_runs_again(demo, tmp_path):
    assert "Failed" in run_small_demo(shutil.copytree(demo[0], tmp_path / "run"))


def test_a_folder_with_other_files_is_left_alone(tmp_path, capsys):
    (tmp_path / "notes.txt").touch()
    assert main(["demo", "--out", str(tmp_path)]) == 2
    assert "not a run" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_help_lists_every_command_once_and_the_research_ones_last(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    groups = capsys.readouterr().out.partition("options:")[0].split("research commands:")
    everyday, research = (re.findall(r"^  (\w+)  ", group, re.MULTILINE) for group in groups)
    assert {"demo", "explain", "evaluate", "audit", "repair", "check"} <= set(everyday)
    assert (research, everyday + research) == (list(_RESEARCH_COMMANDS), list(_COMMANDS))
