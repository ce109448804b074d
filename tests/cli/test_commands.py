import json
import subprocess
import sys

import pandas as pd
import pytest
from toys import reviews

import whyword
from whyword.cli import _COMMANDS as COMMANDS
from whyword.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    pd.DataFrame({"text": reviews(30), "label": ["bad", "good"] * 15}).to_csv("data.csv", index=False)
    (tmp_path / "empty.csv").touch()

    def command(line, *more):
        return main([*line.split(), *more]), *capsys.readouterr()

    return command


def test_explain_prints_the_text_and_its_scores(run):
    status, out, _ = run("explain toys:logistic --method omission,search", "a great plot")
    assert status == 0
    assert "omission explains 1 (probability 0.8909) with 4 queries. Runner-up: class 0 (11%)\na great plot" in out
    assert 'Fewest words found that flip the prediction: "great"' in out


def test_explain_as_json_from_arguments_pairs_and_a_file(run):
    _, out, _ = run("explain toys:additive --json --target 0 --method shap:budget=9:name=few --pair", "good", "dull")
    explanation = json.loads(out)
    assert (explanation["method"], explanation["spans"], explanation["scores"]) == (
        "few",
        [[[0, 4, 0]], [[0, 4, 1]]],
        pytest.approx([-0.1, 0.08]),
    )
    _, out, _ = run("explain toys:additive --file data.csv --html page.html")
    assert [json.loads(line)["text"] for line in out.splitlines()] == reviews(30)


@pytest.mark.slow
def test_users_text_stays_text_in_the_terminal_and_a_spreadsheet(run):
    _, out, _ = run("explain toys:additive --classes <i>bad</i>,[bold]y", "[red]good[/red] :smile: \x1b[2J")
    assert "[red]good[/red] :smile: \\x1b[2J" in out
    assert "explains [bold]y" in out
    assert "\x1b" not in out
    run("evaluate toys:additive data.csv --out run --label-column none --sample 2 --methods shap:name==1+1")
    assert set(pd.read_csv("run/summary.csv").method) == {"'=1+1"}


@pytest.mark.slow
def test_evaluate_prints_a_leaderboard_and_a_verdict_and_continues(run):
    line = "evaluate toys:additive data.csv --out run --label-map bad=0,good=1 --budget 50 --k 1,3 --sample"
    status, out, err = run(line, "12")
    assert status == 0
    assert all(part in out for part in ("95% low", "queries", "On 12 texts", "run/report.html"))
    assert "ig is left out" in err
    assert run(line, "20")[0] == 0
    assert whyword.load_run("run").counts["done"] == 20


@pytest.mark.slow
def test_a_trained_folder_is_a_model_for_every_command(run):
    status, out, _ = run("train cnn data.csv --out model --epochs 1 --length 12")
    assert (status, "Test accuracy" in out) == (0, True)
    assert set(json.loads(run("words model data.csv --json --html words.html")[1])[0]) >= {
        "word",
        "class",
        "score",
        "texts",
        "flips",
    }
    assert "Toward good" in run("words model")[1]
    assert "Least stable words" in run("words model --positions")[1]
    assert run("explain model --method ig good")[0] == run("evaluate model data.csv --sample 2 --out run")[0] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("explain ./no/such/folder good", "Hugging Face id or a model folder"),
        ("explain toys:nothing good", "additive"),
        ("explain no_module:model good", "Cannot import no_module"),
        ("explain toys:additive good --method lme", "omission, lime, shap"),
        ("explain toys:additive good --method lime:steps=3", "budget"),
        ("explain toys:additive good --target happy", "Choose from: 0, 1"),
        ("explain toys:additive good --html data.csv/page.html", "not a folder"),
        ("explain toys:additive", "one or more texts"),
        ("evaluate toys:additive data.csv --out run --text-column body", "label"),
        ("evaluate toys:additive empty.csv --out run", "empty"),
        ("evaluate toys:additive missing.csv --out run", "missing.csv"),
        ("evaluate toys:additive data.csv --out run", "--label-map"),
        ("evaluate toys:additive data.csv --out .", "not a run"),
        ("evaluate toys:additive data.csv --out run --k two", "--k"),
        ("train cnn data.csv --out model --label-column none", "no labels"),
        ("explane", "evaluate"),
    ],
)
def test_bad_input_gets_one_clear_line(run, line, cause):
    status, _, err = run(line)
    (error,) = [line for line in err.splitlines() if not line.startswith("Note:")]
    assert status == 2
    assert error.startswith("Error:")
    assert cause in error


def test_the_methods_describe_themselves(run, capsys):
    with pytest.raises(SystemExit):
        run("explain --list-methods")
    assert "omission what the target loses" in " ".join(capsys.readouterr().out.split())


def test_help_imports_nothing_heavy():
    script = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); from whyword.cli import main; main()"
    for arguments in (["--help"], *([name, "--help"] for name in COMMANDS)):
        out = subprocess.run(
            [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
        ).stdout
        assert "usage: whyword" in out
        assert "\nexample:\n  whyword " in out
        assert not {"torch", "numpy", "pandas"} & set(out.split())


def test_every_public_name_loads():
    assert all(getattr(whyword, name).__name__ == name for name in whyword.__all__)


@pytest.mark.parametrize("command", ["audit", "evaluate"])
def test_data_in_the_place_of_the_model_is_named(run, command):
    status, _, err = run(f"{command} data.csv toys:additive --out run")
    assert (status, "data.csv is a file of data" in err) == (2, True)


def test_an_unforeseen_error_is_one_line_too(run, monkeypatch):
    monkeypatch.setattr("whyword.explain", lambda *_, **__: {}["lost"])
    status, _, err = run("explain toys:additive good")
    assert (status, err.startswith("Error: KeyError: 'lost'"), err.count("\n")) == (2, True, 1)


@pytest.mark.slow
def test_our_messages_fit_a_windows_console(run):
    out = run("evaluate toys:additive data.csv --out run --label-column none --sample 12 --methods omission,shap")[1]
    # rich draws its rules in ASCII where it must.
    assert out.replace("─", "").encode("cp1252")


@pytest.mark.slow
def test_explaining_a_function_imports_neither_torch_nor_scikit_learn_nor_pandas(tmp_path):
    (tmp_path / "mine.py").write_text("predict = lambda texts: [0.9 if 'good' in text else 0.2 for text in texts]")
    script = (
        "import sys; from whyword.cli import main; status = main(); "
        "assert (status, {'torch', 'sklearn', 'pandas'} & sys.modules.keys()) == (0, set())"
    )
    arguments = ["explain", "mine:predict", "a good lamp", "--method", "auto"]
    subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, check=True, capture_output=True)
