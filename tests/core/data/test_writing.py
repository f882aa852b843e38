import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aitools_viz import DataWarning, load_dataset, read_table
from aitools_viz.core.data.writing.downloads import to_csv, to_latex, to_xlsx

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"]
PLAIN = [
    "<b>x</b>",
    "<r>x</r>",
    "$a_1$",
    "年龄",
    "a, b",
    "-5",
    "-",
    "+/-",
    "+31 20 1234567",
    "-1,5",
    "007",
    "{=1}",
    "#N/A",
    "mailto:x",
]


@pytest.mark.parametrize("dtype", [str, object, "category"])
def test_csv_guards_formulas_and_says_so(dtype):
    table = pd.DataFrame({"=name": pd.Series(FORMULAS + PLAIN, dtype=dtype), "n": -1.5})
    before = table.copy()
    with pytest.warns(DataWarning, match="apostrophe.*'=1\\+1'"):
        rows = list(csv.reader(io.StringIO(to_csv(table).decode("utf-8-sig"))))
    assert rows == [["'=name", "n"], *([f"'{text}", "-1.5"] for text in FORMULAS), *([text, "-1.5"] for text in PLAIN)]
    assert table.equals(before)


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
@given(st.lists(st.text("'=+-@a1(", min_size=1, max_size=4), min_size=1, max_size=6))
def test_the_reader_takes_the_guard_off(texts):
    table = pd.DataFrame({"=v": [*texts, "word", "more", "words"] + ["word"] * 6, "n": 1})
    assert read_table(io.BytesIO(to_csv(table)), header=True)["=v"].tolist() == table["=v"].tolist()


def test_xlsx_keeps_text_exactly():
    sheet = openpyxl.load_workbook(io.BytesIO(to_xlsx(pd.DataFrame({"=name": FORMULAS + PLAIN})))).active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(t, "s") for t in ["=name", *FORMULAS, *PLAIN]]


def test_xlsx_writes_as_text_what_excel_cannot_hold():
    row = [2**60 + 1, -np.inf, pd.Timestamp("2024-01-01 10:00Z"), pd.NA, -3]
    sheet = openpyxl.load_workbook(io.BytesIO(to_xlsx(pd.DataFrame([row])))).active
    assert [cell.value for cell in sheet[2]] == [str(2**60 + 1), "-inf", "2024-01-01 10:00:00+00:00", None, -3]


@pytest.mark.filterwarnings("error::aitools_viz.core.reporting.DataWarning")
@pytest.mark.parametrize("write", [to_csv, to_xlsx])
def test_a_download_reads_back(write, monkeypatch):
    monkeypatch.setattr("aitools_viz.core.data.writing.downloads._CELLS_A_CHUNK", 500)
    table = load_dataset("penguins").assign(seen=pd.date_range("2024", periods=344, freq="7h", unit="us"), ok=True)
    pd.testing.assert_frame_equal(read_table(io.BytesIO(write(table))), table)


@pytest.mark.parametrize("table", [pd.DataFrame({"v": np.zeros(2**20)}), pd.DataFrame({"v": ["x" * 40_000]})])
def test_xlsx_never_cuts_a_table_short(table):
    with pytest.raises(ValueError, match="as CSV"):
        to_xlsx(table)


def test_latex_escapes_everything():
    table = pd.DataFrame({"$a_1$": ["[1] & 5%", r"\x{~^}#", None], "<b>": [-0.5, -1e-9, np.inf]})
    lines = to_latex(table, decimals=2).splitlines()
    assert [line for line in lines if line.endswith(r" \cr")] == [
        r"\$a\_1\$ & \textless{}b\textgreater{} \cr",
        r"[1] \& 5\% & $-$0.50 \cr",
        r"\textbackslash{}x\{\textasciitilde{}\textasciicircum{}\}\# & 0.00 \cr",
        r" & $\infty$ \cr",
    ]
