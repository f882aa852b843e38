import html
import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.labs.base.tables import Data, Reading
from aitools_viz.labs.circuit import state as circuit
from aitools_viz.labs.data.lab import DataLab
from aitools_viz.labs.workspace.opening import first_page, open_argument
from tests.core.data.files import workbook
from tests.labs.support import data_of, drawn, opened, text

pytestmark = pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")

NAMES = ["<b>x</b>", "$a_1$", "$$a$$", "年龄", "a, b", "=1+1", 'it\'s "{}"\\']
RAGGED = b"a,b\n" + b"1,x\n" * 60 + b"2,y,z\n3,y\n"


def page(lab):
    """All the HTML of a lab's page."""
    parts = drawn(lab).values()
    slots = [slot for part in parts if isinstance(part, list) for slot in part if slot]
    return " ".join(map(str, [*(p for p in parts if isinstance(p, str)), *((s.heading + str(s.body)) for s in slots)]))


def words(lab):
    return text(page(lab))


def lab_with(content=None, name="own.csv"):
    lab = opened("Data")
    if content is not None:
        lab.upload(name, content if isinstance(content, bytes) else content.to_csv(index=False).encode())
    return lab


def assert_the_code_rebuilds(data, folder, monkeypatch):
    monkeypatch.chdir(folder)
    if data.reading.content is not None:
        (folder / data.name).write_bytes(data.reading.content)
    exec(data.code(), scope := {})
    for name in ("table", "train", "test"):
        pd.testing.assert_frame_equal(scope[name], getattr(data, name))


def test_a_built_in_table_is_described():
    lab = lab_with()
    assert "344 rows and 8 columns, with 19 holes. The class is species, with 3 labels." in words(lab)
    lab.pick("reinis")
    assert all(said in words(lab) for said in ("coronary heart disease", "Edwards and Havránek", "family history"))


@pytest.mark.parametrize("stop", DataLab.tour)
def test_each_stop_of_the_tour_opens(stop):
    lab = opened("Data", stop.table, **stop.values)
    assert lab.values() == stop.values and stop.table in words(lab)


def test_an_altered_table_is_not_the_built_in_one_until_it_is_put_back(tmp_path, monkeypatch):
    lab = lab_with()
    for change, undo in [
        (("use", 0, False), ("use", 0, True)),
        (("set_kind", 6, "date"), ("set_kind", 6, "continuous")),
        (("set_class", 6), ("set_class", 7)),
        (("set_counts", 6), ("set_counts", None)),
        (("set_test_share", 10), ("set_test_share", 25)),
    ]:
        altered = getattr(lab, change[0])(*change[1:])
        assert (altered.builtin, altered.name) == (None, "penguins, altered")
        assert_the_code_rebuilds(altered, tmp_path, monkeypatch)
        assert getattr(lab, undo[0])(*undo[1:]).builtin == "penguins"


def test_awkward_names_stay_text_on_the_page_in_the_code_and_in_downloads(tmp_path, monkeypatch):
    rows = pd.DataFrame({name: [1, 2, 3, 2, 1, 2, 3] for name in NAMES}).assign(label=NAMES)
    lab = lab_with(rows, "it's <i>.csv")
    assert all(words(lab).count(name) >= 3 for name in NAMES)
    assert "<b>x</b>" not in page(lab) and "<i>" not in page(lab)
    sheet = openpyxl.load_workbook(io.BytesIO(lab.download("The table, xlsx").content)).active
    cells = [*sheet[1][:-1], *sheet["H"][1:]]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in NAMES * 2]
    lab.use(0, False)
    lab.set_kind(1, "categorical")
    lab.set_counts(6)
    data = lab.set_class(5)
    assert (len(data.table), data.target, data.table["=1+1"].dtype) == (14, "=1+1", "category")
    assert_the_code_rebuilds(data, tmp_path, monkeypatch)


def test_leaving_out_the_class_takes_the_next_and_the_last_column_stays():
    lab = lab_with(b"mass,sex,kind\n1.5,f,a\n2.5,m,b\n")
    with pytest.raises(ValueError, match="cannot be continuous"):
        lab.set_kind(2, "continuous")
    assert lab.use(2, False).target == "sex"
    data = lab.use(1, False)
    assert "It has no class." in words(lab)
    assert data.task == "density"
    with pytest.raises(ValueError, match="no column to learn from"):
        lab.use(0, False)
    assert lab.set_kind(0, "categorical").choices.target == "mass"


def test_a_date_or_a_duration_can_be_the_target():
    took = pd.to_timedelta(np.arange(60), unit="D")
    lab = lab_with(pd.DataFrame({"way": ["air"] * 31 + ["road"] * 29, "due": pd.Timestamp("2024-01-01") + took}))
    data = lab.set_class(1)
    assert data.task == "number" and "The date to predict is due" in words(lab) and "2024-01-16" in words(lab)
    assert "predicts 2024-02-1" in words(opened("Tree", data, step=99))
    waits = data_of(data.table.assign(due=took), "due")
    assert re.search(r"predicts 4\d(\.\d)? days ±", words(opened("Tree", waits, step=99)))


def test_the_target_is_a_class_a_number_or_none(tmp_path, monkeypatch):
    lab = lab_with()
    data = lab.set_class(4)
    assert (data.target, data.task) == ("body_mass_g", "number")
    assert_the_code_rebuilds(data, tmp_path, monkeypatch)
    assert f"{data.table.groupby('island')['body_mass_g'].mean()['Dream']:.0f}" in text(lab.inspector())
    assert lab.set_class(6).task == "class" and lab.set_kind(6, "continuous").task == "number"
    assert lab.set_class(None).task == "density" and lab.set_kind(6, "categorical").target is None
    lab.set_kind(6, "continuous")
    assert lab.set_class(7).builtin == "penguins"


@pytest.mark.parametrize("target", [None, 2])
@pytest.mark.parametrize(("name", "values"), [("Circuit", {}), ("Circuit", {"circuit": "tree"}), ("Search", {})])
def test_the_density_labs_need_no_class(name, values, target):
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=list("abc"))
    lab = opened(name, lab_with(numbers).set_class(target), **values, panel="evidence", tab="Use it")
    assert "predicted c" in words(lab) and "RMSE" in words(lab)


@pytest.mark.parametrize("percent", [None, -5, 95])
def test_a_test_share_out_of_range_is_refused(percent):
    with pytest.raises(ValueError, match="from 0 to 90"):
        lab_with().set_test_share(percent)


def test_a_broken_file_waits_for_its_fix(tmp_path, monkeypatch):
    lab = lab_with()
    lab.upload("ragged.csv", RAGGED)
    assert lab.source.builtin == "penguins"
    assert all(said in words(lab) for said in ("cannot be read yet", "Line 62 has 3 cells", "2,y,z", "Leave such rows"))
    data = lab.read_with(lab.unread.problem.fixes[0].options)
    assert (len(data.table), lab.unread) == (61, None)
    assert_the_code_rebuilds(data, tmp_path, monkeypatch)
    lab.set_option("ragged", None)
    assert lab.unread is not None and lab.source is data
    lab.forget()
    assert "61 rows" in words(lab)


def test_options_keep_the_choices_that_still_fit(tmp_path, monkeypatch):
    lab = lab_with(b'ward,sex,mass\n1,f,1.5\n2,m,"a, b"\n1,f,2.5\n2,m,3.5\n1,m,lost\n3,f,4.5\n')
    assert lab.source.target == "mass"
    assert lab.set_option("missing", 'lost, "a, b"').target == "sex"
    assert 'value="lost, "a, b""' in html.unescape(page(lab))
    lab.set_class(0)
    data = lab.set_option("text", "sex")
    assert (data.target, data.table["mass"].count()) == ("ward", 4)
    assert_the_code_rebuilds(data, tmp_path, monkeypatch)
    lab.set_option("text", "")
    assert lab.set_option("names", "x, y, z").target == "y"


@pytest.mark.parametrize(
    ("name", "shape", "target", "said"),
    [
        ("dresses", (500, 13), "Class", "Keep them apart"),
        ("german", (1000, 21), "x20", "Take it as the header"),
        ("miceprotein", (1080, 81), "class", "Use MouseID"),
    ],
)
def test_files_as_found(shared_data, name, shape, target, said):
    data = open_argument(str(shared_data / "as-found" / f"{name}.csv"))
    assert (data.table.shape, data.target, first_page(data)) == (shape, target, "Data")
    lab = opened("Data", data)
    assert said in words(lab)
    exec(data.code(), scope := {})
    pd.testing.assert_frame_equal(scope["table"], data.table)


def test_the_rows_to_skip_belong_to_one_sheet():
    rows = [["mass", "kind"], [1.5, "a"], [2.5, "b"], [3.5, "a"]]
    lab = lab_with(workbook(one=[*rows, [0, "checked"]], two=rows), "own.xlsx")
    lab.read_with({"skip_footer": 1, "missing": ["b"]})
    data = lab.set_option("sheet", "two")
    assert (len(data.table), data.reading.options) == (3, {"missing": ["b"], "sheet": "two"})


def test_the_command_line_takes_models_and_mendable_files(tmp_path):
    av.save(av.learn_compositional(av.load_dataset("reinis")), tmp_path / "model.avz")
    (tmp_path / "ragged.csv").write_bytes(RAGGED)
    (tmp_path / "empty.csv").touch()
    assert [first_page(open_argument(str(tmp_path / name))) for name in ("model.avz", "ragged.csv")] == [
        "Search",
        "Data",
    ]
    with pytest.raises(ValueError, match="empty"):
        open_argument(str(tmp_path / "empty.csv"))


def test_a_wide_table_is_shown_a_page_at_a_time():
    genes = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (4, 2000))).add_prefix("gene")
    lab = opened("Data", Data.of(Reading("genes.csv", genes, b"")))
    assert "1 to 25 of 2,000" in words(lab) and page(lab).count("Kind of") == 25
    lab.set("column", 1999)
    assert "1,976 to 2,000 of 2,000" in words(lab)
    lab.set("find", "GENE123")
    assert page(lab).count("Kind of") == 11
    assert lab.set_class(1234).target == "gene1234" and page(lab).count("<option") < 100
    lab.set("find", "nothing")
    assert "No column has that name" in words(lab)


def test_a_lab_on_a_sample_says_so_and_its_code_follows(monkeypatch):
    monkeypatch.setattr(circuit, "_MOST_LEARNSPN_ROWS", 200)
    lab = opened("Circuit", lab_with(av.load_dataset("penguins")).source, mode="query")
    assert "a sample of 200 of the 344 rows" in words(lab)
    exec(lab.code().replace("av.read_table('own.csv')", "av.load_dataset('penguins')"), scope := {})
    assert len(scope["train"]) == 150
    assert np.array_equal(scope["model"].log_likelihood(scope["train"]), lab.model.log_likelihood(scope["train"]))
    lab.set("circuit", "tree")
    assert "a sample of" not in words(lab)


def test_the_comparison_is_on_request_and_of_the_table_as_it_is(monkeypatch):
    monkeypatch.setattr("aitools_viz.core.comparison.telling.auc", lambda *_: 0.5)  # tested with the comparison
    lab = lab_with()
    lab.set("tab", "Compare models")
    assert "Compare them" in words(lab)
    lab.set("compared", True)
    assert all(f"{score.marks['predicting'].value:.1%}" in words(lab) for score in lab.scores())
    assert "To predict species, use the generative forest. To fill holes, use the imputer." in words(lab)
    assert lab.export(3, "svg").content.count(b"<svg") == 1
    lab.set_test_share(0)
    assert "Compare them" in words(lab)
    with pytest.raises(ValueError, match="Raise the test share"):
        lab.scores()


def test_a_class_of_the_test_rows_alone_does_not_shift_the_colours():
    table = pd.DataFrame({"x": np.arange(40.0) % 7, "kind": ["b", "c"] * 20})
    table.loc[table.sample(frac=0.25, random_state=0).index[0], "kind"] = "a"
    lab = opened("Data")
    lab.upload("t.csv", table.to_csv(index=False).encode())
    assert "● b▲ c■ a" in text(lab.inspector())


def test_an_empty_column_is_left_out_with_a_notice():
    lab = opened("Data")
    lab.upload("t.csv", b"notes,mass,kind\n" + b",1.5,a\n,2.5,b\n" * 5)
    assert list(lab.source.table) == ["mass", "kind"] and "Left out 'notes'" in text(lab.inspector())
