"""The evidence panel's questions and its check against the table, and the Circuit lab's way to the likeliest row."""

import pickle

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy import stats

import aitools_viz as av
from aitools_viz.core.questions.agreement import Counted, observed
from aitools_viz.core.questions.density import posteriors, schema_of
from aitools_viz.labs.base.screen import screen
from aitools_viz.labs.panels.evidence import target_of
from tests.labs.support import actions, data_of, drawn, opened, text

PAGES = {"Forest": {"n_estimators": 4}, "Circuit": {"mode": "query"}, "Search": {}}


def panel(page, source="penguins", **values):
    return opened(page, source, panel="evidence", **PAGES[page] | values)


def group(lab, label):
    return BeautifulSoup(lab.inspector(), "html.parser").find(attrs={"aria-label": label, "role": "group"})


@pytest.mark.parametrize("page", PAGES)
def test_each_page_shows_the_librarys_answers_and_the_tables_frequencies(page):
    lab = panel(page, evidence={"island": ["Dream"], "sex": ["male"]})
    model, evidence, rows = lab.density, lab.evidence(), lab.real_rows()
    rows = rows[(rows.island == "Dream") & (rows.sex == "male")]
    species = group(lab, "species")
    assert f"{len(rows)} rows" in species.text and f"{len(rows)} of {len(lab.real_rows())} rows" in text(
        lab.inspector()
    )
    shown = [row.find_all("td")[-1].text for row in species.find_all("tr")]
    assert shown == [f"{(rows.species == name).mean():.1%}" for name in ("Adelie", "Chinstrap", "Gentoo")]
    lab.set("question", "why")
    lab.set("outcome", "Gentoo")
    found = model.explain("species", evidence)
    part = f"island = Dream−{-100 * found.contributions.Gentoo.island:.1f}"
    assert group(lab, "Waterfall").text.startswith(f"Prior{found.prior.Gentoo:.1%}{part}")
    assert "The evidence lowers the probability of species = Gentoo" in text(lab.inspector())
    lab.set("question", "ask")
    bits = model.ask_next("species", evidence)
    assert f"3. {bits.index[0]}?" in group(lab, "The question").text and f"{bits.iloc[0]:.3f} bits" in lab.inspector()
    lab.set("question", "likeliest")
    assert f"species{model.most_probable(evidence).row.species}" in text(lab.inspector())
    lab.clear_evidence()
    lab.ask_about("body_mass_g")
    lab.set("question", "why")
    lab.take_example()
    assert len(lab.evidence()) == 6 and "body_mass_g" not in lab.evidence() and group(lab, "Waterfall")


def test_twenty_questions_on_asia_read_like_a_diagnosis():
    lab, asked = panel("Search", "asia", question="ask"), []
    while card := group(lab, "The question"):
        asked.append(card.h3.text)
        if len(asked) == 2:
            lab.pass_question(*actions(lab.inspector(), "pass_question")[0])
        else:
            lab.toggle_label(*actions(lab.inspector(), "toggle_label")[1])
    assert asked[:3] == ["1. abnormal chest X-ray?", "2. smoking?", "2. shortness of breath?"]
    assert set(lab.evidence()) <= set("XDA") and "That is all" in text(lab.inspector())
    assert f"{lab.density.query('L', lab.evidence())['yes']:.1%}" in text(lab.inspector())
    lab.set("offered", "S")
    assert "Your choice" in group(lab, "The question").text
    lab.forget(lab.density.variables.index("X"))
    assert "X" not in lab.evidence() and "X-ray?" in group(lab, "The question").text
    lab.toggle_label(lab.density.variables.index("L"), 1)
    lab.ask_about("L")
    assert "nothing to find" in text(lab.inspector())


def test_a_variable_that_is_given_is_not_sought_and_does_not_explain_itself():
    lab = panel("Forest", question="ask", evidence={"species": ["Gentoo"], "year": "2008"})
    assert group(lab, "The question") and lab.density.variables[target_of(lab.space.lab)] == "sex"
    lab.set("question", "why")
    assert "The evidence on species itself is left out" in text(lab.inspector())


def test_numbers_of_32_bits_read_as_they_print():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"few": rng.choice([0.1, 0.3], 60), "x": rng.permutation(60) + 0.1}, dtype="float32")
    source = data_of(table.assign(kind=np.where(table["few"] > 0.2, "a", "b")), "kind")
    lab = panel("Forest", source, question="ask")
    assert [typed for _, typed in actions(lab.inspector(), "enter_value")] == ["0.1", "0.3"]
    lab.take_example()
    assert all(len(fact.value) <= 4 for fact in lab.conditioning.evidence)
    exact = float(np.float32(39.1))
    lab.enter_value(1, f"{exact}..")
    assert "x ≥ 39.1" in lab.conditioning.words() and lab.evidence()["x"] == (exact, None)
    fields = opened("Tree", source, tab="A row's path").lower_tabs()["A row's path"]()[0].body
    assert [len(own["value"]) <= 4 for own in BeautifulSoup(fields, "html.parser").find_all("input")] == [True, True]


def test_a_link_that_the_model_lacks_is_pointed_out_also_in_a_table_of_frequencies():
    reinis = av.load_dataset("reinis")[["B", "C"]]
    matches = (reinis.C == "y").sum()
    for structure, differs in ("(B)(C)", True), ("(B,C)", False):
        model = av.CompositionalModel(reinis.value_counts().reset_index(), structure, counts="count")
        lab = panel("Search", model, evidence={"C": ["y"]})
        assert group(lab, "B").text.startswith(f"B{matches} rows" + ": differs" * differs + "☐")
        assert ("beyond chance in 1 variable" in text(lab.inspector())) == differs


def test_a_forest_is_checked_against_its_rows_for_as_long_as_it_holds_them():
    iris = av.load_dataset("iris")
    forest = av.GenerativeForest(n_estimators=2, random_state=0).fit(iris.iloc[:, :4], iris.species)
    for model, has_rows in (forest, True), (pickle.loads(pickle.dumps(forest)), False):
        lab = opened("Forest", model, panel="evidence", evidence={"species": ["setosa"]})
        assert ("50 of 150 rows match" in lab.inspector()) == has_rows


def test_evidence_that_no_row_has_gets_a_word():
    impossible = {"L": ["yes"], "E": ["no"]}
    lab = panel("Search", "asia", evidence=impossible)
    for question in "posteriors", "why", "likeliest":
        lab.set("question", question)
        assert "Only the pseudo-count" in text(lab.inspector())
    assert "No row has this evidence" in text(panel("Forest", "asia", evidence=impossible).inspector())
    assert "No row has just these numbers" in text(panel("Circuit", evidence={"body_mass_g": "4001"}).inspector())
    assert "rows" not in text(panel("Circuit", circuit="weather").inspector())


def test_the_tests_are_scipys_and_spare_a_true_model():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"coin": rng.choice(["a", "b"], 300), "stars": rng.integers(1, 6, 300)})
    spn = av.learn_spn(table.assign(age=rng.normal(40, 6, 300).round(), debt=rng.lognormal(size=300)), random_state=0)
    schema, answers = schema_of(spn), posteriors(spn, None, spn.variables)

    def p_values(rows):
        counted = Counted(schema.encode(rows), np.ones(len(rows)))
        return [observed(counted, j, schema[j], own).p_value for j, own in enumerate(answers)]

    assert min(p_values(spn.sample(20_000, random_state=0))) > 0.01
    others = spn.sample(100, {"stars": (2, 5), "age": (37, None), "debt": (None, 1.5)}, random_state=0)
    assert max(p_values(others)[1:]) < 1e-3
    tails = [stats.binomtest((others.coin == "a").sum(), 100, answers[0]["a"], side) for side in ("less", "greater")]
    assert p_values(others)[0] == pytest.approx(min(1, *(2 * tail.pvalue for tail in tails)))


def test_odd_columns_leave_every_question_standing():
    table = av.load_dataset("penguins")[::4].rename(columns={"sex": "<b>sex</b>"})
    table = table.assign(void=np.nan, one=1.5, day=pd.Timestamp("2024-01-01") + pd.to_timedelta(table.index, "D"))
    lab = panel("Circuit", data_of(table, "species"), evidence={"<b>sex</b>": ["male"], "day": "2024-03.."})
    for about in "void", "one", "day", "<b>sex</b>":
        lab.ask_about(about)
        for question in "posteriors", "why", "ask", "likeliest":
            lab.set("question", question)
            assert "<b>sex" not in lab.inspector() and "nan" not in text(lab.inspector()).split()


def test_the_circuit_lab_steps_to_the_likeliest_row():
    lab = opened("Circuit", circuit="commute", mode="likeliest", evidence={"bus": ["late"]})
    sentences = []
    for step in range(lab.steps().last + 1):
        lab.go(step)
        assert drawn(lab.space.lab)
        sentences.append(text(lab.sentence()))
    assert "max(0.7 · 0.1, 0.3 · 0.4) = 0.12" in sentences[7] and "won by child 2" in sentences[8]
    assert "gives rain = yes" in sentences[10] and "the most probable, with the value 0.12" in sentences[-1]
    assert text(lab.companion().body) == "rainyesbuslate"
    lab.set("circuit", "not deterministic")
    lab.set("mode", "likeliest")
    assert "Not exact" in text(lab.sentence()) and "0.03 from this branch, and 0.04 from all" in text(lab.sentence())
    assert f"{lab.density.most_probable().row.minutes:g}" in text(lab.companion().body)


def test_a_projector_keeps_twenty_questions_in_sight():
    def projected(**values):
        lab = opened("Search", "asia", panel="evidence", **values).space.lab
        return next(screen(lab, in_app=True, is_projected=True))["inspector"]

    assert "abnormal chest X-ray?" in text(projected(question="ask")) and not projected()
