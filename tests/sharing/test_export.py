import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz import exporting
from aitools_viz.labs.base.sharing import page, recording
from tests.labs.support import actions, drawn, opened, text
from tests.sharing.support import Page

IRIS = av.load_dataset("iris")
X, Y = IRIS.drop(columns="species"), IRIS["species"]
REINIS = av.load_dataset("reinis")
NAMES = [r"\input{x} 5%", '</script><b>"\\N &amp;', "年 é μ $a_1$ " + "long " * 12]


@pytest.fixture(autouse=True)
def few_clicks(monkeypatch):
    monkeypatch.setattr(page, "WHOLE", recording.Limits(250, 4, 10**9, 10**9))
    monkeypatch.setattr(page, "AT_A_STOP", recording.Limits(0, 0, 10**9, 10**9))


@pytest.fixture
def exported(tmp_path):
    def export(subject, name, **options):
        av.export(subject, tmp_path / name, **options)
        content = (tmp_path / name).read_bytes()
        return Page(content) if name.endswith("html") else content.decode()

    return export


def awkward_tree():
    kind = np.arange(60) % 3
    table = pd.DataFrame({NAMES[0]: (kind == 0) + np.arange(60) / 100, NAMES[1]: np.array(NAMES)[kind // 2]})
    return av.DecisionTree().fit(table, pd.Series(np.array(NAMES)[kind], name=NAMES[2]))


def test_a_page_has_every_step_of_the_tree_with_its_forced_split():
    lab = opened("Tree", "penguins", max_depth=2, step=1)
    lab.force(*actions(drawn(lab)["inspector"], "force")[2])
    held = Page(lab.download("This page, HTML").content)
    assert held.words(0, "sentence").startswith("You split node 0") and len(held.html) < 1_000_000
    assert list(held.steps) == list(range(lab.steps().last + 1))
    for step, frame in held.steps.items():
        lab.go(step)
        assert held.words(frame, "sentence") == text(lab.sentence())
        assert [node["id"] for node in held.scene(frame)["nodes"]] == [n.id for n in lab.stage()[0].body.scene.nodes]
    links = {tuple(call): frame for call, frame in held.frames[0]["links"]}
    assert held.words(links["select", 1], "inspector").startswith("DetailsNode 1")
    assert not re.search(r"(src|href)=\"(?!data:)|url\(|@import|fetch\(", held.html)


def test_an_explorers_page_keeps_its_path_and_its_evidence(exported, monkeypatch):
    monkeypatch.setattr(recording, "_in_order", lambda *_: [])
    explorer = av.explore(av.stepwise_search(REINIS), evidence={"A": "y"})
    explorer.step = 0
    explorer._explored.act("take", explorer._explored.ask(lambda lab: lab.stamp(0)), 2)
    held = exported(explorer, "x.html")
    assert held.words(0, "sentence").startswith("You ") and "P(evidence) = 0.522" in held.words(0, "inspector")
    assert r"\begin{tikzpicture}" in exported(explorer, "x.tex") and "Given A = y" in exported(explorer, "x.tex")
    assert exported(explorer, "x.dot") == exported(explorer.model, "y.dot")


def test_a_large_model_is_recorded_in_part_and_says_so(exported, monkeypatch):
    monkeypatch.setattr(page, "WHOLE", recording.Limits(5, 0, 10**9, 10**9))
    with pytest.warns(av.DataWarning, match=r"holds 5 of its \d\d steps"):
        held = exported(av.DecisionTree(random_state=0).fit(X, Y), "x.html", tour={7: "<i>Look</i>"})
    last = held.data["tracks"][0]["last"]
    assert {0, 7, last} <= set(held.steps) and len(held.steps) == 5
    ((bar, frame),) = held.data["tour"]
    assert "<i>Look</i>" in text(bar) and frame == held.steps[7]


@pytest.mark.parametrize(
    ("name", "values"),
    [("Tree", {"max_depth": 1, "tab": "Splits of the node"}), ("Search", {}), ("Circuit", {"mode": "query"})],
)
@pytest.mark.filterwarnings("ignore:This is too large")
def test_a_page_invites_no_click_that_it_cannot_follow(name, values, monkeypatch):
    monkeypatch.setattr(page, "WHOLE", recording.Limits(1, 0, 10**6, 1))
    lab = opened(name, "reinis", **values)
    held = Page(lab.download("This page, HTML").content)
    invitation = re.compile(r"\bclick\b|Set evidence", re.IGNORECASE)
    assert invitation.search(drawn(lab)["inspector"])
    assert not invitation.search(next(held.screens()))


def test_a_page_can_hold_the_labs_tour(monkeypatch):
    lab = opened("Tree", "iris", max_depth=1)
    monkeypatch.setattr(type(lab.space.lab), "tour", (lab.tour[0], replace(lab.tour[1], task="Force a split.")))
    held = Page(lab.download("This page with the tour, HTML").content)
    assert [stop.text in text(bar) for stop, (bar, _) in zip(lab.tour, held.data["tour"], strict=True)] == [True] * 2
    assert "Force a split" not in held.data["tour"][1][0]
    assert held.words(held.data["tour"][1][1], "sentence").startswith("Split node 0 on flipper_length_mm")


@pytest.mark.filterwarnings("ignore:LaTeX's usual fonts")
def test_names_stay_text_in_every_format(exported):
    tree = awkward_tree()
    held = exported(tree, "x.html")
    assert held.html.count("</script>") == 2 and '<b>"' not in held.html
    assert all(name in text(next(held.screens())) + str(held.scene(0)).replace("\\\\", "\\") for name in NAMES[:2])

    labels = re.findall(r'label="((?:[^"\\]|\\.)*)"', exported(tree, "x.dot"))
    read = "\n".join(unescape(re.sub(r"\\(.)", lambda code: code[1].replace("n", "\n"), own)) for own in labels)
    assert all(f"predicts {name}\n" in read for name in NAMES) and f"{NAMES[0]} < " in read

    picture = exported(tree, "x.tex").split("\n", 1)[1]
    assert r"\input" not in picture and r"\textbackslash{}input\{x\} 5\%" in picture


@pytest.mark.skipif(
    not shutil.which("pdflatex") or subprocess.run(["kpsewhich", "tikz.sty"], capture_output=True).returncode,
    reason="needs TeX with TikZ",
)
def test_the_picture_compiles_to_one_page(exported, tmp_path):
    with pytest.warns(av.DataWarning, match="fonts may lack '年'"):
        exported(awkward_tree(), "x.tex")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "x"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0 and "(1 page" in run.stdout and "Overfull" not in run.stdout, run.stdout


def test_a_graph_has_every_node_and_a_network_its_arrows(exported):
    circuit = av.Circuit(av.Categorical("pet", {f"kind {k}": 0.1 for k in range(10)}))
    assert exported(circuit, "x.dot").count(": 0.1") == 10
    for model in av.RandomForest(2).fit(X, Y), av.GenerativeForest(n_estimators=2).fit(X, Y), av.greedy_search(REINIS):
        graph, lines = av.to_networkx(model), exported(model, "x.dot")
        assert len(re.findall(r"(?m)^  n\d+ \[", lines)) == len(graph) and lines.count(" -> ") == len(graph.edges)
    lines = exported(av.load_network("asia"), "x.dot")
    names = dict(re.findall(r'(n\d+) \[label="(\w)"', lines))
    arrows = {names[a] + names[b] for a, b in re.findall(r"(n\d+) -> (n\d+)", lines)}
    assert arrows == {"AT", "SL", "SB", "TE", "LE", "EX", "ED", "BD"}


def test_a_search_gives_its_table_and_its_best_network(exported, tmp_path):
    search = av.greedy_search(REINIS)
    assert exported(search, "x.TEX").count(r" \cr") == len(search.table) + 1
    assert r"\begin{tikzpicture}" in exported(search, "x.tex", view="beam")
    exported(search, "x.bif")
    assert av.load(tmp_path / "x.bif").query("B", {"C": "y"}).tolist() == pytest.approx(
        search.best.query("B", {"C": "y"}).tolist()
    )


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("x.png", {}, "End the name in .html"),
        ("x", {}, "End the name in .html"),
        ("x.dot", {"rows": True}, "takes no rows="),
        ("x.html", {"view": "beam"}, "takes no view="),
        ("x.html", {"rows": "no"}, "True or False"),
        ("x.html", {"tour": {99: "Late"}}, "The steps are 0 to 3"),
        ("x.html", {"evidence": {"colour": "red"}}, "colour"),
        ("x.bif", {}, "(?i)network|compositional"),
        ("nowhere/x.html", {}, "Cannot write"),
    ],
)
def test_bad_input_is_refused_and_the_old_file_stays(name, options, words, tmp_path):
    if "/" not in name:
        (tmp_path / name).write_text("old")
    with pytest.raises(ValueError, match=words):
        av.export(av.DecisionTree(max_depth=1).fit(X, Y), tmp_path / name, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"] * ("/" not in name)


@pytest.mark.parametrize("ending", [".html", ".tex", ".dot", ".net"])
@pytest.mark.parametrize("subject", [IRIS, av.DecisionTree(), None], ids=["a table", "not fitted", "None"])
def test_what_is_no_model_leaves_no_file(subject, ending, tmp_path):
    with pytest.raises(ValueError):
        av.export(subject, tmp_path / f"x{ending}")
    assert not list(tmp_path.iterdir())


def test_an_interruption_leaves_no_file(tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(exporting, "lab_page", stop)
    with pytest.raises(KeyboardInterrupt):
        av.export(av.DecisionTree(max_depth=1).fit(X, Y), tmp_path / "x.html")
    assert not list(tmp_path.iterdir())
