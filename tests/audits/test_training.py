"""The audit against the training set."""

import pandas as pd
import pytest
from invented import audit, fires_on, problems_of, texts_with

from whyword.text.copies import find_copies

ARTICLE = " ".join(f"word{number}" for number in range(40))


def test_copies_are_counted_with_the_accuracy_without_them(tmp_path):
    texts, labels = texts_with("zorp")
    labels[-27:] = 1
    others, other_labels = texts_with("zorp", seed=1)
    copies = [text.upper() for text in texts[:20]] + [f"{text} more" for text in texts[20:30]]
    result = audit(
        fires_on("zorp"), texts, labels, train=([*others, *copies], [*other_labels, *labels[:30]]), out=tmp_path
    )
    (problem,) = problems_of(result, "overlap").itertuples()
    assert problem.harm == 0.1
    assert (
        "30 of the 300 test texts: 20 exactly, and 10 nearly. The accuracy is 91.0% with them, and 90.0% without"
        in problem.sentence
    )
    overlap = pd.read_csv(tmp_path / "overlap.csv")
    assert (overlap.training_row - overlap.row).tolist() == [300] * 30


@pytest.mark.slow
def test_conflicts_origins_and_similar_texts(tmp_path):
    texts, labels = texts_with("zorp")
    labels[0] = 0
    others, other_labels = texts_with("zorp", count=100, seed=1)
    result = audit(fires_on("zorp"), texts, labels, train=([*others, others[0]], [*other_labels, 0]), out=tmp_path)
    assert problems_of(result, "overlap").empty
    assert pd.read_csv(tmp_path / "conflicts.csv").to_numpy().tolist() == [[others[0], "0 and 1", "0 100"]]
    origins = pd.read_csv(tmp_path / "origins.csv")
    assert origins[["pattern", "label", "training_texts"]].to_numpy().tolist() == [["zorp", 1, 40], ["zorp", 0, 1]]
    assert origins.example.str.contains("zorp").all()
    similar = pd.read_csv(tmp_path / "similar.csv")
    assert (set(similar.row), similar.training_text.str.contains("zorp").all()) == ({0}, True)
    assert "need not be the cause" in result.to_html()


@pytest.mark.parametrize(
    ("text", "other", "is_copy"),
    [
        (ARTICLE, ARTICLE.replace("word7 ", "x ").replace("word30 ", "y "), True),
        (ARTICLE, " ".join(ARTICLE.split()[:20]), False),
        (ARTICLE, " ".join(reversed(ARTICLE.split())), False),
        ("a good lamp", "a bad lamp", False),
        ("Call me  later", "call me later", True),
        ((ARTICLE, "It is red."), (ARTICLE, "It is blue."), False),
        (
            "这家餐厅的汤太咸了服务也很慢我们等了一个小时才上菜",
            "这家餐厅的汤太咸了服务也很慢我们等了两个小时才上菜",
            True,
        ),
    ],
)
def test_what_counts_as_a_copy(text, other, is_copy):
    assert bool(find_copies([text], ["unrelated", other])) == is_copy


def test_copies_of_texts_that_share_their_boilerplate_are_found():
    texts = [f"{ARTICLE} n{number}" for number in range(30)]
    assert len(find_copies(texts, [f"{text}!" for text in texts])) == 30


def test_texts_from_one_template_are_near_copies():
    template = "Your one time code is {} and it is valid for ten minutes please do not share it with anyone"
    texts, others = ([template.format(code) for code in codes] for codes in (range(60), range(100, 300)))
    assert len(find_copies(texts, others)) == 60
