"""Bayesian networks in and out, against pyAgrum's own inference."""

import io
import warnings

import numpy as np
import pandas as pd
import pyagrum as gum
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aitools_viz as av
from aitools_viz.core.storage.files import is_model_file
from aitools_viz.core.storage.networks import network_bytes
from tests.reference import compositional as reference

ENDINGS = [".bif", ".bifxml", ".net"]
RAIN = """network rain {
}
variable rain { type discrete [ 2 ] { no, yes }; }
variable wet { type discrete [ 2 ] { no, yes }; }
probability ( rain ) { table 0.8, 0.2; }
probability ( wet | rain ) {
  (no) 0.9, 0.1;
  (yes) 0.25, 0.75;
}
"""
OLD_BIF = """/* as JavaBayes writes it */ network "a b" { property "credal-set; {1.1}" ; }
variable "it rains" { //2 values
    type discrete[2] { "<5" "très, // 12+" }; property "position = (218, 195)" ; }
variable wet grass { type discrete[2] { no drop, Asy/Patch }; }
probability ( "it rains" ) { table 0.8 0.2 ; }
probability ( wet grass | "it rains" ) { table 0.9 0.25 0.1 0.75 ; }
"""
HUGIN = r"""% as Hugin writes it
net { node_size = (80 40); HR_Desc = "50% \"wet\"; {}"; }
discrete node wet { label = "node x {"; position = (1 2); states = ("no drop" "Asy/Patch"); }
node rain { states = ("<5" "très, // 12+"); HR_Group = "0"; }
potential ( wet | rain ) { data = (( 0.9 0.1 )  %  rain=<5
    ( 0.25 0.75 )); experience = (1 1); }
potential ( rain ) { data = ( 0.8 0.2 ); }
"""
XML = """<?xml version="1.0" encoding="ISO-8859-1"?><!-- as Weka writes it -->
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> ]><BIF VERSION="0.3"><NETWORK><NAME>x</NAME>
<VARIABLE TYPE="nature"><NAME>it rains</NAME><OUTCOME>&lt;5</OUTCOME><OUTCOME>très, // 12+</OUTCOME>
<PROPERTY>position = (1,2)</PROPERTY></VARIABLE>
<VARIABLE><NAME>wet</NAME><OUTCOME>no drop</OUTCOME><OUTCOME>Asy/Patch</OUTCOME></VARIABLE>
<DEFINITION><FOR>wet</FOR><GIVEN>it rains</GIVEN><TABLE>0.9 0.1 0.25 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>it rains</FOR><TABLE>0.8 0.2</TABLE></DEFINITION></NETWORK></BIF>"""


def opened(content):
    return av.load(io.BytesIO(content.encode() if isinstance(content, str) else content))


def assert_same_posteriors(model, network, tolerance):
    """Given each of a few drawn rows' first and last cell. The file has the labels in the model's order."""
    first, *others, last = model.variables
    for row in model.sample(3, random_state=0).to_dict("records"):
        codes = {name: model.query(name).index.get_loc(row[name]) for name in (first, last)}
        inference = gum.LazyPropagation(network)
        inference.setEvidence(codes)
        for name in others:
            ours = model.query(name, {first: row[first], last: row[last]})
            assert ours.tolist() == pytest.approx(inference.posterior(name).tolist(), abs=tolerance)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_network_of_pyagrums_gives_its_posteriors(ending, tmp_path):
    gum.initRandom(1)
    network = gum.fastBN("d{p|q|r}<-c{x|y}<-a{u|v|w}->b{k|l|m|n}->d->e{s|t}<-a;b->e")
    gum.saveBN(network, path := str(tmp_path / f"theirs{ending}"))
    assert_same_posteriors(av.load(path), network, 1e-5 if ending == ".bifxml" else 1e-12)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("structure", "holes"),
    [("(C,A,D)(B,D,E)", 0), ("(A)(B)(C,B,A)(C,D)(D,A,E)(A,E)", 0), ("(A,B)(B,C)(A,C,D)(E)", 0.1)],
)
def test_pyagrum_gives_our_posteriors(ending, structure, holes, tmp_path):
    table = reference.random_table(3, 5, 200).mask(np.random.default_rng(0).random((200, 5)) < holes)
    model = av.CompositionalModel(table, structure, pseudo_count=7)
    (path := tmp_path / f"ours{ending}").write_bytes(network_bytes(model, ending))
    assert_same_posteriors(model, gum.loadBN(str(path)), 1e-6)
    assert av.load(path).log_likelihood(table) == pytest.approx(model.log_likelihood(table), abs=1e-12)


@pytest.mark.parametrize(("name", "size"), [("asia", 8), ("child", 20), ("alarm", 37), ("insurance", 27)])
def test_the_standard_networks(shared_data, name, size, tmp_path):
    model = av.load(path := shared_data / "networks" / f"{name}.bif")
    assert len(model.variables) == size
    if name == "child":
        assert model.query("LowerBodyO2").index.tolist() == ["<5", "5-12", "12+"]
        with pytest.warns(av.DataWarning, match="Asy/Patch"):
            (path := tmp_path / "child.bif").write_bytes(network_bytes(model, ".bif"))
    assert_same_posteriors(model, gum.loadBN(str(path)), 1e-6)


@pytest.mark.parametrize(
    "content", [OLD_BIF.encode("cp1252"), HUGIN.replace("\n", "\r\n").encode("utf-8-sig"), XML.encode("latin-1")]
)
def test_other_tools_ways_of_writing(content):
    model = opened(content)
    rain, wet = sorted(model.variables)
    posterior = model.query(rain, {wet: "Asy/Patch"}).to_dict()
    assert posterior == pytest.approx({"<5": 8 / 23, "très, // 12+": 15 / 23}, abs=1e-15)


WORDS = st.text(max_size=6) | st.sampled_from(
    ["table", "node", "a b", "a_b", "Adélie", "w1w", "-->", "*/", '"', "1", "01"]
)


@given(st.lists(WORDS, min_size=3, max_size=3, unique=True), st.lists(WORDS, min_size=3, max_size=3, unique=True))
def test_any_names_come_back(names, labels):
    shares = np.arange(1, 7).reshape(3, 1, 2) / 21
    joint = av.Distribution(dict(zip(names, [labels, labels[:1], labels[1:]], strict=True)), shares)
    for ending in ENDINGS:
        with warnings.catch_warnings(action="ignore", category=av.DataWarning):
            back = opened(network_bytes(joint, ending))
        assert back.variables == joint.variables and back.to_distribution().kl(joint) == pytest.approx(0, abs=1e-12)


def test_a_respelled_name_is_told_and_other_tools_open_the_file(tmp_path):
    model = av.learn_compositional(av.load_dataset("penguins").rename(columns={"sex": "le sexe é"}).assign(one="x"))
    for ending in ".bif", ".net":
        with pytest.warns(av.DataWarning, match="other tools will show"):
            (path := tmp_path / f"a{ending}").write_bytes(network_bytes(model, ending))
        assert "le_sexe_e" in gum.loadBN(str(path)).names()
    (path := tmp_path / "a.bifxml").write_bytes(network_bytes(model, ".xmlbif"))
    assert "le sexe é" in gum.loadBN(str(path)).names()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (RAIN.replace("(yes) 0.25, 0.75;", ""), "'wet' given rain = yes must be at least 0 and sum to 1"),
        (RAIN.replace("0.9, 0.1", "1.1, -0.1"), "'wet' given rain = no must be at least 0"),
        (RAIN.replace("0.25, 0.75;", "0.25 ) 0.75;"), "line 8"),
        (RAIN.replace("( rain )", "( rain | wet )"), "cycle"),
        (RAIN.replace("| rain", "| snow"), "'snow', which is not declared"),
        (RAIN[: RAIN.index("probability ( wet")], "'wet' has 0 tables"),
        (RAIN.replace("no, yes", "no, no"), "labels that all differ"),
        (HUGIN.replace("discrete node", "continuous node"), "Only a network of discrete chance variables"),
        (XML.replace('"nature"', '"decision"'), "decision node 'it rains'"),
        (XML.replace("0.8 0.2", "0.8 1/5"), "'1/5', which is no probability"),
        (XML.replace("0.8 0.2", "1"), "needs 2 numbers"),
        (XML[:-9], "XMLBIF file cannot be opened"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_in_words(content, words):
    with pytest.raises(ValueError, match=words):
        opened(content)


def test_a_huge_table_is_refused_before_it_is_made():
    variables = "".join(f"variable v{j} {{ type discrete [ 4 ] {{ a, b, c, d }}; }}" for j in range(25))
    roots = "".join(f"probability ( v{j} ) {{ table 1, 0, 0, 0; }}" for j in range(1, 25))
    parents = ", ".join(f"v{j}" for j in range(1, 25))
    with pytest.raises(ValueError, match="cells, which is the limit"):
        opened(f"network x {{}} {variables}{roots} probability ( v0 | {parents} ) {{ default 1, 0, 0, 0; }}")


def test_rounded_rows_are_scaled_with_a_word():
    with pytest.warns(av.DataWarning, match="'rain' sum only nearly"):
        assert opened(RAIN.replace("0.8, 0.2", "0.79, 0.2")).query("rain")["yes"] == pytest.approx(20 / 99)


@pytest.mark.parametrize(
    "text", ["network,node\n1,2", "net,gross\n{1},2", "variable x,y\n{1},2", "<a/>", "network\tx\na\t{1}"]
)
def test_a_table_is_no_network(text):
    assert not is_model_file(text.encode())


def test_what_cannot_be_written():
    with pytest.raises(ValueError, match="Circuit is no Bayesian network"):
        network_bytes(opened(RAIN).to_circuit(), ".bif")
    with pytest.raises(ValueError, match="A hole is a level of 'a'"):
        network_bytes(av.Distribution.from_table(pd.DataFrame({"a": ["x", None]})), ".net")
    with pytest.raises(ValueError, match="both read '1'"):
        network_bytes(av.Distribution({"a": [1, "1"]}, [0.5, 0.5]), ".bif")


def test_an_opened_network_is_the_truth_of_a_table_that_was_read_and_can_be_saved():
    truth = opened(RAIN.replace("no", "FALSE").replace("yes", "TRUE"))
    table = av.read_table(io.BytesIO(truth.sample(3000, random_state=0).to_csv(index=False).encode()))
    comparison = av.compare_structures(av.learn_compositional(table), truth)
    assert comparison.equivalent and comparison.kl < 0.005
    av.save(truth, file := io.BytesIO())
    assert np.isfinite(scores := truth.log_likelihood(table)).all()
    assert opened(file.getvalue()).log_likelihood(table).tolist() == scores.tolist()
