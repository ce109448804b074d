"""Files are written whole or not at all, and never over something that would be lost."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from whyword import WhywordError, WhywordWarning, storage

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and devices")


def files(folder):
    found = (path for path in folder.rglob("*") if path.name != storage.RECORD)
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_text() for path in found}


def run(folder, code, **options):
    program = f"import os\nfrom pathlib import Path\nfrom whyword import storage\n{code}"
    return subprocess.run([sys.executable, "-c", program], cwd=folder, check=False, **options).returncode


def test_its_own_files_and_empty_ones_are_replaced(tmp_path):
    (tmp_path / "a").touch()
    for content in ("one", "two"):
        storage.write({tmp_path / "a": content, tmp_path / "new/b": iter([content, "!"])})
    assert files(tmp_path) == {"a": "two", "new": False, "new/b": "two!"}


@pytest.mark.parametrize("name", ["foreign", "edited", "input", "stored", "other's", "copied", "missing/../foreign"])
def test_any_other_file_is_refused_before_the_work(tmp_path, name):
    storage.write({tmp_path / "edited": "ours", tmp_path / "input": "ours"})
    storage.write({tmp_path / "other's": "ours"}, owner="audit")
    storage.store(tmp_path / "stored", "ours")
    for written, content in {"foreign": "mine", "edited": "mine", "copied": "ours"}.items():
        (tmp_path / written).write_text(content)
    before = files(tmp_path)
    with pytest.raises(WhywordError, match=name), storage.writing([tmp_path / name], inputs=[tmp_path / "input"]):
        pytest.fail("The work began.")
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("names", "message"), [(["."], "is a folder"), (["file/a"], "not a folder"), (["a", "b/../a"], "both named")]
)
def test_a_place_that_cannot_be_written_is_refused(tmp_path, names, message):
    (tmp_path / "file").touch()
    with pytest.raises(WhywordError, match=message):
        storage.check_outputs([tmp_path / name for name in names])


def test_a_file_that_appears_during_the_work_stays(tmp_path):
    with pytest.raises(WhywordError, match="exists"), storage.writing([tmp_path / "a"]) as (draft,):
        draft.write_text("ours")
        (tmp_path / "a").write_text("mine")
    assert files(tmp_path) == {"a": "mine"}


def test_a_full_disk_changes_nothing_and_leaves_nothing(tmp_path):
    def pieces():
        yield "half"
        raise OSError(28, "No space left on device")

    storage.write({tmp_path / "a": "old"})
    with pytest.raises(WhywordError, match="No space left"):
        storage.write({tmp_path / "a": "new", tmp_path / "deep/down/b": pieces()})
    assert files(tmp_path) == {"a": "old"}


def test_a_move_that_fails_undoes_those_before_it(tmp_path, monkeypatch):
    storage.write({tmp_path / "a": "old", tmp_path / "c": "old"})
    replace = Path.replace

    def refuse(source, target):
        if source == tmp_path / "c":
            raise PermissionError(13, "The file is open in another program")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(WhywordError, match="another program"):
        storage.write({tmp_path / name: "new" for name in "abc"})
    assert files(tmp_path) == {"a": "old", "c": "old"}


@pytest.mark.parametrize("moves", range(4))
def test_the_next_write_undoes_and_clears_what_a_killed_process_left(tmp_path, moves):
    storage.write({tmp_path / "a": "old", tmp_path / "b": "old"})
    code = f"""
left, replace = iter(range({moves})), Path.replace
Path.replace = lambda *paths: os._exit(9) if next(left, None) is None else replace(*paths)
storage.write({{Path("a"): "new", Path("b"): "new"}})"""
    assert run(tmp_path, code) == 9
    storage.write({tmp_path / "c": "next"})
    assert files(tmp_path) == {"a": "old", "b": "old", "c": "next"}


def test_a_second_writer_may_share_the_folder_but_not_the_file(tmp_path):
    with storage.writing([tmp_path / "a"]) as (draft,):
        draft.write_text("first")
        assert run(tmp_path, "storage.write({Path('b'): 'second'})") == 0
        with pytest.raises(WhywordError, match="Another process"):
            storage.write({tmp_path / "a": "second"})
    assert files(tmp_path) == {"a": "first", "b": "second"}


def test_an_unwritten_draft_removes_its_file(tmp_path):
    storage.write({tmp_path / "a": "old"})
    with storage.writing([tmp_path / "a"]):
        pass
    assert files(tmp_path) == {}


@posix_only
def test_a_link_and_a_file_s_permissions_stay(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link.csv").symlink_to("real")
    with storage.writing([tmp_path / "link.csv"]) as (draft,):
        draft.write_text(draft.name)
    assert (tmp_path / "link.csv").is_symlink()
    assert ((tmp_path / "real").read_text(), (tmp_path / "real").stat().st_mode & 0o777) == ("link.csv", 0o600)


@posix_only
def test_standard_output_and_a_step_s_summary_are_appended_to(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    for name in ("summary", "log"):
        (tmp_path / name).write_text("before ")
    with (tmp_path / "log").open("a") as log:
        run(tmp_path, "storage.write({Path('/dev/stdout'): 'after', Path('summary'): 'after'})", stdout=log)
    assert files(tmp_path) == {"summary": "before after", "log": "before after"}


def test_a_file_under_a_fixed_name_makes_way_and_is_kept(tmp_path):
    storage.write({tmp_path / "ours.csv": "ours"}, owner="run")
    for name in ("mine.csv", "mine-earlier-1.csv"):
        (tmp_path / name).write_text(name)
    with pytest.warns(WhywordWarning, match="mine-earlier-2"):
        storage.make_way([tmp_path / "ours.csv", tmp_path / "mine.csv"], "run")
    assert files(tmp_path) == {
        "ours.csv": "ours",
        "mine-earlier-1.csv": "mine-earlier-1.csv",
        "mine-earlier-2.csv": "mine.csv",
    }
