import csv
import datetime
import decimal
import gzip
import io
import os
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import aitools_viz as av
from aitools_viz.core import file_filling
from aitools_viz.core.data.reading.files import open_table
from aitools_viz.core.data.reading.options import Options
from aitools_viz.core.data.writing.rewriting import extended_file, filled_file
from tests.core.data.files import read, workbook

pytestmark = pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")

ROWS = 12
TRUTH = pd.DataFrame(
    {
        "kind": (["Zoë's", 'say "hi"', "a, b;\nc", "+/-"] * 3),
        "price": [1200.5, -3.25, 1.5, 26.0, 45000.1, 7.0, -1234.75, 0.5, 99.99, 2500.0, -18.2, 3100.3],
        "eggs": [26, 3, 14, 5, 9, 26, 7, 11, 2, 8, 30, 4],
        "seen": pd.date_range("2023-01-01", periods=ROWS, freq="38D", unit="us") + pd.Timedelta(days=2),
        "ringed": [True, False, False] * 4,
    }
)
DATES = ["{0:%Y-%m-%d}", "{0:%d.%m.%Y}", "{0.month}/{0.day}/{0:%Y}", "{0:%d-%b-%y}", "{0:%B} {0.day}, {0:%Y}"]
VARIANTS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t|"),
        "marks": st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\u00a0", ",")]),
        "money": st.sampled_from(["{}{}", "{}${}", "{}{} €"]),
        "date": st.sampled_from(DATES),
        "truth": st.sampled_from([str.upper, str.lower, str.title]),
        "hole": st.sampled_from(["", "NA", "?", "NULL", "#N/A"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be", "marked utf-16-be"]),
        "title": st.sampled_from(["", "Birds of the marsh\n\n"]),
        "footer": st.sampled_from(["", "\nSource: our own count"]),
        "has_units": st.booleans(),
        "has_last_separator": st.booleans(),
        "order": st.permutations(list(TRUTH)),
    }
)
# Two holes a column at most, so that each keeps an example of every way that it is written.
HOLES = st.sets(st.tuples(st.sampled_from([4, 6, 9]), st.sampled_from(list(TRUTH))), min_size=1, max_size=4)


def written(variant, holes=(), added=None):
    """The table as some program would save it. This shares no code with the product."""

    def price(value):
        digits = f"{abs(value):,.2f}".translate({ord(","): variant["marks"][0], ord("."): variant["marks"][1]})
        return variant["money"].format("-" * (value < 0), digits)

    forms = {"price": price, "seen": variant["date"].format, "ringed": lambda value: variant["truth"](str(value))}
    rows = [list(variant["order"])]
    rows += [[{"price": "(net)", "eggs": "(count)"}.get(name, "") for name in rows[0]]] * variant["has_units"]
    for i, record in enumerate(TRUTH.to_dict("records")):
        rows.append([variant["hole"] if (i, n) in holes else forms.get(n, str)(record[n]) for n in rows[0]])
    text = variant["title"].replace("\n", variant["end"])
    for row, more in zip(rows, added or [None] * len(rows), strict=True):
        writer = csv.writer(line := io.StringIO(), delimiter=variant["separator"], quoting=variant["quoting"])
        writer.writerow(row)
        text += line.getvalue().removesuffix("\r\n") + ("" if more is None else variant["separator"] + more)
        text += variant["separator"] * variant["has_last_separator"] + variant["end"]
    text += variant["footer"].replace("\n", variant["end"])
    return ("\ufeff" * variant["encoding"].startswith("marked") + text).encode(variant["encoding"].split()[-1])


def opened(content, variant=None):
    # Twelve rows are too few to tell one Windows encoding from another.
    return open_table(io.BytesIO(content), Options("cp1252" if variant and variant["encoding"] == "cp1252" else None))


def fill(content, **options):
    av.fill_file(io.BytesIO(content), file := io.BytesIO(), **options)
    return file.getvalue()


@settings(max_examples=50)
@given(VARIANTS, HOLES)
def test_a_file_filled_with_the_truth_is_the_file_without_holes(variant, holes):
    file = opened(written(variant, holes), variant)
    assert {(i, name) for name in TRUTH for i in np.flatnonzero(file.table[name].isna())} == holes
    assert filled_file(file, TRUTH) == written(variant)


@settings(max_examples=15)
@given(VARIANTS, HOLES)
def test_added_columns_leave_the_rest_as_it_was(variant, holes):
    added = pd.DataFrame({"verdict": ["=1+1", "fine"] * 6})
    cells = ["verdict", *[""] * variant["has_units"], *["'=1+1", "fine"] * 6]
    assert extended_file(opened(written(variant, holes), variant), added) == written(variant, holes, cells)


@settings(max_examples=6)
@given(VARIANTS, HOLES)
def test_fill_file_changes_only_the_holes(variant, holes):
    variant = variant | {"hole": "NULL", "encoding": "utf-8", "quoting": csv.QUOTE_ALL}
    before, after = written(variant, holes), fill(written(variant, holes))
    assert re.fullmatch(re.escape(before).replace(b"NULL", b'(?:[^"]|"")+'), after)
    assert read(after)[0].notna().all(axis=None)


@pytest.mark.parametrize(
    ("cells", "value", "text"),
    [
        (["1.5", "26", "2.25"], 3.0001, "3"),
        (["1.50", "26.00"], -0.001, "0.00"),
        (["26", "3"], 7.6, "8"),
        (["1.50e-03", "2.00e+01"], 123.456, "1.23e+02"),
        (["(5.0)", "7.5"], -2.26, "(2.3)"),
        ([".5", ".25", "1.5"], 0.126, ".13"),
        (["69%", "7%"], 12.2, "12%"),
        (["'a'", "'b c'"], "d", "'d'"),
        (["Low", "low", "Low"], "Low", "Low"),
        (["true", "true"], False, "false"),
        (["1:28:05", "26:00:00"], pd.Timedelta("25h 3.6s"), "25:00:04"),
        (["2024-01-31T10:00+02:00"], pd.Timestamp("2024-03-01 23:10:20Z"), "2024-03-02T01:10+02:00"),
        (["2024-01-31 10:00:00.123"], pd.Timestamp("2024-03-01 03:10:20.4567"), "2024-03-01 03:10:20.457"),
        (["31 JAN 2024", "01 FEB 2024"], pd.Timestamp("2024-03-05 13:00"), "06 MAR 2024"),
        (["01JAN2020"], pd.Timestamp("2024-03-05"), "05MAR2024"),
        (["Fri 5th January 2024"], pd.Timestamp("2024-03-22"), "Fri 22nd March 2024"),
        (["2024年1月5日"], pd.Timestamp("2024-03-22"), "2024年3月22日"),
        (["$-", "$3.50"], 1.239, "$1.24"),
        (["45593", "45292"], pd.Timestamp("2024-01-02"), "45293"),
    ],
    ids=str,
)
def test_a_filled_cell_is_written_like_the_others(cells, value, text):
    content = "key, date\n" + "".join(f"k, {cell}\n" for cell in cells)
    file = opened(f"{content}k,\n".encode())
    filled = file.table.assign(date=[*file.table["date"][:-1], value])
    assert filled_file(file, filled).decode() == f"{content}k, {text}\n"


def test_formulas_are_guarded_once_and_read_back():
    content = b'k,n\n=1+1,1\n"@SUM(A1)",2\n=1+1,1\n+31201234567,3\n,1\n'
    filled = fill(content)
    assert filled == b"k,n\n'=1+1,1\n\"'@SUM(A1)\",2\n'=1+1,1\n+31201234567,3\n'=1+1,1\n"
    assert read(filled)[0]["k"].tolist() == ["=1+1", "@SUM(A1)", "=1+1", "+31201234567", "=1+1"]
    assert fill(filled + b",1\n") == filled + b"'=1+1,1\n"


def test_remarks_totals_stray_quotes_and_ids_stay():
    lines = ["id,note,mass", '11,"big,1.5', "12,a,<0.1", "13,a,-", ",a,2.5", '15,b",3.5', "16,a,4.5", "Total,,12.0"]
    after = fill("\n".join(lines).encode()).decode().split("\n")
    assert re.fullmatch(r"13,a,[1-4]\.\d", after.pop(3)) and after == lines[:3] + lines[4:]


def test_an_aitools_dataset_and_a_padded_row():
    head = b"dataset: 1.0\r\ncategory_counts: 2 0\r\n1  2.50\r\n1  2.50\r\n"
    assert fill(head + b"nan  nan\r\n1 2.50") == head + b"1  2.50\r\n1 2.50"
    assert fill(b"a,b,c\nx,y,z\nx,y,z\nx,y\n", ragged="pad") == b"a,b,c\nx,y,z\nx,y,z\nx,y,z\n"


def test_a_workbook_keeps_its_values_types_formats_and_other_parts():
    with xlsxwriter.Workbook(source := io.BytesIO(), {"date_1904": True, "strings_to_formulas": False}) as book:
        sheet, day = book.add_worksheet("birds"), book.add_format({"num_format": "dd/mm/yyyy"})
        sheet.write("B1", "Our birds")
        sheet.write_row("B3", ["code", "mass", "seen", "ringed", "kind", "twice"])
        for row in range(3, 9):
            cells = ["007", 1.25 + row % 2, datetime.date(2024, 1, row), True, "=a<b & _x0041_"]
            for column, cell in enumerate(cells):
                if column != row - 4:
                    sheet.write(row, column + 1, cell, day if column == 2 else None)
            sheet.write_formula(row, 6, f"=2*C{row + 1}", None, "#DIV/0!" if row == 5 else 2 * cells[1])
        book.add_worksheet("notes").write("A1", "kept")
    filled = fill(source.getvalue())
    before, after = (openpyxl.load_workbook(io.BytesIO(content))["birds"] for content in (source.getvalue(), filled))
    changed = {
        new.coordinate: (new.data_type, new.number_format)
        for old_row, new_row in zip(before, after, strict=True)
        for old, new in zip(old_row, new_row, strict=True)
        if (old.value, old.data_type, old.number_format) != (new.value, new.data_type, new.number_format)
    }
    kinds = {"B5": "s", "C6": "n", "D7": "d", "E8": "b", "F9": "s"}
    assert changed == {place: (kind, "dd/mm/yyyy" if kind == "d" else "General") for place, kind in kinds.items()}
    assert after["B5"].value == "007" and 3 <= after["D7"].value.day <= 8 and after["D7"].value.year == 2024
    table = read(filled)[0]
    assert set(table["kind"]) == {"=a<b & _x0041_"} and table["twice"].count() == 5
    old, new = zipfile.ZipFile(source), zipfile.ZipFile(io.BytesIO(filled))
    assert [name for name in old.namelist() if old.read(name) != new.read(name)] == ["xl/worksheets/sheet1.xml"]


def test_columns_are_added_to_a_sheet_beside_its_table():
    content = workbook(s=[["Title"], [], [None, "a", "b"], [None, 1, "x"], [], [None, 2, "y"]])
    extended = extended_file(opened(content), pd.DataFrame({"=p": ["=1", None], "q": [0.25, np.inf]}))
    rows = list(openpyxl.load_workbook(io.BytesIO(extended))["s"].values)
    assert [row[1:] for row in rows[2:]] == [
        ("a", "b", "=p", "q"),
        (1, "x", "=1", 0.25),
        (None,) * 4,
        (2, "y", None, "inf"),
    ]


def test_parquet_keeps_its_schema():
    columns = {
        "n": pa.array([2, None, 2, 2], pa.int16()),
        "price": pa.array([decimal.Decimal("1.10")] * 3 + [None]),
        "day": pa.array([None, *[datetime.date(2024, 1, 2)] * 3]),
        "kind": pa.array(["a", "a", None, "a"]).dictionary_encode(),
        "ok": pa.array([True, None, True, True]),
        "wait": pa.array([None, 90, None, 90], pa.duration("s")),
    }
    parquet.write_table(stored := pa.table(columns), source := io.BytesIO())
    filled = parquet.read_table(io.BytesIO(fill(source.getvalue())))
    assert filled.schema == stored.schema
    assert filled.to_pydict() == {name: [cells.drop_null()[0].as_py()] * 4 for name, cells in columns.items()}


def test_the_source_is_never_replaced_and_no_partial_file_is_left(tmp_path, monkeypatch):
    (source := tmp_path / "a.csv").write_bytes(content := b"k,n\nx,1\nx,1\nx,\n")
    (tmp_path / "link.csv").symlink_to(source)
    os.link(source, tmp_path / "hard.csv")
    (old := tmp_path / "old.csv").write_text("old")
    with source.open("rb") as file:
        for place, name in [(source, "a.csv"), (source, "link.csv"), (str(source), "hard.csv"), (file, "a.csv")]:
            with pytest.raises(ValueError, match="is the source"):
                av.fill_file(place, tmp_path / name)
    for name, options, said in [("b.xlsx", {}, "End it in .csv"), ("b.csv", {"sep": ";"}, "no option 'sep'")]:
        with pytest.raises(ValueError, match=said):
            av.fill_file(source, tmp_path / name, **options)
    av.fill_file(source, tmp_path / "b.csv.gz")
    assert gzip.decompress((tmp_path / "b.csv.gz").read_bytes()) == b"k,n\nx,1\nx,1\nx,1\n"

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(file_filling, "filled_file", interrupt)
    with pytest.raises(KeyboardInterrupt):
        av.fill_file(source, old)
    assert (source.read_bytes(), old.read_text(), len(list(tmp_path.iterdir()))) == (content, "old", 5)
