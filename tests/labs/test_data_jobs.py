"""Filling, synthetic rows and odd cells, from the Data page."""

import io

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from tests.labs.support import actions, drawn, opened, text
from tests.labs.test_data import lab_with, words
from tests.labs.test_every_lab import awkward_table, markup_of

pytestmark = pytest.mark.filterwarnings("ignore::aitools_viz.DataWarning")


def loans():
    rng = np.random.default_rng(0)
    price = rng.integers(100, 1000, 240)
    return pd.DataFrame({"loan": price - rng.integers(0, 30, 240), "price": price, "term": rng.random(240).round(3)})


def run(lab, folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / lab.source.name).write_bytes(lab.reading.content)
    exec(lab.code(), scope := {})
    return scope


def downloaded(lab):
    return pd.read_csv(io.BytesIO(lab.download(list(lab.downloads())[2]).content))


def test_filling_is_the_imputers_and_the_file_is_the_users_own(tmp_path, monkeypatch):
    table = loans().astype("Int64", errors="ignore").assign(ring=[f"r{n}" for n in range(240)])
    table.loc[::10, "loan"] = table.loc[3, "ring"] = None
    lab = lab_with(table)
    assert "It has no class." in words(lab)
    lab.set("job", "filling")
    assert "Filled 24 holes in 1 column" in words(lab) and "The holes in 'ring' stay" in words(lab)
    assert str(lab.stage()[0].body).count("<mark>") == 24 and lab.source.table["loan"].hasnans
    found = downloaded(lab)
    assert found["loan"].tolist() == run(lab, tmp_path, monkeypatch)["filled"]["loan"].tolist()
    assert (found["loan"] - loans()["loan"]).abs().max() < 60 and found["ring"].isna().sum() == 1
    lab.set("checked", True)
    assert int(text(lab.sentence()).split("makes ")[1].split("%")[0]) > 85 and "Mean or mode" in words(lab)


def test_a_counted_row_is_filled_once_and_a_changed_kind_is_written_as_it_was_read():
    lab = lab_with(b"day,kind,n\n20240105,a,9\n20240105,,0\n20240920,b,8\n,b,2\n20240105,,3\n")
    lab.set_kind(0, "date")
    lab.set_counts(2)
    lab.set("job", "filling")
    lines = lab.download("Download the filled table").content.decode().split()
    assert lines[1:] == ["20240105,a,9", "20240105,,0", "20240920,b,8", "20240920,b,2", "20240105,a,3"]


def test_a_broken_rule_is_enforced_with_a_click(tmp_path, monkeypatch):
    lab = lab_with(loans())
    lab.set("job", "drawing")
    assert (downloaded(lab).eval("loan > price")).any() and "None of this proves privacy" in words(lab)
    lab.enforce(*actions(lab.inspector(), "enforce")[0])
    lab.set("drawn", 300)
    rows, scope = downloaded(lab), run(lab, tmp_path, monkeypatch)
    assert len(rows) == 300 and not rows.eval("loan > price").any() and "Let go" in words(lab)
    pd.testing.assert_frame_equal(rows, scope["synthetic"])
    assert f"AUC of {scope['report'].auc:.2f}" in text(lab.sentence())
    lab.set("job", "columns")
    with pytest.warns(av.DataWarning, match="The rule loan ≤ price is gone"):
        lab.use(0, False)


def test_a_rule_between_labels_is_left_out_of_an_address():
    with pytest.warns(av.DataWarning, match="two columns of numbers"):
        assert not opened("Data", enforced=[["sex", "year"]]).enforced


def test_an_odd_cell_is_marked_in_its_row(tmp_path, monkeypatch):
    table = loans()
    table.loc[17, ["loan", "price"]] = 150, 900
    lab = lab_with(table)
    lab.set("job", "judging")
    odd = run(lab, tmp_path, monkeypatch)["odd"]
    lab.set("outlier", place := int(odd.index.get_loc(17)))
    assert place == 0 and text(lab.sentence()).startswith("Row 18 has ")
    line = str(lab.stage()[0].body).split("<tr")[2 + place]
    assert "<span>150</span></mark>" in line or "<span>900</span></mark>" in line
    assert downloaded(lab)["oddness"].to_numpy() == pytest.approx(odd["score"].sort_index())


@pytest.mark.parametrize("table", [awkward_table(), pd.DataFrame({"x": [1.5, None, 2.5]})], ids=["awkward", "tiny"])
def test_every_job_draws_on_every_tab(table):
    lab = lab_with(table.to_csv().encode())
    lab.use(0, False)
    lab.set("checked", True)
    for job in "filling", "drawing", "judging":
        lab.set("job", job)
        for tab in lab.lower_tabs():
            lab.set("tab", tab)
            assert "<b>x</b>" not in (markup := markup_of(drawn(lab))) and "nan" not in text(markup).split()
        assert len(downloaded(lab)) == len(table)
