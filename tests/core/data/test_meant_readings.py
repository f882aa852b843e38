"""Where one reading of a file is clearly meant, the reader takes it, says so, and an option undoes it."""

import datetime
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from aitools_viz import load_dataset
from aitools_viz.core.data.reading import workbook as workbooks
from aitools_viz.core.data.reading.options import TableError
from tests.core.data.files import read, workbook

NOW = datetime.date.today().year
MEASURED = ["1.5", "2.25", "0.5", "7.75"]


def column(cells, name="v", **options):
    """The values, with None for a hole and dates as text, and the notices."""
    table, notices = read(f"{name},other\n" + "".join(f'"{cell}",k\n' for cell in cells), **options)
    values = table[name].dt.strftime("%Y-%m-%d") if table[name].dtype.kind == "M" else table[name]
    return [None if pd.isna(value) else value for value in values], notices


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        *(("v", ["1", word, "0"], [1, None, 0]) for word in ["-", ".", "—", "null", "None", "n.d.", "#WERT!"]),
        ("v", ["-", "-", "-", "2.5"], [None, None, None, 2.5]),
        ("v", ["2024-01-31", "-"], ["2024-01-31", None]),
        ("v", ["TRUE", "-"], [True, None]),
        *(("v", [*MEASURED, word], [1.5, 2.25, 0.5, 7.75, None]) for word in ["about 3", "<0.1", "-inf"]),
        ("v", [*map(str, range(30)), *["refused"] * 9], [*range(30), *[None] * 9]),
        ("v", ["$875.50", "-$3", "($1,200.00)", "4"], [875.5, -3, -1200, 4]),
        ("v", ["$   1,200.50", "$   -", "$-"], [1200.5, 0, 0]),
        ("v", ["3,50 €", "-   €"], [3.5, 0]),
        ("v", ["69%", "7.5 %"], [69, 7.5]),
        ("v", ["12 kg", "13kg", "-2 KG"], [12, 13, -2]),
        ("v", ["1.200,50 €", "3,00 €"], [1200.5, 3]),
        ("v", ["1 year", "3 years"], [1, 3]),
        ("v", ["1,5", "2.25"], [1.5, 2.25]),
        ("v", ["25-Dec-55", "03-Mar-71", "01-Jan-01"], ["1955-12-25", "1971-03-03", "2001-01-01"]),
        ("born", [f"25/12/{(NOW + 3) % 100}"], [f"{NOW - 97}-12-25"]),
        ("due", [f"25/12/{(NOW + 3) % 100}", "13/01/24"], [f"{NOW + 3}-12-25", "2024-01-13"]),
        ("v", ["01.02.2024", "03.04.2024"], ["2024-02-01", "2024-04-03"]),
        ("visit_date", ["45593", "45292"], ["2024-10-28", "2024-01-01"]),
        ("seen", ["45593", "45292"], ["2024-10-28", "2024-01-01"]),
        ("DOB", ["20455", "36526.5"], ["1956-01-01", "2000-01-01"]),
        ("v", ["Low", "low", "Low", "HIGH", "high."], ["Low", "Low", "Low", "HIGH", "HIGH"]),
        ("v", ["m", "M", "M", "f", "F"], ["M", "M", "M", "f", "f"]),
        ("v", ["ZA", "NA", "BW"], ["ZA", "NA", "BW"]),
        ("v", ["EMEA", "NA", "APAC"], ["EMEA", "NA", "APAC"]),
        ("v", ["7203E510042", "7203510042"], ["7203E510042", "7203510042"]),
        ("v", ["2E3", "2000", "15"], ["2E3", "2000", "15"]),
        ("v", ["40.1", "40.10", "40.2"], ["40.1", "40.10", "40.2"]),
    ],
    ids=str,
)
def test_a_column_is_read_as_meant_and_its_notice_can_undo_that(name, cells, values):
    found, [notice] = column(cells, name)
    assert found == values
    assert column(cells, name, **notice.fixes[0].options)[0] != values


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("v", ["26", "26.0", "1.5"], [26, 26, 1.5]),
        ("price", ["1.5", "1.50"], [1.5, 1.5]),
        ("v", ["1.5E3", "2E-2"], [1500, 0.02]),
        ("v", ["12,34,567", "5"], [1234567, 5]),
        ("v", ["(5)", "7", "3-"], [-5, 7, -3]),
        ("income", ["45593", "45292"], [45593, 45292]),
        ("date", ["20240131", "20240201"], [20240131, 20240201]),
        ("v", ["15/01/24", "20/02/24"], ["2024-01-15", "2024-02-20"]),
        ("v", ["99-01-15", "98-02-20"], ["1999-01-15", "1998-02-20"]),
        ("v", ["2024-01-31", "45593"], ["2024-01-31", "2024-10-28"]),
        ("v", ["3 Sept 2024", "4 Oct 2024", "Sept. 5, 2024"], ["2024-09-03", "2024-10-04", "2024-09-05"]),
        ("v", ["Friday, January 5, 2024", "Wed 6 Mar 2024"], ["2024-01-05", "2024-03-06"]),
        ("v", ["1st August 2024", "April 22nd, 2024"], ["2024-08-01", "2024-04-22"]),
        ("v", ["01JAN2020", "15/Feb/2021"], ["2020-01-01", "2021-02-15"]),
        ("v", ["2024年1月5日", "2024年12月15日"], ["2024-01-05", "2024-12-15"]),
        ("v", ["SI", "NA", "NO"], ["SI", None, "NO"]),
        ("v", ["YES", "NA", "NO"], ["YES", None, "NO"]),
        *(
            ("v", labels, labels)
            for labels in [
                ["+", "-", "+/-"],
                ["1st", "2nd", "3rd"],
                ["4G", "5G"],
                ["1980s", "1990s"],
                ["None", "mild"],
                ["+31201234567", "+4930123456"],
            ]
        ),
    ],
    ids=str,
)
def test_a_plain_column_gets_no_notice(name, cells, values):
    assert column(cells, name) == (values, [])


@pytest.mark.parametrize(
    "labels",
    [
        ["AA", "Aa", "aa"],
        ["AaBb", "aabb", "AABB"],
        ["hid", "hId", "had"],
        ["mW", "MW"],
        ["2", "4", "5more"],
        [*map(str, range(400, 480)), "V57", "V45", "E88"],
        [*map(str, range(20, 80)), *["90+"] * 9],
        ["12 kg", "500 g"],
        ["24-01-15", "24-02-20"],
        ["24/01/15", "24/02/20"],
    ],
    ids=lambda labels: labels[-1],
)
def test_what_is_truly_in_doubt_stays_as_typed_with_a_question(labels):
    found, [notice] = column(labels)
    assert found == labels and notice.fixes


def test_the_order_of_a_date_is_asked_for_or_taken_from_the_other_columns():
    cells = ["24-01-15", "24-02-20"]
    answers = [column(cells, **fix.options) for fix in column(cells)[1][0].fixes]
    assert answers == [(["2024-01-15", "2024-02-20"], []), (["2015-01-24", "2020-02-24"], [])]
    table, [notice] = read("start,end\n01/02/2024,01/31/2024\n")
    assert table["start"][0] == pd.Timestamp("2024-01-02") and "other dates" in notice


def test_a_dash_among_numbers_is_a_hole_among_labels_too_but_not_beside_a_plus():
    table = read("mass,kind,test\n1.5,a,+\n-,-,-\n2.5,b,+\n")[0]
    assert table.iloc[1].isna().tolist() == [True, True, False]


BIRDS = load_dataset("penguins").dropna().reset_index(drop=True).drop(columns="year").iloc[::8].reset_index(drop=True)
TEXT = BIRDS.to_csv(index=False)


def grouped(label):
    parts = [BIRDS[start:stop] for start, stop in [(0, 10), (10, 11), (11, None)]]
    lines = [part.to_csv(index=False, header=part is parts[0]) + summary(label, rows=part) for part in parts]
    return "".join(lines)


def summary(label, how="sum", rows=BIRDS):
    numbers = rows.select_dtypes("number").agg(how).round(1)
    cells = [numbers.get(name, "") for name in BIRDS]
    cells[cells.index("")] = label
    return ",".join(map(str, cells)) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        *(TEXT + summary(label) for label in ["Total", "Total (42 birds)", "", "Gesamt", "Every island"]),
        TEXT + "\n" + summary("Total") + summary("Mean", "mean"),
        TEXT + summary("TOTAL") + "Source: the field station\n",
        TEXT + "\nCounted in 2008,,,,,,\n",
        f"```csv\n{TEXT}```\n",
        TEXT.replace("\n", "\n,mm,mm,mm,g,,\n", 1),
        TEXT.replace("\n", "\n,,,,(g),,\n", 1),
        "where,bill,bill,body,body,who,who\n" + TEXT,
        BIRDS[:20].to_csv(index=False) + BIRDS[20:].to_csv(index=False),
        "# counted by hand\n# on three islands, in 2007, 2008, 2009, by two, or three, people\n" + TEXT,
        TEXT.replace("\n", "\n" + ",".join("-" * len(name) for name in BIRDS) + "\n", 1),
        TEXT.replace("\n", "\n" + summary("Total"), 1),
        grouped("Subtotal") + summary("Total"),
        grouped("Dream Total") + summary("Grand Total") + summary("Mean", "mean"),
    ],
    ids=range(18),
)
def test_rows_that_are_no_records_are_left_out(text):
    table, notices = read(text)
    pd.testing.assert_frame_equal(table, BIRDS)
    assert notices


def test_a_total_can_be_kept():
    text = TEXT + summary("Total")
    assert len(read(text, **read(text)[1][0].fixes[0].options)[0]) == len(BIRDS) + 1


@pytest.mark.parametrize(
    "text",
    [
        "n\n1\n2\n3\n",
        "a,b\n1,0\n0,1\n0,0\n1,1\n",
        "k,n\na,1\nb,1\nc,1\nd,1\ne,4\n",
        "film,year\nAlien,1979\nHeat,1995\nTotal Recall,1990\n",
        "cover,n\ntotal,1\npartial,2\ntotal,3\n",
        "name,mass,eggs\nAnn,1.5,2\nBo,2.5,3\nCy,,\n",
        "cover,n\ntotal,5\npartial,2\npartial,3\ntotal,9\npartial,1\ntotal,7\npartial,4\n",
        "firm,sales\nShell,300\nTotal,250\nBP,200\n",
        "cover,n\npartial,2\nnone,0\npartial,3\ntotal,3\npartial,1\n",
        "cover,n\npartial,3\nnone,1\npartial,2\ntotal,2\n",
        "# of eggs,mass\n1,2.5\n3,4.5\n",
        "name,test,exam\nAnn,absent,absent\nBo,2,3\nCy,1,4\n",
        "name,mass,eggs\nAnn,-,-\nBo,2.5,3\nCy,1.5,4\n",
    ],
)
def test_records_that_resemble_other_rows_are_kept(text):
    assert len(read(text)[0]) == text.count("\n") - 1


@given(st.lists(st.tuples(st.integers(1, 10**6), st.integers(1, 999)), min_size=3, max_size=30), st.booleans())
def test_a_row_of_sums_is_found_in_any_table(rows, is_labelled):
    lines = [f"r{i};{cents / 100:.2f} €;{count + 10}".replace(".", ",") for i, (cents, count) in enumerate(rows)]
    cents, count = np.sum(rows, axis=0)
    total = f"{'Total' * is_labelled};{cents / 100:.2f} €;{count + 10 * len(rows)}".replace(".", ",")
    table = read("\n".join(["who;paid;count", *lines, total]))[0]
    assert table["paid"].tolist() == [cents / 100 for cents, _ in rows]


@pytest.mark.parametrize(
    ("lines", "notes"),
    [
        (['1,"big,2', "2,a,3", "3,b,4", '4,small",5', "5,c,6"], ['"big', "a", "b", 'small"', "c"]),
        (["1,a,2", '2,",3', '3,"x, y",4', '4,",5'], ["a", '"', "x, y", '"']),
        (["1,a,2", '2,"b,3', "3,c,4"], ["a", '"b', "c"]),
        (["1,'x, y',2", "2,z,3"], ["x, y", "z"]),
    ],
)
def test_stray_quotes_join_no_rows(lines, notes):
    table, [_] = read("\n".join(["n,note,m", *lines]))
    assert table["note"].tolist() == notes


@pytest.mark.parametrize("first", ["1", "Ann"])
def test_an_address_keeps_its_line_break(first):
    table, notices = read(f'who,address\n{first},"12 Main St\nSpringfield, IL"\n', header=True)
    assert (table["address"].tolist(), notices) == (["12 Main St\nSpringfield, IL"], [])


def test_the_output_of_a_databases_shell():
    assert read(" a | b\n---+---\n 1 | 2\n 3 | 4\n(2 rows)\n")[0].to_dict("list") == {"a": [1, 3], "b": [2, 4]}


def test_row_names_and_a_single_column_of_decimal_commas():
    assert read('"a" "b"\n"1" 1.5 "x y"\n"2" NA "y"\n')[0]["b"].tolist() == ["x y", "y"]
    assert read("v\n1,5\n2,5\n3\n")[0].to_dict("list") == {"v": [1.5, 2.5, 3]}


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1251", ["Москва", "Казань", "Новосибирск"]),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp1252", ["São Paulo", "Genève", "Århus"]),
        ("cp1253", ["Αθήνα", "Πάτρα", "Ηράκλειο"]),
        ("cp1257", ["Šiauliai", "Panevėžys", "Klaipėda"]),
        ("mac-roman", ["Köln", "Düsseldorf", "Gießen"]),
        ("cp850", ["Köln", "Düsseldorf", "Gießen"]),
        ("gbk", ["北京", "上海", "广州"]),
    ],
)
def test_text_in_a_windows_encoding(encoding, labels):
    table = BIRDS.assign(city=labels * 14)
    pd.testing.assert_frame_equal(read(table.to_csv(index=False).encode(encoding))[0], table)


@pytest.mark.parametrize("word", ["Muñoz", "Hélène", "Århus", "up to £20", "½ pint"])
def test_a_single_western_word_is_no_sign_of_another_encoding(word):
    text = "name,mass,kind\n" + f"{word},1.5,wren\nAnn,2.5,robin\n" * 30
    numbers = "name,a,b\n" + "".join(f"{word if n > 9000 else 'none'},{n / 7:.5f},{n / 3:.5f}\n" for n in range(9999))
    assert read(text.encode("cp1252"))[0]["name"][0] == read(numbers.encode("cp1252"))[0]["name"][9998] == word


def test_an_int96_date_is_as_written():
    moments = [datetime.datetime(9999, 12, 31), datetime.datetime(1500, 1, 2, 3, 4, 5)]
    parquet.write_table(
        pa.table({"end": moments}), file := io.BytesIO(), use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert read(file.getvalue())[0]["end"].tolist() == moments


def test_a_sheets_text_follows_its_decimal_comma_and_its_numbers_do_not():
    table = read(workbook(one=[["length", "mass", "ratio"], ["39,1", "3.751", 3.751], ["40,25", "4.125", 4.125]]))[0]
    assert table.iloc[0].tolist() == [39.1, 3751, 3.751]


def test_a_hidden_sheet_is_read_only_on_request():
    content = workbook(
        lambda book: setattr(book["old"], "sheet_state", "hidden"), old=[["a", "b"], [1, 2]], new=[["a", "b"], [3, 4]]
    )
    table, [notice] = read(content)
    assert (table["a"][0], read(content, **notice.fixes[0].options)[0]["a"][0]) == (3, 1)


def test_merged_cells_show_their_value():
    rows = [
        ["Survey"],
        ["site", "spring", "autumn"],
        ["north", 1, 2],
        [None, 3, None],
        [None, None, 6],
        ["south", 7, 8],
    ]
    content = workbook(lambda book: [book["s"].merge_cells(cells) for cells in ("A1:C1", "A3:A5", "B4:C4")], s=rows)
    expected = {"site": ["north"] * 3 + ["south"], "spring": [1, 3, 0, 7], "autumn": [2, 3, 6, 8]}
    assert read(content)[0].fillna(0).to_dict("list") == expected


@pytest.mark.parametrize(("saved", "expected"), [((0, 0), [-1, -1]), ((0, 4), [0, 4]), (None, [-1, -1])])
def test_a_formula_that_was_never_calculated_is_a_hole(saved, expected):
    content = workbook(s=[["a", "twice"], [0, "=2*A2"], [2, "=2*A3"]])
    if saved is not None:
        with xlsxwriter.Workbook(file := io.BytesIO()) as book:
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["a", "twice"])
            for row, value in enumerate(saved, start=1):
                sheet.write(row, 0, 2 * row - 2)
                sheet.write_formula(row, 1, f"=2*A{row + 1}", None, value)
        content = file.getvalue()
    table, notices = read(content)
    assert table["twice"].fillna(-1).tolist() == expected
    assert ["2 formulas" in notice for notice in notices] == [True] * (expected[0] < 0)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_memory_follows_the_cells_of_a_sheet(tmp_path):
    rows = [["a", "b"], [1, 2], [3, 4]]
    (path := tmp_path / "far.xlsx").write_bytes(workbook(lambda book: book["s"].cell(2**20, 95, "x"), s=rows))
    code = (
        "import aitools_viz as av, sys; print(av.read_table(sys.argv[1]).to_numpy().tolist());"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    table, kilobytes = subprocess.check_output([sys.executable, "-Wignore", "-c", code, path], text=True).splitlines()
    assert table == "[[1, 2], [3, 4]]" and int(kilobytes) < 500_000


def test_a_panic_of_the_workbook_reader_is_a_worded_error(monkeypatch):
    def panic(*_):
        raise type("PanicException", (BaseException,), {})("index out of bounds")

    monkeypatch.setattr(workbooks, "_load", panic)
    with pytest.raises(TableError, match="no workbook that can be read"):
        read(workbook(s=[["a"], [1]]))
