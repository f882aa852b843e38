"""The files in version1/ and version2/ must never be written again: every later release opens them."""

import json
import zipfile

import numpy as np
import pytest

import aitools_viz as av
from aitools_viz.core.storage.archive import VERSION
from tests.core.storage.examples import DOCUMENT, answers, saved, unpacked
from tests.core.storage.guarding import WITH_ROWS, folder_of

EXPECTED = {
    version: json.loads((folder_of(version) / "answers.json").read_text(encoding="utf-8"))
    for version in range(1, VERSION + 1)
}


def path_of(version, name):
    return folder_of(version) / f"{name}.avz"


@pytest.mark.parametrize(("version", "name"), [(version, name) for version in EXPECTED for name in EXPECTED[version]])
def test_a_released_file_gives_its_answers(version, name):
    found = answers(av.load(path_of(version, name)))
    for question, answer in EXPECTED[version][name].items():
        is_text = str in map(type, answer)
        assert found[question] == (answer if is_text else pytest.approx(answer, rel=1e-9, abs=1e-300)), question


def assert_kept(old, new, path):
    if isinstance(old, dict):
        for key, field in old.items():
            assert_kept(field, new[key], f"{path}/{key}")
    elif isinstance(old, np.ndarray):
        np.testing.assert_allclose(new, old, rtol=1e-12, err_msg=path)
    else:
        assert new == old, path


@pytest.mark.parametrize("name", EXPECTED[VERSION])
def test_loading_keeps_every_field(name):
    path = path_of(VERSION, name)
    assert_kept(unpacked(path.read_bytes()), unpacked(saved(av.load(path), rows=name in WITH_ROWS)), name)


@pytest.mark.parametrize("version", EXPECTED)
def test_an_unfinished_search_goes_on(version):
    search = av.load(path_of(version, "search-unfinished"))
    assert len(search.table) == 2
    assert str(search.run().model(-1)) == "(A,B)(C)(D)"


@pytest.mark.parametrize("version", EXPECTED)
def test_the_files_use_every_code_of_the_format(version):
    documents = [unpacked(path_of(version, name).read_bytes()) for name in EXPECTED[version]]
    kinds = {
        *("decision-tree", "random-forest", "generative-forest", "circuit"),
        *("distribution", "compositional-model", "search"),
    }
    regressors = {f"{kind}-regressor" for kind in ("decision-tree", "random-forest", "generative-forest")}
    assert {d["kind"] for d in documents} == (
        kinds if version == 1 else kinds | regressors | {"density-forest", "imputer"}
    )
    assert {d["version"] for d in documents} == {version}
    assert set(np.concatenate([d["nodes"]["kind"] for d in documents if "nodes" in d])) == set(range(12))
    assert set(np.concatenate([d["trees"]["split"] for d in documents if "trees" in d])) == set(range(4))
    assert {v["type"] for d in documents for v in d.get("variables", [])} == {"continuous", "categorical", "binned"}


def test_the_files_of_version_2_use_every_tag_and_optional_field():
    used = set()

    def note(part):
        used.update(key for key, field in part.items() if field)
        return part

    for name in EXPECTED[2]:
        json.loads(zipfile.Path(path_of(2, name), DOCUMENT).read_bytes(), object_hook=note)
    assert used >= {
        *("integer", "float", "tuple", "set", "frozenset", "mapping", "bytes", "decimal", "uuid", "date", "time"),
        *("datetime", "timestamp", "timedelta", "duration", "period", "interval", "notation", "calendar", "origin"),
        *("scale", "monthly", "single", "holes", "moments", "circuits", "fits", "completed", "on_holes"),
    }


@pytest.mark.parametrize("version", EXPECTED)
def test_a_file_keeps_its_order_its_tails_and_its_empty_column(version):
    drawn = av.load(path_of(version, "model-of-ordered-labels")).sample(5000, random_state=0)
    assert (drawn["island"].min(), drawn["body_mass_g"].mean()) == ("Torgersen", pytest.approx(4202, abs=40))
    assert av.load(path_of(version, "circuit-of-an-empty-column")).sample(3)["year"].isna().all()
