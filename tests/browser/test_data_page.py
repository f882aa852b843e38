import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from playwright.sync_api import expect

import aitools_viz as av
from tests.browser.driving import press, serving_app, settle, shown

NAMES = ["<b>x</b>", "$a_1$", "$$a$$", "年龄", "a, b", "=1+1"]


def upload(page, name, content, place=".upload", mime_type="text/csv"):
    """`content` is bytes or a path. The click shows that the drop target is ready for a file."""
    with page.expect_file_chooser() as chooser:
        shown(page, f"{place} .filepond--drop-label label").click()
    is_path = isinstance(content, Path)
    chooser.value.set_files(content if is_path else {"name": name, "mimeType": mime_type, "buffer": content})


@pytest.mark.slow
def test_files_of_every_sort(app, page, tmp_path):
    page.goto(f"{app}?page=Data")
    sentence, inspector = shown(page, "p.sentence"), shown(page, ".inspector .av-card")
    expect(sentence).to_contain_text("penguins has 344 rows")

    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(210_000_000)
    upload(page, "huge.csv", tmp_path / "huge.csv")
    refusal = page.locator(".upload .filepond--file-status-sub")
    expect(refusal).to_have_text("Maximum file size is 200 MB")
    assert refusal.evaluate("text => parseFloat(getComputedStyle(text).fontSize)") >= 13
    press(page, "Remove")

    upload(page, "empty.csv", b"")
    expect(inspector).to_contain_text("The file is empty")
    upload(page, "photo.png", page.screenshot(), mime_type="image/png")
    expect(sentence).to_have_text("photo.png cannot be read yet. The other pages still use penguins.")

    ragged = "Größe;Café\n1,5;süß\n2,5;€\n3,5;süß;?\n".encode("cp1252")
    for _ in range(2):
        upload(page, "ragged.csv", ragged)
        expect(shown(page, ".stage-0 tr.current")).to_contain_text("3,5;süß;?")
        press(page, "Leave such rows out")
        expect(sentence).to_contain_text("2 rows and 2 columns, with no holes. The class is Café")
    expect(shown(page, ".lower-0 tbody td")).to_have_text(["1", "1.5", "süß", "2", "2.5", "€"])

    av.save(av.learn_compositional(av.load_dataset("reinis")), model := io.BytesIO())
    upload(page, "model.avz", model.getvalue(), mime_type="")
    expect(shown(page, ".settings .av-card")).to_contain_text("This model was opened")
    expect(page).to_have_url(f"{app}?page=Search&table=3")


def test_from_an_upload_to_predictions_with_awkward_names(app, page):
    rows = pd.DataFrame({name: np.arange(60) % 6 + 0.5 for name in NAMES[:-1]} | {NAMES[-1]: NAMES * 10})
    page.goto(f"{app}?page=Data")
    upload(page, "<i>.csv", rows.to_csv(index=False).encode())
    expect(shown(page, "p.sentence")).to_contain_text("<i>.csv has 60 rows")
    expect(shown(page, ".lower-0 th")).to_have_text(["Row", *NAMES])
    expect(shown(page, ".inspector .key")).to_contain_text(sorted(NAMES))
    page.get_by_label("Use $a_1$").uncheck()
    page.get_by_label("Kind of 年龄").select_option(label="categorical")
    press(page, "Show the code")
    expect(shown(page, ".lower-0 pre")).to_contain_text("drop(columns=['$a_1$'])\ntable['年龄'] = ")

    press(page, "Tree")
    page.get_by_label("Greatest depth").fill("9")
    press(page, "Use it")
    upload(page, "new.csv", rows.iloc[:6, :-1].to_csv(index=False).encode(), ".lower-0")
    expect(shown(page, ".lower-1 tbody td:nth-child(2)")).to_have_text(NAMES)
    with page.expect_download() as download:
        press(page, "Download xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes())).active
    assert download.value.suggested_filename == "new-predictions.xlsx"
    assert [(cell.value, cell.data_type) for cell in sheet["F"]] == [(text, "s") for text in ["predicted =1+1", *NAMES]]


@pytest.mark.slow
def test_a_50_mb_upload_shows_its_progress(app, page, tmp_path):
    remark = "a long remark " * 36
    (tmp_path / "big.csv").write_text("mass,remark,kind\n" + f"1.5,{remark},a\n2.5,{remark},b\n" * 50_000)
    page.goto(f"{app}?page=Data")
    upload(page, "big.csv", tmp_path / "big.csv")
    expect(page.locator(".upload .filepond--file-status-main")).to_contain_text("Upload")
    expect(shown(page, "p.sentence")).to_contain_text("big.csv has 100,000 rows and 3 columns")


def test_a_file_on_the_command_line_is_shown_only_with_its_token(new_page, tmp_path):
    (tmp_path / "private.csv").write_text("mass,kind\n" + "1.5,secret\n2.5,b\n" * 10)
    with serving_app(str(tmp_path / "private.csv")) as address:
        bare, token = address.split("?")
        for query in ("", "&token=wrong"):
            (stranger := new_page()).goto(f"{bare}?page=Data{query}")
            expect(shown(stranger, "p.sentence")).to_contain_text("penguins has 344 rows")
            expect(shown(stranger, ".status")).to_contain_text("token")
            assert stranger.get_by_text("private.csv").count() == 0
        (owner := new_page()).goto(f"{address}&page=Data")
        expect(owner).to_have_url(f"{bare}?page=Data&table=1&{token}")
        owner.reload()
        expect(shown(owner, "p.sentence")).to_contain_text("private.csv has 20 rows")
        owner.get_by_label("Table", exact=True).select_option(label="iris")
        expect(owner).to_have_url(f"{bare}?page=Data&table=iris")


def test_the_report_on_synthetic_rows_is_one_click_away_and_its_charts_follow_each_other(app, page):
    page.goto(f"{app}?page=Data&table=iris")
    press(page, "Synthetic rows")
    expect(shown(page, "p.sentence")).to_contain_text("150 synthetic rows")
    # This chart has fewer texts than the one before it. The page's fixture fails on any error of a script.
    press(page, "Each pair")
    expect(shown(page, ".heading").last).to_contain_text("Pairs")
    settle(page)
