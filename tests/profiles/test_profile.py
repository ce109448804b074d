from collections.abc import Iterable, Iterator
from pathlib import Path

import pytest
from samples import prose

from whyword.cli import main
from whyword.profiles.profile import profile
from whyword.text import parts_of_speech
from whyword.text.units import split_words


@pytest.fixture
def tagger(monkeypatch: pytest.MonkeyPatch) -> None:
    """In spaCy's place: "great" is an adjective, and all else a noun."""

    def tag(texts: Iterable[str]) -> Iterator[str]:
        return ("adjective" if text[a:b] == "great" else "noun" for text in texts for a, b in split_words(text))

    monkeypatch.setattr(parts_of_speech, "is_available", lambda: True)
    monkeypatch.setattr(parts_of_speech, "tag", tag)


def test_classes_lengths_and_flaws(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(parts_of_speech, "is_available", lambda: False)
    texts = ["Tea, 2 cups!", "Tea, 2 cups!", " ", " ", ("A cat", "It naps indoors")]
    result = profile(texts, ["a", "b", "b", "b", None])
    assert result.class_table.to_numpy().tolist() == [
        ["b", 3, 0.6, 0, 0, 3, 3, 1.0],
        ["a", 1, 0.2, 3, 3, 3, 3, 3.0],
        ["(no label)", 1, 0.2, 5, 5, 5, 5, 5.0],
        ["(all)", 5, 1.0, 0, 3, 5, 5, 2.2],
    ]
    assert result.sentences == [
        "Blank: 2 texts.",
        "Exact repeats of an earlier one: 1 text.",
        "Repeated with different labels: 1 distinct text.",
        parts_of_speech.INSTALL_HINT,
    ]


@pytest.mark.usefixtures("tagger")
def test_the_command(tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    data, page = tmp_path / "data.csv", tmp_path / "page.html"
    data.write_text("text,label\ngreat soup and bread,[red]x\ncold tea,<i>$y$</i>\nwarm tea,<i>$y$</i>\n")
    assert main(["profile", str(data), "--html", str(page)]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("3 rows read.")
    assert "[red]x 1 33.3% 4 4 4 4" in " ".join(printed.split())
    assert "<i>$y$</i> 100.0% 0.0% 0.0%" in prose(page.read_text(encoding="utf-8"))
    assert "[red]x 75.0% 0.0% 25.0%" in prose(page.read_text(encoding="utf-8"))
    assert main(["profile", str(data), "--sample", "2"]) == 0
    assert capsys.readouterr().out.startswith("3 rows read, of which 2 are profiled.")


def test_the_median_may_lie_between_two_lengths(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(parts_of_speech, "is_available", lambda: False)
    assert profile(["tea", "a cup of tea"]).class_table["median"].tolist() == [2.5]


@pytest.mark.skipif(not parts_of_speech.is_available(), reason="needs the pos extra and its English model")
def test_spacy() -> None:
    tags = list(parts_of_speech.tag(["She quickly ate the cold soup. \ud83d"]))
    parts = ["pronoun", "adverb", "verb", "function word", "adjective", "noun", "punctuation"]
    assert tags[:7] == parts
