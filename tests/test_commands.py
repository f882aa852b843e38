import gzip
import io
import os
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.cli import main
from aitools_viz.commands import jobs, pieces, predicting
from aitools_viz.commands.arguments import READER_OPTIONS
from aitools_viz.core.data.reading.options import Options

pytestmark = pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
PRICES = np.random.default_rng(0).integers(20, 90, 60)
LINES = [f"K{i:03};{'groß' if p > 50 else 'klein'};{p},50;{p - i % 3},25" for i, p in enumerate(PRICES)]
HEADER = "id;size;price;loan"


def content(lines=LINES):
    return "\r\n".join([HEADER, *lines, ""]).encode()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(jobs, "DensityForest", lambda **given: av.DensityForest(10, **given))
    (tmp_path / "in.csv").write_bytes(content())
    return tmp_path


@pytest.fixture
def run(capsysbinary):
    def run(line):
        main(line.split())
        out, err = capsysbinary.readouterr()
        return out, err.decode().splitlines()

    return run


def test_fill_changes_only_the_holes_and_says_how_many(run, folder):
    (folder / "in.csv").write_bytes(
        content([*LINES, "K900;-99;80,50;79,25", "K901;klein;30,50;", "K902;klein;<5;3,25"])
    )
    out, said = run("fill in.csv --missing -99")
    *same, first, second, third = out.decode().splitlines()
    assert same == [HEADER, *LINES] and (first, third) == ("K900;groß;80,50;79,25", "K902;klein;<5;3,25")
    assert second in [f"K901;klein;30,50;{loan},25" for loan in (28, 29, 30)]
    assert said[-1] == "Filled 2 holes in 2 columns and 2 rows of 63, and left 1."
    assert all(line.startswith("Note: ") for line in said[:-1]) and "categorical=" not in "".join(said)
    assert run("fill in.csv --missing -99 -o out.csv.gz")[0] == b""
    assert gzip.decompress((folder / "out.csv.gz").read_bytes()) == out


def test_outliers_names_the_odd_cell(run, folder):
    (folder / "in.csv").write_bytes(content([*LINES[:9], "K900;klein;25,50;2400,25", *LINES[9:]]))
    said = run("outliers in.csv -o odd.parquet")[1]
    odd = pd.read_parquet("odd.parquet").nlargest(1, "oddness").iloc[0]
    assert (odd["id"], odd["oddest column"]) == ("K900", "loan") and "line 11: loan is 2400.25" in said[-1]


def test_synthesize_writes_as_the_file_does_and_keeps_its_rules(run):
    out, said = run("synthesize in.csv --rows 300 --seed 1")
    assert pd.Series(out.decode().split("\r\n")[1:-1]).str.fullmatch(r"(groß|klein);\d\d,50;\d\d,25").sum() == 300
    drawn = av.read_table(io.BytesIO(out))
    assert (drawn.loan <= drawn.price).all() and "loan ≤ price" in said[-1] and "no proof of privacy" in said[-1]
    assert out == run("synthesize in.csv --rows 300 --seed 1")[0] != run("synthesize in.csv --rows 300")[0]
    assert av.read_table(io.BytesIO(run("synthesize in.csv --no-rules")[0])).eval("loan > price").any()


@pytest.mark.parametrize(
    ("kind", "target", "added"),
    [
        (av.RandomForest, "size", ["predicted size", "P(size = groß)", "P(size = klein)"]),
        (av.GenerativeForestRegressor, "loan", ["predicted loan", "loan at 5%", "loan at 95%"]),
    ],
)
def test_predict_adds_in_blocks_what_the_model_predicts(kind, target, added, run, monkeypatch):
    table = av.read_table("in.csv")
    av.save(model := kind(n_estimators=3).fit(X := table.drop(columns=target), table[target]), "model.avz")
    monkeypatch.setattr(predicting, "_CELLS_A_BLOCK", 80)
    out = run("predict model.avz in.csv")[0]
    assert all(new.startswith(old + ";") for old, new in zip([HEADER, *LINES], out.decode().splitlines(), strict=True))
    scored = av.read_table(io.BytesIO(out))
    assert list(scored)[4:] == added and scored[added[0]].tolist() == pytest.approx(model.predict(X).tolist())


def test_a_density_model_predicts_any_column_and_a_notice_comes_once(run, folder, monkeypatch):
    av.save(av.learn_spn(av.read_table("in.csv"), random_state=0), "model.avz")
    (folder / "new.csv").write_text("size\n" + "klein\ngroß\n" * 3 + "odd\nklein\ngroß\nodder\n", "utf-8")
    monkeypatch.setattr(predicting, "_CELLS_A_BLOCK", 10)
    said = run("predict model.avz new.csv --target price -o scored.xlsx")[1]
    small, large = av.read_table("scored.xlsx")["predicted price"][:2]
    assert small < 50 < large and sum("lacks" in line for line in said) == 1
    assert [line for line in said if "not seen" in line] == [
        "Note: Labels not seen in training count as missing: 'odd' in 'size'. Later rows have more of this."
    ]


QUOTED = [line.replace("K0", '"K\r\n').replace(";", '";', 1) for line in LINES]


@pytest.mark.parametrize(
    ("text", "encoding", "flags"),
    [
        ([HEADER, *LINES], "utf-8-sig", ""),
        (["Loans of 2024", "", HEADER, *LINES, "", "Source: the bank"], "utf-16", ""),
        ([HEADER, *QUOTED], "cp1252", "--encoding cp1252"),
        (LINES, "utf-8", "--names id,size,price,loan --no-header"),
    ],
    ids=["plain", "title and note", "line breaks", "no header"],
)
def test_a_long_file_is_predicted_in_pieces_as_it_is_whole(text, encoding, flags, run, folder, monkeypatch):
    table = av.read_table("in.csv")
    av.save(av.DecisionTree().fit(table[["price", "loan"]], table["size"]), "model.avz")
    (folder / "new.gz").write_bytes(gzip.compress("\r\n".join(text).encode(encoding)))
    whole, said = run(line := f"predict model.avz new.gz {flags}")
    monkeypatch.setattr(pieces, "BYTES_A_PIECE", 400)
    monkeypatch.setattr(predicting, "open_table", None)
    assert run(line) == (whole, said) and "60 rows" in said[-1]
    (folder / "new.gz").write_bytes(content([*LINES[:40], "1;2;3;4;5;6", *LINES[40:]]))
    with pytest.raises(SystemExit, match="Line 42 has 6 cells"):
        run("predict model.avz new.gz")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fill in.csv -o ./in.csv", "would overwrite the input"),
        ("synthesize in.csv -o link.csv", "would overwrite the input"),
        ("predict model.avz in.csv -o model.avz", "would overwrite the input"),
        ("outliers in.csv -o nowhere/out.csv", "Cannot write"),
        ("outliers in.csv -o out.json", "End the name in .csv"),
        ("fill absent.csv -o old.csv", "Cannot open 'absent.csv'"),
        ("fill ragged.csv -o old.csv", "(--ragged=skip)"),
        ("fill in.csv --decimal x", "--decimal takes"),
        ("fill in.csv --model model.avz", "Give an Imputer or a density model"),
        ("predict in.csv model.avz", "The model comes first"),
        ("predict model.avz in.csv --target loan", "predicts only 'size'"),
        ("synthesize in.csv --rows 999999999999999 -o old.csv", "memory"),
        ("synthesize in.csv --rows many", "give a whole number"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(line, words, folder, capsys):
    (folder / "ragged.csv").write_bytes(content([*LINES, "1;2;3;4;5;6", *LINES]))
    (folder / "old.csv").write_text("kept")
    os.link("in.csv", "link.csv")
    av.save(av.DecisionTree().fit(pd.DataFrame({"loan": [1, 2]}), pd.Series([*"ab"], name="size")), "model.avz")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(SystemExit) as stop:
        main(line.split())
    out, err = capsys.readouterr()
    said = stop.value.code if isinstance(stop.value.code, str) else err.strip()
    assert stop.value.code and words in said and "\n" not in said and not out
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_every_option_of_the_reader_is_a_flag():
    assert list(READER_OPTIONS) == [field.name for field in fields(Options)]


def test_a_pipe_works_and_no_library_of_a_screen_is_loaded():
    screens = {"panel", "bokeh", "matplotlib", "ipywidgets", "anywidget", "IPython", "param", "tornado"}
    program = f"import sys, aitools_viz.cli as c; c.main(['fill', '-']); print({screens} & set(sys.modules))"
    done = subprocess.run(
        [sys.executable, "-c", program], input=b"a,b\n7,x\n,x\n7,x\n", capture_output=True, timeout=300
    )
    assert done.stdout.split() == [b"a,b", *[b"7,x"] * 3, b"set()"] and done.stderr.count(b"\n") == 1
