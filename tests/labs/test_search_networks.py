"""The Search lab's pairs, its search of networks, and networks that are opened."""

import io

import pytest

import aitools_viz as av
from aitools_viz.core.compositional import factors
from aitools_viz.core.storage.networks import network_bytes
from aitools_viz.labs.search import study
from aitools_viz.labs.workspace.opening import open_argument
from aitools_viz.labs.workspace.state import Workspace
from tests.core.compositional.test_arrows import two_ways_round
from tests.labs.support import Driven, builtin, opened, text

ASIA = network_bytes(av.load_network("asia"), ".bif")


def on_asia(**values):
    lab = Driven(Workspace.on(builtin("asia"), "Search"))
    for name, value in values.items():
        lab.set(name, value)
    return lab


def edges_of(lab):
    return {edge.id: edge for edge in lab.stage()[0].body.scene.edges}


def part(lab, *names):
    return ">".join(map(str, sorted(map(lab.naming.schema.names.index, names))))


def test_a_network_is_searched_stepped_and_left_by_a_path_of_ones_own():
    lab, search = on_asia(method="network"), av.stepwise_search(av.load_dataset("asia"), decomposable=False)
    assert lab.model.structure == search.best.structure and "decomposable=False" in lab.code()
    assert lab.stage()[1].title == "Bayesian network"
    lab.edit("select", part(lab, "L", "T"))
    assert "No arrow joins L and T" in text(lab.sentence())
    lab.edit("select", part(lab, "E", "X"))
    assert text(lab.sentence()).startswith("You cut E") and not any({"E", "X"} <= {*s} for s in lab.model.structure)
    lab.set("turns", [])
    lab.go(lab.last - 1)
    assert lab.choices()[0].scores.bic == pytest.approx(search.best.bic)
    wanted = lab.choices()[1]
    lab.edit("take", 1)
    assert av.CompositionalModel(av.load_dataset("asia"), lab.model.structure).bic == pytest.approx(wanted.scores.bic)
    lab.set("keeps_table", True)
    content = lab.download("The search").content
    assert av.load(io.BytesIO(content)).table.bic.tolist() == [row.scores.bic for row in lab.rows]
    lab.set("keeps_table", False)
    lab.upload("search.avz", lab.download("The search").content)
    assert lab.is_network and "Join" in text(lab.sentence()) and lab.stage() and lab.inspector()


def test_the_graph_has_strength_sign_and_misses_and_tells_an_exchange():
    lab = on_asia(method="chow-liu")
    lab.upload("round.csv", two_ways_round().to_csv(index=False).encode())
    lab.turn_to("Search")
    lab.go(1)
    assert "cut p–s, and join" in text(lab.sentence())
    lab.go(0)
    edges, pairs = edges_of(lab), lab.model.pairs()
    assert {name for name, edge in edges.items() if edge.dashed} >= {part(lab, "q", "t"), part(lab, "r", "t")}
    assert edges[part(lab, "p", "q")].thickness > edges[part(lab, "p", "s")].thickness
    assert edges[part(lab, "p", "s")].label == "⊕" and f"{pairs.bits['p', 's']:.3f} bits" in edges["0>3"].tooltip
    lab.edit("select", part(lab, "q", "t"))
    assert "cycle without a chord" in text(lab.sentence())
    lab.set("tab", "Pairs")
    assert f"{pairs.unexplained_bits['q', 't']:.3f}" in text(lab.lower()[1].body)
    lab.set("edges", "cuts")
    assert not any(edge.dashed for edge in edges_of(lab).values())


def test_a_click_on_a_miss_joins_it():
    lab = on_asia(method="independence", step=0)
    lab.edit("select", part(lab, "E", "X"))
    assert text(lab.sentence()).startswith("You join E")


def test_an_opened_network_answers_and_is_the_truth_of_its_sample(tmp_path):
    (path := tmp_path / "net.bif").write_bytes(ASIA)
    lab = Driven(Workspace.on(open_argument(str(path)), "Search"))
    assert "8 variables and 8 arrows" in text(lab.sentence()) and "Sample and search" in text(lab.controls())
    for name in "BIF", "XMLBIF", "NET":
        back = av.load(io.BytesIO(lab.download(f"As a network, {name}").content))
        assert back.to_distribution().kl(lab.model) == pytest.approx(0, abs=1e-12)
    lab.set("sample_rows", 2000)
    lab.search_sample()
    assert len(lab.data.table) == 2000 and "av.load('net.bif').sample(2000" in lab.code()
    assert "of the 10 true edges" in text(lab.sentence()) and "From net.bif" in text(lab.inspector())
    lab.turn_to("Data")
    assert lab.data.name == "net-sample.parquet" and lab.stage()


def test_an_uploaded_network_becomes_the_truth_of_the_table_and_keeps_the_work_on_it():
    lab = on_asia(method="chow-liu", forbidden="E-X")
    lab.upload("mine.bif", ASIA)
    assert "Compare with asia" in text(lab.controls())
    lab.use_as_truth()
    assert lab.searching.forbidden == "E-X" and "From mine.bif" in text(lab.inspector())
    lab.pick("reinis")
    assert lab.known is None


def test_a_network_too_large_to_answer_is_still_drawn(monkeypatch):
    monkeypatch.setattr(factors, "MOST_CELLS", 10)
    lab = on_asia()
    lab.upload("mine.bif", ASIA)
    lab.set("panel", "evidence")
    assert len(lab.stage()[1].body.scene.edges) == 8
    assert "answers no question" in text(lab.inspector()) and lab.lower()[0].title == "No answer"


def test_the_study_counts_each_searchs_wrong_edges_on_drawn_tables(monkeypatch):
    monkeypatch.setattr(study, "TABLES", 2)
    monkeypatch.setattr(study, "SIZES", (300, 3000))
    assert "How often" not in opened("Search", "reinis").tabs()
    chart, listing = (tile.body for tile in opened("Search", "asia", tab="How often").lower())
    truth = av.load_network("asia")
    tables = [truth.sample(3000, random_state=seed) for seed in range(2)]
    greedy, network = (
        [av.compare_structures(search(table), truth).distance for table in tables]
        for search in (av.greedy_search, lambda table: av.stepwise_search(table, decomposable=False))
    )
    assert [chart.layers[0].y[1], chart.layers[4].y[1]] == [sum(greedy) / 2, sum(network) / 2]
    assert text(listing).endswith(str(network.count(0)))
