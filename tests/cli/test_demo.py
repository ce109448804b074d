import contextlib
import io
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest

import whyword
from whyword.cli import _COMMANDS, _RESEARCH_COMMANDS, main
from whyword.cli.demo import tickets, tour

pytestmark = pytest.mark.slow
FAIR_WORDS = {label: {*tickets._KINDS[label], *tickets._SEVERITIES[label]} for label in ("routine", "urgent")}


def second_opinion(texts):
    """Stands in for the download. It knows what the tickets' words mean, and nothing of signatures."""
    words = [set(re.findall(r"\w+", text.lower())) for text in texts]
    return [0.5 + 0.49 * (bool(held & FAIR_WORDS["urgent"]) - bool(held & FAIR_WORDS["routine"])) for held in words]


def run_command(arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        return main(arguments), printed.getvalue()


def run_small_demo(out, opinion=second_opinion):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tour, "audit", partial(whyword.audit, second_opinion=opinion, budget=2000))
        patch.setattr(tour, "_TICKETS", 400)
        patch.setattr(tour, "_EVALUATED_TICKETS", 10)
        patch.setattr(tour, "_METHODS", ["omission"])
        status, printed = run_command(["demo", "--out", str(out)])
    assert status == 0
    return printed


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo") / "a <run>"
    return out, run_small_demo(out)


def test_the_shortcut_is_found_fixed_and_kept_out(demo):
    out, printed = demo
    audit = whyword.load_audit(out / "audit")
    assert audit.problems.subject[0] == "sent from my phone"
    sensible = audit.reliance.query("used and not suspect").pattern
    assert set(sensible) <= FAIR_WORDS["routine"] | FAIR_WORDS["urgent"]
    assert "Doubtful" not in printed
    assert re.search(r"Passed \d.*phone. moved +\d+ +0.0% +100.0%.*Failed \d", printed, re.DOTALL)
    assert whyword.load_run(out).counts["done"] == 10


def test_the_printed_commands_give_the_printed_answers(demo):
    _, printed = demo
    commands = [shlex.split(line) for line in re.findall(r"^\$ whyword (.*)", printed, re.MULTILINE)]
    _, repair, _, relapse, explain, _, counterfactual, _ = commands
    for command, expected_status in ((repair, 0), (relapse, 1), (explain, 0), (counterfactual, 0)):
        status, answer = run_command(command)
        assert (status, answer.splitlines()[0] in printed) == (expected_status, True)


def test_it_ends_with_a_command_that_explore_takes(demo, monkeypatch):
    _, printed = demo
    received = []
    monkeypatch.setattr("whyword.cli.explore.run", received.append)
    assert main(shlex.split(printed.splitlines()[-1].removeprefix("$ whyword "))) == 0
    (args,) = received
    assert args.allow_pickle
    assert all(Path(path).exists() for path in (args.model, args.data, args.audit, args.against))


def test_the_page_links_the_others_and_is_never_cut(demo, tab):
    out, _ = demo
    tab.goto((out / "demo.html").as_uri())
    links = [link.get_attribute("href") for link in tab.locator("main a").all()]
    assert links == ["audit/audit.html", "tickets/repaired.csv.changes.html", "report.html"]
    assert all((out / link).is_file() for link in links)
    assert "a <run>" in tab.inner_text("pre")
    for width in (320, 390, 641, 768, 1024, 1280):
        tab.set_viewport_size({"width": width, "height": 800})
        cut = "[...document.querySelectorAll('html, .step, .scrolls, pre')].filter(e => e.scrollWidth > e.clientWidth)"
        assert tab.evaluate(f"{cut}.map(e => e.className)") == [], width


@pytest.mark.slow
def test_it_runs_again_even_without_a_second_opinion(demo, tmp_path):
    out = shutil.copytree(demo[0], tmp_path / "run")
    assert "No zero-shot model was asked" in run_small_demo(out, opinion=None)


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
    assert everyday[:4] == ["demo", "audit", "repair", "check"]
    assert (research, everyday + research) == (list(_RESEARCH_COMMANDS), list(_COMMANDS))
