import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.core.questions.applying import answers, filled
from aitools_viz.labs.base.tables import Data, Reading
from aitools_viz.labs.workspace.subjects import page_for
from tests.core.data import test_rereading
from tests.labs.support import opened
from tests.labs.test_data import NAMES, lab_with, words

PENGUINS = av.load_dataset("penguins")
SECOND = PENGUINS.iloc[[0, 3, 8, 200, 300], ::-1].assign(ring=["007", None, "a, b", "<b>x</b>", "年龄"])
DENSITY_PAGES = ["Forest", "Circuit", "Search"]


def using(page, table=SECOND, data=None, **state):
    lab = opened(page, data or "penguins", tab="Use it", **state)
    if table is not None:
        lab.use_on("new.csv", table if isinstance(table, bytes) else table.to_csv(index=False).encode())
    return lab


def downloaded(lab):
    return pd.read_csv(io.BytesIO(lab.download_answers("csv").content), dtype={"ring": "str"})


@pytest.mark.parametrize("page", ["Tree", *DENSITY_PAGES])
def test_predictions_are_the_models_own(page):
    lab = using(page)
    result, model, features = downloaded(lab), lab.applied, SECOND.drop(columns=["species", "ring"])
    pd.testing.assert_frame_equal(result[SECOND.columns], SECOND.reset_index(drop=True))
    if page in ("Tree", "Forest"):
        expected = model.predict_proba(features)
    else:
        expected = np.array([model.query("species", row.dropna().to_dict()) for _, row in features.iterrows()])
    assert result.filter(like="P(species = ").to_numpy() == pytest.approx(expected)
    assert (
        result["predicted species"].tolist() == np.array(["Adelie", "Chinstrap", "Gentoo"])[expected.argmax(1)].tolist()
    )
    assert f"right: {(result['predicted species'] == result['species']).sum()} of 5" in words(lab)
    assert ("Fill holes" in words(lab)) == (page != "Tree")


@pytest.mark.parametrize("page", DENSITY_PAGES)
def test_odd_cells_are_the_models_outliers(page):
    lab = using(page, answer="odd")
    result, expected = downloaded(lab), lab.applied.outliers(SECOND.drop(columns="ring"))
    assert result["oddness"].to_numpy() == pytest.approx(expected["score"]) and "The oddest come first" in words(lab)
    assert result["oddest column"].tolist() == expected["column"].tolist()
    assert result["ring"].tolist()[::2] == ["007", "a, b", "年龄"]


@pytest.mark.parametrize("file_format", ["xlsx", "parquet"])
def test_odd_cells_of_every_kind_go_into_the_users_own_file(file_format):
    table, file = PENGUINS.assign(seen=pd.date_range("2020", periods=344)), io.BytesIO()
    (table.to_excel if file_format == "xlsx" else table.to_parquet)(file, index=False)
    data = Data.of(Reading.of(f"birds.{file_format}", file.getvalue(), {}))
    content = using("Forest", None, data, answer="odd", n_estimators=3).download_answers(file_format).content
    result = (pd.read_excel if file_format == "xlsx" else pd.read_parquet)(io.BytesIO(content))
    assert {"sex", "seen", "body_mass_g"} <= set(result["oddest column"]) and result["expected"].notna().all()


@pytest.mark.parametrize("page", ["Circuit", "Search"])
def test_any_density_model_predicts_a_number_with_its_interval(page):
    lab = using(page, predicted=PENGUINS.columns.get_loc("body_mass_g"))
    result, expected = downloaded(lab), lab.applied.predict_distribution(SECOND.drop(columns="ring"), "body_mass_g")
    assert result.iloc[:, -3:].to_numpy() == pytest.approx(
        np.c_[expected.mean, expected.quantile([0.05, 0.95])], abs=26
    )
    assert (result.iloc[:, -2:] % 25 == 0).all(axis=None)
    assert "The 90% intervals hold" in words(lab)


@pytest.mark.parametrize("page", DENSITY_PAGES)
def test_filling_changes_only_the_holes(page):
    lab = using(page, answer="filled")
    assert "6 holes to fill" in words(lab) and "does not know 'ring'" in words(lab)
    with pytest.warns(av.DataWarning, match="ring"):
        content = lab.download_answers("csv").content
    before, after = (pd.read_csv(io.BytesIO(c), dtype=str) for c in (SECOND.to_csv(index=False).encode(), content))
    whole = ["species", "sex", "year", "body_mass_g", "ring"]
    assert after[whole].where(before.notna()).equals(before[whole])
    with pytest.warns(av.DataWarning, match="does not know 'ring'"):
        expected = lab.applied.impute(SECOND).reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(content)), expected.round(1), check_dtype=False)


@pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")
def test_a_download_is_the_users_own_file():
    lines = [
        "Our birds",
        "",
        "island;bill_length_mm;body_mass_g",
        "Biscoe;47,50;5.200",
        "Dream;-;3.400",
        "Dream;39,10;3.500",
    ]
    lab = using("Forest", None)
    lab.use_on("Mine.txt", "\r\n".join(lines).encode("utf-16"))
    download = lab.download_answers("csv")
    found = download.content.decode("utf-16").split("\r\n")
    assert download.name == "mine-predictions.txt" and found[:2] == lines[:2]
    assert [line.split(";")[:3] for line in found] == [line.split(";") for line in lines]
    assert re.match(r"Gentoo;0,\d+", found[3].removeprefix(lines[3] + ";"))
    lab.set("answer", "filled")
    found = lab.download_answers("csv").content.decode("utf-16").split("\r\n")
    assert re.fullmatch(r"Dream;\d\d,\d\d;3.400", found.pop(4)) and found == lines[:4] + lines[5:]


def test_the_tab_opens_on_the_labs_own_rows():
    lab = using("Tree", None)
    assert "held-out rows" in words(lab) and len(downloaded(lab)) == 86
    lab = using("Search", None)
    assert "training rows" in words(lab)
    lab.set("predicted", 5)
    assert "predicted sex" in downloaded(lab)
    lab.set("answer", "filled")
    assert "19 holes to fill" in words(lab) and downloaded(lab).count().tolist() == [344] * 8


def test_a_table_that_does_not_fit_says_why_and_can_be_mended():
    assert "none of the model's columns" in words(using("Tree", b"a,b\n1,2\n"))
    lab = using("Tree", b"flipper_length_mm,island\n190,Dream\n220,Atlantis\nlong,Biscoe\n")
    assert "must hold numbers" in words(lab) and "Read as missing" in words(lab)
    lab.read_second_with(lab.using.second.notices[0].fixes[0].options)
    assert "'Atlantis' in 'island'" in words(lab) and "lacks count as missing" in words(lab)
    lab.use_on("empty.csv", b"")
    assert "The file is empty" in words(lab)
    with pytest.raises(ValueError, match="no table"):
        lab.download_answers("csv")


def test_names_and_labels_stay_text():
    rows = pd.DataFrame({"$$a$$": np.arange(140) % 7 + 0.5, "=1+1": NAMES * 20})
    lab = using("Tree", rows[:7], lab_with(rows).source, max_depth=None, step=1000)
    assert all(f"P({name})" in words(lab) for name in NAMES)
    sheet = openpyxl.load_workbook(io.BytesIO(lab.download_answers("xlsx").content)).active
    assert [(cell.value, cell.data_type) for cell in sheet["C"]] == [(text, "s") for text in ["predicted =1+1", *NAMES]]
    with pytest.warns(av.DataWarning, match="apostrophe"):
        assert downloaded(lab)["predicted =1+1"].tolist() == [name.replace("=", "'=") for name in NAMES]


def test_labels_are_matched_however_the_second_file_types_them():
    table = av.read_table(io.BytesIO(b"size,fits\n" + b"1,no\n2,Yes\nXL,no\n" * 20))
    model = av.CompositionalModel(table, [["size", "fits"]])
    second = pd.DataFrame({"size": [1, 2, np.nan], "fits": [None, None, "yes"], "predicted fits": 0})
    assert answers(model, second, "fits")["predicted fits (2)"].tolist() == ["no", "Yes", "no"]
    assert filled(model, second).to_numpy().tolist() == [[1, "no", 0], [2, "Yes", 0], [2, "yes", 0]]


def test_an_impossible_row_has_no_prediction():
    model = av.Circuit(av.Product([av.Uniform("age", 0, 100), av.Categorical("y", {"a": 0.25, "b": 0.75})]))
    with pytest.warns(av.DataWarning, match="probability 0 to 1 row"):
        result = answers(model, pd.DataFrame({"age": [5, 200]}), "y")
    assert result.iloc[0].tolist() == ["b", pytest.approx(0.25), pytest.approx(0.75)]
    assert result.iloc[1].isna().all()


@pytest.mark.parametrize("name", ["penguins.dt", "penguins-subset.rf", "penguins-subset.gef"])
def test_a_model_without_names_takes_the_columns_in_order(shared_data, name):
    model = av.load(shared_data / "aitools-format" / name)
    lab = opened(page_for(model), model, tab="Use it")
    assert "Drop a table with the model's columns" in words(lab)
    lab.use_on("penguins.data", (shared_data / "aitools-format/penguins.data").read_bytes())
    result = downloaded(lab)
    assert (result.filter(like="predicted").iloc[:, 0] == result[lab.using.second.table.columns[-1]]).mean() > 0.9


def reopened(lab):
    model = av.load(io.BytesIO(lab.downloads()["The model"]().content))
    return opened(page_for(model), model, tab="Use it")


@pytest.mark.parametrize("page", ["Tree", *DENSITY_PAGES])
def test_a_second_file_is_read_as_the_first_was_also_by_a_saved_model(page):
    lab = using(page, None, Data.of(Reading.of("first.csv", test_rereading.first_file(), test_rereading.OPTIONS)))
    for own in lab, reopened(lab):
        own.use_on("second.csv", test_rereading.SECOND)
        assert own.using.second.table["mass"][0] == 8500 and own.using.second.table["seen"][0].month == 11
        assert downloaded(own)["predicted kind"][:2].tolist() == ["big", "small"]


@pytest.mark.parametrize("page", ["Circuit", "Search"])
@pytest.mark.parametrize(
    ("state", "column"), [({}, "species"), ({"predicted": 0}, "island"), ({"predicted": 4}, "body_mass_g")]
)
def test_a_saved_model_predicts_the_same_column(page, state, column):
    lab = reopened(using(page, None, **state))
    lab.use_on("new.csv", SECOND.to_csv(index=False).encode())
    assert f"predicted {column}" in downloaded(lab)
