"""The files in version1/ were saved at format version 1, and must never be written again: every release opens them."""

import json
from pathlib import Path

import numpy as np
import pytest

import aitools_viz as av
from tests.core.storage.examples import answers, unpacked

FOLDER = Path(__file__).with_name("version1")
EXPECTED = json.loads((FOLDER / "answers.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_an_old_file_gives_its_old_answers(name):
    found = answers(av.load(FOLDER / f"{name}.avz"))
    for question, answer in EXPECTED[name].items():
        is_text = str in map(type, answer)
        assert found[question] == (answer if is_text else pytest.approx(answer, rel=1e-9, abs=1e-300)), question


def test_an_old_unfinished_search_goes_on():
    search = av.load(FOLDER / "search-unfinished.avz")
    assert len(search.table) == 2
    assert str(search.run().model(-1)) == "(A,B)(C)(D)"


def test_the_files_use_every_code_of_the_format():
    documents = [unpacked((FOLDER / f"{name}.avz").read_bytes()) for name in EXPECTED]
    assert {document["kind"] for document in documents} == {
        *("decision-tree", "random-forest", "generative-forest", "circuit"),
        *("distribution", "compositional-model", "search"),
    }
    assert set(np.concatenate([d["nodes"]["kind"] for d in documents if "nodes" in d])) == set(range(12))
    assert set(np.concatenate([d["trees"]["split"] for d in documents if "trees" in d])) == set(range(4))
    assert {v["type"] for d in documents for v in d.get("variables", [])} == {"continuous", "categorical", "binned"}


def test_an_old_file_keeps_its_order_its_tails_and_its_empty_column():
    drawn = av.load(FOLDER / "model-of-ordered-labels.avz").sample(5000, random_state=0)
    assert (drawn["island"].min(), drawn["body_mass_g"].mean()) == ("Torgersen", pytest.approx(4202, abs=40))
    assert av.load(FOLDER / "circuit-of-an-empty-column.avz").sample(3)["year"].isna().all()
