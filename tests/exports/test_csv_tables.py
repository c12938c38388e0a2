import csv
import io

import numpy as np
import pandas as pd
import pytest

from bfexplorer.data.exports.csv_tables import to_csv


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-A1", "@SUM(A1)", " =1", "\t=1", "\r=1", '"=1', "a;=1", "a\n=1"]
)
def test_text_cannot_start_a_formula(text):
    written = to_csv(pd.DataFrame({text: [text], "category": pd.Categorical([text])}))
    for delimiter in ",;\t":
        cells = [
            cell for row in csv.reader(io.StringIO(written, newline=""), delimiter=delimiter) for cell in row
        ]
        assert not any(cell.lstrip(' "').startswith(tuple("=+-@")) for cell in cells)


def test_numbers_and_ordinary_text_come_back_unchanged():
    frame = pd.DataFrame(
        {
            "gene": ["<b>=1+1</b>", 'Müller, "x"', None],
            "log_bf": [-1 / 3, -1e-300, np.nan],
            "seed": [-1, 2**62 + 1, 0],
            "tie": [True, False, True],
        }
    )
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(to_csv(frame))), frame, rtol=1e-15, atol=0)


def test_a_column_of_both():
    assert to_csv(pd.DataFrame({"value": [np.float64(-2.5), "-x"]})).split() == ["value", "-2.5", "'-x"]
