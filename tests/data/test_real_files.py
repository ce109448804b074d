"""Public data sets, in the forms in which people get them, read with no options."""

import pandas as pd
import pytest
from toys import DATA, needs_data

from whyword.data.reader import read_data

pytestmark = needs_data


@pytest.mark.parametrize(("name", "rows"), [("SMSSpamCollection", 5574), ("spam.csv", 5572)])
def test_sms_spam(name, rows):
    data = read_data(DATA / name)
    assert (data.rows, len(data.texts), data.labels.count("spam")) == (rows, rows, 747)
    assert "£1.50 to rcv" in data.texts[5]


@pytest.mark.parametrize("name", ["ag_news", "german_tweets", "isot_fake_news", "sst2", "yelp_polarity"])
@pytest.mark.slow
def test_regular_files_agree_with_pandas(name):
    expected = pd.read_csv(DATA / f"{name}.csv.gz", dtype=str, keep_default_na=False)
    data = read_data(DATA / f"{name}.csv.gz")
    assert (data.texts, data.labels) == (list(expected["text"]), list(expected["label"]))


@pytest.mark.parametrize(("name", "rows", "without"), [("movie", 1800, 1), ("yelp_hat", 1544, 45)])
def test_rationales(name, rows, without):
    data = read_data(DATA / f"{name}_rationales.csv.gz", rationale_column="rationale")
    assert (data.rows, sum(not spans for spans in data.rationales)) == (rows, without)
