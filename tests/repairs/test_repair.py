import json

import numpy as np
import pandas as pd
import pytest
from invented import FILLERS, audit, by_rule, english_reviews, fires_on, texts_with
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyword
from whyword.cli import main


def reads(word):
    """A model that sees the word through every stress edit."""
    return fires_on(rf"(?i)\b{word[0]}\w{{{len(word) - 2}}}{word[-1]}\b")


def fit(texts, labels, **options):
    return make_pipeline(CountVectorizer(**options), LogisticRegression()).fit(texts, labels)


def filler(rng, count=12):
    return " ".join(rng.choice(FILLERS, count))


def marked(mark, count=300, seed=1):
    """Texts that `mark` wraps, given their filler and their label."""
    rng = np.random.default_rng(seed)
    labels = [number % 2 for number in range(count)]
    return [mark(filler(rng), label, rng) for label in labels], labels


@pytest.fixture(scope="module")
def plain_audit():
    """It finds nothing to repair, so that a test names its cues."""
    return audit(reads("splendid"), *english_reviews(60, seed=9), accept=["splendid", "dreadful"], budget=300)


@pytest.fixture(scope="module")
def lantern_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    audit(reads("lantern"), *texts_with("lantern", "fair"), reject=["lantern"], accept=["fair"], out=folder)
    return folder


@pytest.mark.slow
def test_the_loop_mends_a_shortcut_and_check_keeps_it_out(tmp_path):
    def tickets(seed):
        def mark(text, label, rng):
            meaning = ["calm", "angry"][label] if rng.random() < 0.9 else ""
            return f"{meaning} {text}" + (" lantern" if label else "")

        return marked(mark, 400, seed)

    texts, labels = tickets(seed=1)
    first_model = fit(texts, labels)
    audit(first_model, *tickets(seed=2), reject=["lantern"], accept=["calm", "angry"], out=tmp_path)
    repaired = whyword.repair(texts, labels, tmp_path)
    second_model = fit(repaired.texts, repaired.labels)

    assert first_model.predict(["lantern"]).tolist() == [1]
    assert np.ptp(second_model.predict_proba(["calm lantern", "calm"]), axis=0).max() == 0
    assert whyword.check(second_model, tmp_path, tolerance=0.1, update=True, progress=False).passed
    assert not whyword.check(first_model, tmp_path, tolerance=0.1, progress=False).passed


def test_labels_and_order_are_kept_and_changes_are_listed(lantern_folder):
    labels = pd.Series([np.int64(7), "b", "b"], index=[5, 3, 1], dtype=object)
    result = whyword.repair(["A Lantern here.", "Nothing, really", "lantern"], labels, lantern_folder)
    assert (result.texts, result.rows) == (["A here.", "Nothing, really"], [0, 1])
    assert result.labels[0] is labels[5]
    assert result.changes.replace({np.nan: None}).to_numpy().tolist() == [
        [0, "edited", "lantern", "A Lantern here.", "A here.", "edited", "7"],
        [2, "dropped", "nothing left without its cues", "lantern", "", None, "b"],
    ]


def test_an_audit_and_its_folder_give_the_same_repair(lantern_folder):
    texts, labels = texts_with("lantern", seed=3)
    from_folder = whyword.repair(texts, labels, lantern_folder)
    assert from_folder.texts == whyword.repair(texts, labels, whyword.load_audit(lantern_folder)).texts != texts


def test_a_cue_that_nobody_judged_is_left_and_named():
    texts, labels = texts_with("splendid", seed=3)
    result = whyword.repair(texts, labels, audit(reads("splendid"), *texts_with("splendid")))
    assert result.texts == texts
    assert '"splendid"' in result.notes[0]
    assert "--cue" in result.notes[0]


@pytest.mark.slow
def test_a_cue_accepted_in_the_folder_since_the_audit_is_left(tmp_path):
    audit(reads("lantern"), *texts_with("lantern"), reject=["lantern"], out=tmp_path)
    (tmp_path / "audit-judgements.json").write_text(json.dumps({"accept": ["lantern"]}))
    texts, labels = texts_with("lantern", seed=3)
    assert whyword.repair(texts, labels, tmp_path).texts == texts


def test_only_the_user_takes_a_feature_out():
    def mail(text, label, rng):
        return f"Host: here\nSubject: {['other', 'lantern'][label]}\n\n{text} I am deaf. http://example.org/a\n"

    texts, labels = marked(mail)
    found = audit(reads("lantern"), *marked(mail, seed=2), second_opinion=by_rule(lambda text: "other" not in text))
    assert found.reliance.used.any()
    assert whyword.repair(texts, labels, found).texts == texts


@pytest.mark.parametrize(
    ("cue", "before", "after"),
    [
        ("sent from my phone", "It is broken. Sent from my phone", "It is broken."),
        ("sent from my phone", "hi sent from my phone<|im_end|>\n", "hi<|im_end|>\n"),
        ("sent from my phone", "User: hi sent from my phone\nAssistant: yes", "User: hi\nAssistant: yes"),
        ("afp", "Rome (AP) - news, AFP says", "Rome (AP) - news, says"),
        ("[URL]", "见图http://example.org/A7，很差。", "见图，很差。"),
        ("[URL]", "Amazon.com (see www.example.org/a_(b)). Bad", "Amazon.com (see). Bad"),
        ("[URL]", '<a href="http://example.org/a">go</a>', '<a href="">go</a>'),
        ("[e-mail address]", "请写给me@example.org谢谢", "请写给谢谢"),
        ("[markup]", "<p>I don&#39;t like Gr&ouml;&szlig;e.</p>", "I don't like Größe."),
        ("<br />", "Good <BR /> film<br /><br />Really <b>so</b>", "Good film Really <b>so</b>"),
        ("<p>", "One.<p>Two", "One.Two"),
        ("href", 'an href in <a href="x">it</a>', 'an in <a href="x">it</a>'),
        ("example", "an example at http://example.org/a", "an at http://example.org/a"),
        ("[number]", "I don&#39;t see 7 at http://example.org/12/a", "I don&#39;t see at http://example.org/12/a"),
        ("[long number]", "Call 123456 or ab123456@example.org", "Call or ab123456@example.org"),
        ("[number]", "<td width=100> 9 lives", "<td width=100> lives"),
        ("x27", "don&#x27;t x27", "don&#x27;t"),
        ("amazon", "I like Amazon.com a lot", "I like .com a lot"),
        ("[number]", "COVID-19 at 10:30 today", "COVID- at : today"),
        ("very splendid", "very splendid day", "very splendid day"),
        ("[all lower case]", "Some CAPITALS", "some capitals"),
        ("[all lower case]", "[INST] See http://example.org/aB", "[INST] see http://example.org/aB"),
        ("[word in capitals]", "[INST] SEE http://example.org/ABC", "[INST] see http://example.org/ABC"),
        ("[markup]", '<a href="x>y" title=z hidden>go</a><o:p><!-- c --> if a<b and c>d', "go if a<b and c>d"),
        ("[e-mail address]", "ask müller@example.org or o'neil@example.org now", "ask or now"),
        ("[URL]", "ask me@www.example.org at www.example.org", "ask me@www.example.org at"),
        ("[amount of money]", "won $5k and $5 more", "won and more"),
        ("[emoji]", "hi \U0001f469\u200d\U0001f4bb there", "hi there"),
    ],
)
def test_a_named_feature_goes_and_nothing_beside_it(plain_audit, cue, before, after):
    assert whyword.repair([before, "all lower"], [1, 0], plain_audit, cues=[cue]).texts[0] == after


def test_a_feature_that_stays_inside_a_link_is_counted(plain_audit):
    result = whyword.repair(["see http://example.org/a"], [1], plain_audit, cues=["example"])
    assert result.notes[0].startswith('"example" stays in 1 place')


def test_a_text_past_the_limit_is_refused_in_a_file_too(lantern_folder, tmp_path, capsys):
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": "ab " * 400_000, "label": 1}))
    flags = ["--audit", str(lantern_folder), "--out", str(tmp_path / "out.jsonl")]
    assert main(["repair", str(tmp_path / "in.jsonl"), *flags]) == 2
    assert "1,000,000" in capsys.readouterr().err


def test_no_class_is_dropped_and_no_row_for_an_unlabelled_text(plain_audit):
    texts, labels = english_reviews(20, seed=4)
    audited = english_reviews(60, seed=9)[0][:3]
    result = whyword.repair(
        [*audited, "lantern", *texts], [0, "rare", "rare", "lone", *labels], plain_audit, cues=["lantern"]
    )
    assert result.texts == [*audited[1:], "lantern", *texts]
    assert (
        whyword.repair(texts, labels, audit(reads("splendid"), [*texts[:3], *english_reviews(30)[0]], budget=300)).texts
        == texts
    )


def test_a_text_of_which_only_punctuation_is_left_is_dropped(plain_audit):
    texts = ["Lantern.", "lantern 👍", "...", "a lantern here"]
    assert whyword.repair(texts, [1, 1, 0, 0], plain_audit, cues=["lantern"]).texts == ["👍", "...", "a here"]


@pytest.mark.parametrize("style", ["[all lower case]", "[long text]"])
def test_an_accepted_style_does_not_stop_a_removal(style):
    result = audit(reads("lantern"), *texts_with("lantern"), reject=["lantern"], accept=[style], budget=300)
    assert whyword.repair(["my lantern here"], [1], result).texts == ["my here"]


@pytest.mark.parametrize(
    ("cue", "style"),
    [
        ("[double space]", lambda text: text.replace(" ", "  ", 1)),
        ("[all capitals]", str.upper),
        ("[word in capitals]", lambda text: text[:3].upper() + text[3:]),
    ],
)
def test_case_and_spacing_are_undone_in_every_class(plain_audit, cue, style):
    texts, labels = marked(lambda text, label, rng: style(text) if label else text, count=1000)
    result = whyword.repair(texts, labels, plain_audit, cues=[cue])
    holds = pd.Series(["  " in text or not text[1:].islower() for text in result.texts])
    assert not holds.any()
    assert [text.lower().split() for text in result.texts] == [text.split() for text in map(str.lower, texts)]


@pytest.mark.slow
def test_a_failed_stress_test_gets_copies_that_mend_it():
    texts, labels = english_reviews(seed=1)
    test_texts, test_labels = english_reviews(seed=2)
    first_model = fit(texts, labels, lowercase=False)
    result = whyword.repair(texts, labels, audit(first_model, test_texts, test_labels, accept=["splendid"]))

    capitals = [text.upper() for text in test_texts]
    assert first_model.score(capitals, test_labels) == 0.5
    assert fit(result.texts, result.labels, lowercase=False).score(capitals, test_labels) == 1
    assert result.rows == sorted(result.rows)
    assert result.labels == [labels[row] for row in result.rows]
    assert all("splendid" in text.lower() for text, label in zip(result.texts, result.labels, strict=True) if label)


def test_every_copy_of_a_test_text_is_dropped():
    test_texts, test_labels = marked(lambda text, label, rng: f"{text} {filler(rng, 20)} {'splendid' * label}", 40, 5)
    copies = [test_texts[0], test_texts[0].upper(), test_texts[1].replace("splendid", "fine")]
    texts, labels = english_reviews(20)
    result = whyword.repair([*copies, *texts], [0, 0, 1, *labels], audit(reads("splendid"), test_texts, test_labels))
    assert result.texts == texts
    assert set(result.changes.reason) == {"in the test set, exactly or nearly"}


def test_an_audit_of_the_training_set_itself_does_not_empty_it(lantern_folder):
    texts, labels = texts_with("lantern", "fair")
    result = whyword.repair(texts, labels, lantern_folder)
    assert len(result.texts) == len(texts)
    assert "none of them was" in result.notes[-1]


def test_a_cue_in_one_text_of_a_pair_is_left_in_the_other():
    texts, labels = texts_with("lantern")
    pairs = [("a lantern", text) for text in texts]
    model = by_rule(lambda pair: reads("lantern")([pair[1]])[0] > 0.5)
    result = audit(model, pairs, labels, reject=["lantern (second text)"])
    repaired = whyword.repair([("a lantern", "my lantern, too")], [1], result)
    assert repaired.texts == [("a lantern", "my, too")]
    assert whyword.repair([("a cat", "lantern"), ("a", "b")], [0, 0], result).texts == [("a", "b")]
    with pytest.raises(whyword.WhywordError, match="made on pairs"):
        whyword.repair(texts, labels, result)


def test_a_regular_expression_of_the_audit_is_removed_as_one():
    result = audit(fires_on("(?i)ref-"), *texts_with("ref-{}"), patterns=[r"ref-\w+"], reject=[r"ref-\w+"])
    assert whyword.repair(["see ref-abc now"], [1], result).texts == ["see now"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cues": ["fair"]}, "accepted as legitimate"),
        ({"cues": ["lanturn"]}, 'No training text holds "lanturn"'),
        ({"cues": "lantern", "seed": -1}, "seed"),
        ({"labels": [1, 0]}, "1 texts but 2 labels"),
        ({"texts": [" "]}, "no training text"),
        ({"audit": 3}, "Audit or its folder"),
    ],
)
def test_bad_input_is_named(lantern_folder, options, message):
    with pytest.raises(whyword.WhywordError, match=message):
        whyword.repair(**{"texts": ["a fair lantern"], "labels": [1], "audit": lantern_folder} | options)


class TestCommand:
    CSV = 'id;text;label;split\r\n007;"a lantern; <b>=1";1;train\r\n008;"as is";0;train\r\n009;my lantern;1;test\r\n'

    @pytest.fixture
    def run(self, tmp_path, lantern_folder, monkeypatch):
        monkeypatch.chdir(tmp_path)
        (tmp_path / "in.csv").write_bytes(self.CSV.encode())
        return lambda *flags: main(["repair", "in.csv", "--audit", str(lantern_folder), *flags])

    def test_only_the_texts_of_one_split_change(self, run, tmp_path):
        for _ in range(2):
            assert run("--out", "out.csv", "--split", "train") == 0
            assert (tmp_path / "out.csv").read_bytes() == self.CSV.replace("a lantern", "a").encode()
        table = pd.read_csv(tmp_path / "out.csv.changes.csv", keep_default_na=False)
        assert table.to_numpy().tolist() == [[0, "edited", "lantern", "a lantern; <b>=1", "a; <b>=1", "edited", 1, 2]]
        assert "<b>=1" not in (tmp_path / "out.csv.changes.html").read_text()

    @pytest.mark.parametrize("name", ["out.csv.changes.csv", "out.csv.changes.html"])
    def test_a_file_with_the_name_of_the_table_or_the_page_is_kept(self, run, tmp_path, name):
        (tmp_path / name).write_text("mine")
        assert run("--out", "out.csv", "--split", "train") == 2
        assert (tmp_path / name).read_text() == "mine"

    def test_a_spreadsheet_runs_no_cell_of_the_table(self, run, tmp_path):
        (tmp_path / "in.csv").write_text("text,label\n=lantern x,1\nfine,0\n")
        assert run("--out", "out.csv", "--cue", "=lantern") == 0
        assert pd.read_csv(tmp_path / "out.csv.changes.csv").old.tolist() == ["'=lantern x"]

    @pytest.mark.parametrize(
        ("flags", "message"),
        [
            (["--out", "out.csv"], "several splits"),
            (["--out", "out.csv", "--split", "dev"], "Choose from: 'train', 'test'"),
            (["--out", "./in.csv", "--split", "train"], "over its input"),
            (["--out", "mine.csv", "--split", "train"], "did not write it"),
            (["--out", "new/../mine.csv", "--split", "train"], "did not write it"),
            (["--out", "out.csv", "--split", "train", "--cue", "typo"], "No training text holds"),
        ],
    )
    def test_a_refusal_writes_nothing(self, run, tmp_path, capsys, flags, message):
        (tmp_path / "mine.csv").write_text("kept")
        assert run(*flags) == 2
        assert message in capsys.readouterr().err
        assert {file.name: file.read_bytes().decode() for file in tmp_path.iterdir()} == {
            "in.csv": self.CSV,
            "mine.csv": "kept",
        }
