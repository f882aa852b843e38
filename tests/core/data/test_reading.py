import datetime
import decimal
import gzip
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from aitools_viz import DataWarning, read_table
from aitools_viz.core.data.reading import files as reading
from aitools_viz.core.data.reading.options import TableError
from aitools_viz.core.data.writing.downloads import to_csv, to_xlsx
from tests.core.data.files import read, workbook

CLEAN = "name,mass,eggs,kind\nZoë,1.5,3,None\nBo,-20.25,4,wren\nCy,,5,wren\nDi,7.0,6,None\n"
TABLE = pd.DataFrame(
    {
        "name": ["Zoë", "Bo", "Cy", "Di"],
        "mass": [1.5, -20.25, np.nan, 7.0],
        "eggs": [3, 4, 5, 6],
        "kind": ["None", "wren", "wren", "None"],
    }
)
AITOOLS = "dataset: 1.0\ncategory_counts: 3 0 2\nfeatures: a b c\n2 1.5 0\nnan nan 1\n0 -3 1\n"


SAME = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",?,").replace(",", " "),
    "aligned": " " + CLEAN.replace(",,", ",NA,").replace(",", "    ").replace("\n", " \n  "),
    "spaces and decimal commas": CLEAN.replace(",,", ",?,").replace(",", " ").replace(".", ","),
    "spaces around values": CLEAN.replace(",", " , "),
    "spaces around quotes": CLEAN.replace("wren", ' "wren" '),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "big-endian UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "full-width digits": CLEAN.replace("20.25", "２０．２５").replace("6", "６"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},\n" for line in CLEAN.splitlines()),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "separate accents": CLEAN.replace("ë", "e\u0308"),
    "typographic minus": CLEAN.replace("-", "−"),
    "gzip": gzip.compress(CLEAN.encode()),
    "Parquet": TABLE.to_parquet(),
    "Parquet with an index": TABLE.set_index("name").to_parquet(),
    "xlsx": workbook(birds=[[], *([None, *row] for row in [list(TABLE), *TABLE.to_numpy().tolist()])]),
} | {word: CLEAN.replace(",,", f",{word},") for word in ["NA", "N/A", "NaN", "?", "NULL", "#DIV/0!"]}


@pytest.mark.parametrize("variant", SAME)
def test_a_variant_reads_as_the_clean_file(variant):
    table, notices = read(SAME[variant])
    assert_frame_equal(table, TABLE)
    assert notices == []


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN.encode("cp1252"), "not Unicode"),
        ("Birds of the marsh\n" + CLEAN, "line 2"),
        ("Birds,,,\n,,,\n" + CLEAN, "line 3"),
        ("Birds, 2024\nExported:,2024-01-05,noon\n\n" + CLEAN, "line 4"),
        ("Birds of the marsh, 2024\n\n" + SAME["decimal commas"], "line 3"),
        ("Birds\n\n" + SAME["spaces"], "line 3"),
    ],
)
def test_a_variant_reads_as_the_clean_file_with_a_notice(content, said):
    table, [notice] = read(content)
    assert_frame_equal(table, TABLE)
    assert said in notice


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["TRUE", "false"], [True, False]),
        (["TRUE", "NA"], [True, pd.NA]),
        (["007", "12"], ["007", "12"]),
        (["0", "+12"], [0, 12]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["9007199254740993", "?"], [9007199254740993, pd.NA]),
        (["1e3", ".5", "0.1234567890123456789"], [1000.0, 0.5, 0.1234567890123456789]),
        (["1,234.5", "12"], [1234.5, 12.0]),
        (["1.234,5", "1\u00a0000"], [1234.5, 1000.0]),
        (["1,234,567", "5"], [1234567, 5]),
        (["'a'", "'b c'"], ["a", "b c"]),
        (["'tis", "dogs'"], ["'tis", "dogs'"]),
        (["1.2.3", "1.2.10"], ["1.2.3", "1.2.10"]),
        (["2024-01-31", "2024-02-01T10:30"], [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01 10:30")]),
        (["31.01.2024", "01.02.2024"], [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")]),
        (["1/31/24 1:05 PM", "2/1/24"], [pd.Timestamp("2024-01-31 13:05"), pd.Timestamp("2024-02-01")]),
        (["31 Jan 2024", "March 5, 2024"], [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-03-05")]),
        (["2024-01-31 10:00+02:00", "2024-01-31T08:00Z"], [pd.Timestamp("2024-01-31 08:00Z")] * 2),
    ],
)
def test_cells_get_their_values(cells, values):
    table, notices = read("v,k\n" + "".join(f'"{cell}",{k}\n' for k, cell in enumerate(cells)))
    assert [(type(value), str(value)) for value in table["v"].tolist()] == [(type(v), str(v)) for v in values]
    assert notices == []


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_text_stays_text(separator):
    texts = ["<b>x</b>", "$a_1$", "年龄", "a, b", "=1+1", 'say "hi"', "two\nlines"]
    table = pd.DataFrame({name: np.roll(texts, j + 1).tolist()[:1] * 2 for j, name in enumerate(texts)})
    assert_frame_equal(read(table.to_csv(index=False, sep=separator))[0], table)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("body mass\n1\n2\n", {"body mass": [1, 2]}),
        ("city\nNew York\nParis\nRome\n", {"city": ["New York", "Paris", "Rome"]}),
        ("full name,home town\nAnn Lee,New York\n", {"full name": ["Ann Lee"], "home town": ["New York"]}),
        ("a;b\n1,5;2,5\n3,5;4,5\n", {"a": [1.5, 3.5], "b": [2.5, 4.5]}),
        ("mass, g;size, cm\n1,5;2,5\n3,5;4\n", {"mass, g": [1.5, 3.5], "size, cm": [2.5, 4.0]}),
        (",v\na,1\nb,2\n", {"x0": ["a", "b"], "v": [1, 2]}),
        ("0,1,2\n5,3,9\n4,4,1\n", {"0": [5, 4], "1": [3, 4], "2": [9, 1]}),
        ("land,2019,2020\nA,1,2\nB,3,4\n", {"land": ["A", "B"], "2019": [1, 3], "2020": [2, 4]}),
        ("y,n\nn,n\ny,y\n", {"x0": ["y", "n", "y"], "x1": ["n", "n", "y"]}),
        ("a,a,a (2)\n1,2,3\n", {"a": [1], "a (3)": [2], "a (2)": [3]}),
    ],
)
def test_the_layout_of_small_files(content, columns):
    assert read(content)[0].to_dict("list") == columns


@pytest.mark.parametrize(
    ("content", "said", "column", "settled"),
    [
        ("v,k\n1,a\n\nten,b\n3,c\n", "'ten' on line 4", "v", [1, np.nan, 3]),
        ('v,k\n1,"a\nb"\n2,c\nten,d\n', "'ten' on line 5", "v", [1, 2, np.nan]),
        ("v,k\n01/02/2024,a\n", "'01/02/2024' on line 2", "v", [pd.Timestamp("2024-02-01")]),
        ("v,k\n2024-01-01,a\n2024-02-30,b\n", "'2024-02-30' on line 3", "v", [pd.Timestamp("2024-01-01"), pd.NaT]),
        ("v;k\n1,234;a\n", "'1,234' on line 2", "v", [1234]),
        ('v,k\n"1,2",0.5\n', "'1,2' on line 2", "v", ["1,2"]),
        ("v;k\n1.234;0,5\n", "thousands separator", "v", [1.234]),
        ("v,k\nCO,1\nCo,2\nCo,3\n", "'Co' and 'CO' in 'v'", "v", ["Co"] * 3),
        ("v,k\nNY,1\nNA,2\nTX,3\n", "two-letter", "v", ["NY", "NA", "TX"]),
        ("5,7\n1,2\n", "no header", "5", [1]),
        ("k,v\nBP,280\nShell,380\nTotal,260\n", "line 4", "v", [280, 380]),
        ("v,k\n$5,a\n€6,b\n", "'$5' on line 2", "v", ["$5", "€6"]),
        (workbook(one=[["v", "k"], [1, 2]], two=[["v", "k"], [3, 4]]), "'two'", "v", [3]),
    ],
    ids=lambda value: "xlsx" if isinstance(value, bytes) else None,
)
def test_a_doubt_is_named_and_its_first_fix_settles_it(content, said, column, settled):
    notice = read(content)[1][0]
    assert said in notice
    assert all(f"{option}=" in notice for fix in notice.fixes for option in fix.options)
    table, later = read(content, **notice.fixes[0].options)
    assert table[column].equals(pd.Series(settled))
    assert notice not in later


@pytest.mark.parametrize(
    ("content", "said", "fix", "shape"),
    [
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells", {"ragged": "skip"}, (2, 2)),
        ("a,b,c\n1,2,3\n3,4\n", "Line 3 has 2 cells", {"ragged": "pad"}, (2, 3)),
        ("a,b\n1,2,3,4,5\n1,2,3,4,5\n", "Line 2 has 5 cells", {"ragged": "pad"}, (2, 5)),
        ('a,b\n1,x\n2,"y\nz,3\n', "Line 3 opens a quote", {"quote": ""}, (3, 2)),
        ("v\nBo, A\nCy, B\nDi\n", "Line 4 has 1 cell", {"separator": "\t"}, (3, 1)),
        ("a,b\n", "no rows", {"header": False}, (1, 2)),
    ],
)
def test_a_broken_file_offers_a_fix_that_works(content, said, fix, shape):
    with pytest.raises(TableError, match=said) as caught:
        read(content)
    assert fix in [offer.options for offer in caught.value.fixes]
    assert read(content, **fix)[0].shape == shape


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        ("", {}, "empty"),
        (" \n,,\n", {}, "empty"),
        ('{"a": 1}', {}, "JSON"),
        (SAME["gzip"][:-9], {}, "gzip"),
        (SAME["Parquet"][:-9], {}, "Parquet"),
        (SAME["Parquet"].replace(b"ARROW:", b"OTHER:").replace(b"int64", b"int65"), {}, "Parquet"),
        (SAME["xlsx"][:-99], {}, "workbook"),
        (SAME["xlsx"], {"sheet": "fish"}, "sheet='birds'"),
        (pd.DataFrame({"v": [[1]]}).to_parquet(), {}, "'v' hold lists"),
        ("a," * 2000 + "a\n" + "1," * 2000 + "1\n", {}, "2,001 columns"),
        (CLEAN, {"encoding": "ascii"}, "encoding='ascii'"),
        (CLEAN, {"encoding": "runic"}, "runic"),
        (CLEAN, {"header": 0}, "header takes"),
        (CLEAN, {"missing": "-"}, "list of strings"),
        (CLEAN, {"separator": "::"}, "one character"),
        (CLEAN, {"skip_rows": 9}, "leave no rows"),
        (CLEAN, {"names": ["a"]}, "4 distinct names"),
        (CLEAN, {"text": ["size"]}, "'size'"),
        (AITOOLS + "3 1 1\n", {}, "Line 7 has 3 in column 1"),
        (AITOOLS + "1 1\n", {}, "Line 7 has 2 values"),
        (AITOOLS + "1 x 1\n", {}, "Line 7 must hold numbers"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_input_is_refused_clearly(content, options, said):
    with pytest.raises(TableError, match=said):
        read(content, **options)


def test_sources(tmp_path):
    path = tmp_path / "birds.XLSX"
    path.write_bytes(CLEAN.encode())
    assert_frame_equal(read_table(path), TABLE)
    assert_frame_equal(read_table(str(path)), TABLE)
    for source, said in [(tmp_path / "absent.csv", "absent.csv"), (io.StringIO(CLEAN), "'rb'"), (b"a,b", "'rb'")]:
        with pytest.raises(ValueError, match=said):
            read_table(source)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_after_unpacking(monkeypatch, pack):
    monkeypatch.setattr(reading, "MAX_BYTES", 2**20)
    with pytest.raises(TableError, match="limit of 1 MB"):
        read(pack(b"1,2\n" * 300_000))


def test_typed_cells_keep_their_values():
    day = datetime.date(2024, 2, 1)
    expected = {"day": [pd.Timestamp(day)], "n": [1.234], "ok": [True], "code": ["007"]}
    sheet = workbook(one=[list(expected), [day, 1.234, True, "007"]])
    stored = pd.DataFrame(expected | {"day": [day], "n": [decimal.Decimal("1.234")]}).to_parquet()
    for content, options in [(sheet, {}), (sheet, {"decimal": ","}), (stored, {})]:
        table, notices = read(content, **options)
        assert (table.to_dict("list"), notices) == (expected, [])


def test_an_aitools_dataset_has_its_codes_as_labels():
    expected = pd.DataFrame(
        {"a": pd.Categorical([2, None, 0], [0, 1, 2]), "b": [1.5, np.nan, -3], "c": pd.Categorical([0, 1, 1])}
    )
    assert_frame_equal(read(AITOOLS)[0], expected)
    table, notices = read(AITOOLS.replace("features: a b c\n", ""))
    assert (list(table), notices) == (["x0", "x1", "x2"], [])


PIECES = [*"\n\r\t ,;:\"'-.e019\0é", "nan", "inf", "1e999", "9" * 30, "features:", "1/2/2024", "2024-01-01", "TRUE"]


@pytest.mark.parametrize("original", [AITOOLS, CLEAN], ids=["aitools", "csv"])
@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 80), st.integers(0, 9), st.sampled_from(["", *PIECES])), max_size=4))
def test_damaged_text_loads_or_raises_the_clear_error(original, damage):
    for start, length, piece in damage:
        original = original[:start] + piece + original[start + length :]
    with suppress(TableError):
        table = read(original)[0]
        assert len(table) and table.columns.is_unique


@given(
    st.lists(st.tuples(st.floats(-1e300, 1e300), st.integers(-(2**63), 2**63 - 1)), min_size=1, max_size=8),
    st.sampled_from([(",", "."), ("\t", "."), (" ", "."), (";", ","), ("\t", ",")]),
)
def test_numbers_come_back_exactly(rows, dialect):
    table = pd.DataFrame(rows, columns=["real", "whole"])
    assert_frame_equal(read(table.to_csv(index=False, sep=dialect[0], decimal=dialect[1]))[0], table, check_exact=True)


@pytest.mark.parametrize("folder", ["classification", "discrete", "expected"])
def test_clean_tables_agree_with_pandas(shared_data, folder):
    for path in (shared_data / folder).iterdir():
        table, notices = read(path.read_bytes())
        assert_frame_equal(table, pd.read_csv(path, keep_default_na=False, na_values=[""]))
        assert len(notices) == (path.name == "vowel.csv")


def test_tables_as_found(shared_data):
    dresses, german, mice = (shared_data / f"as-found/{name}.csv" for name in ["dresses", "german", "miceprotein"])
    as_typed = pd.read_csv(dresses, keep_default_na=False, na_values=["?"])
    assert_frame_equal(read_table(dresses, merge_case=False), as_typed)
    with pytest.warns(DataWarning, match="'Low' and 'low'"):
        assert read_table(dresses)["V3"].nunique() == as_typed["V3"].str.lower().nunique() == 5
    with pytest.warns(DataWarning, match="no header"):
        assert_frame_equal(read_table(german), pd.read_csv(german, sep=" ", header=None).add_prefix("x"))
    expected = pd.read_csv(mice, quotechar="'", na_values=["?"]).rename(columns=lambda name: name.strip('"'))
    assert_frame_equal(read_table(mice), expected)
    assert read_table(shared_data / "aitools-format/penguins.data").iloc[0].tolist() == [2, 39.1, 18.7, 181, 3750, 1, 0]


def test_milliseconds_after_a_day_first_date():
    assert read("at,n\n31.01.2024 10:00:00.123,1\n")[0]["at"].tolist() == [pd.Timestamp("2024-01-31 10:00:00.123")]


def test_a_missing_code_is_also_found_with_decimals():
    assert read("a,b\n-99,1\n-99.0,2\n2.5,3\n", missing=["-99"])[0]["a"].isna().tolist() == [True, True, False]


def test_durations_are_read_and_written_as_they_are():
    content = "took,n\r\n01:28:05,1\r\n,2\r\n2 days 00:00:01,3\r\n"
    table = read(content)[0]
    assert table["took"].dt.total_seconds().fillna(0).tolist() == [5285, 0, 172801]
    assert to_csv(table).decode("utf-8-sig") == content and read(to_xlsx(table))[0].equals(table)
