import csv
import io

import pandas as pd
import pytest

from whyword.display.escaping import to_csv


@pytest.mark.parametrize("text", ["fine\r=1+1", "fine\r\n=1+1", 'say "a"\r\n"b"\n', "ends\r"])
def test_a_line_break_stays_in_its_cell(text):
    table = to_csv(pd.DataFrame({"text": [text], "row": [1]}))
    assert list(csv.reader(io.StringIO(table, newline=""))) == [["text", "row"], [text, "1"]]
    assert table.startswith("text,row\n")
