import numpy as np
import pandas as pd
import pytest
from scipy import stats

import aitools_viz as av
from aitools_viz.core.reporting import collecting
from aitools_viz.core.synthetic import telling
from aitools_viz.core.synthetic.rules import Rule
from aitools_viz.figures.display import compact_view
from aitools_viz.graphs.likeness import column_chart, pairs_chart
from aitools_viz.labs.html.markup import key


def loans(n, seed):
    rng = np.random.default_rng(seed)
    price = rng.lognormal(size=n)
    kind = np.digitize(price * rng.lognormal(0, 0.3, n), [0.7, 1.5])
    columns = {"price": price, "loan": price * rng.uniform(0.7, 1, n), "kind": np.array(["<b>", "m", "x"])[kind]}
    return pd.DataFrame(columns | {"area": np.array([*"pqrs"])[kind + rng.integers(0, 2, n)]})


REAL, UNSEEN, FRESH = loans(200, 0), loans(200, 1), loans(200, 2)
SHUFFLED = pd.DataFrame(
    {name: column.sample(frac=1, random_state=j).array for j, (name, column) in enumerate(FRESH.items())}
)


@pytest.fixture(scope="module")
def report():
    return av.compare_tables(REAL, SHUFFLED, UNSEEN)


@pytest.fixture
def no_classifier(monkeypatch):
    monkeypatch.setattr(telling, "FEWEST_ROWS_TO_TELL", 10**6)


def test_agreement_and_dependence_are_scipys(report):
    assert report.columns["loan"] == pytest.approx(1 - stats.ks_2samp(REAL.loan, SHUFFLED.loan).statistic)
    gaps = REAL.kind.value_counts() - SHUFFLED.kind.value_counts()
    assert report.columns["kind"] == pytest.approx(1 - gaps.abs().sum() / 400)
    pairs, ranks = report.pairs.set_index(["first", "second"]), REAL.price.rank()
    assert pairs.loc[("price", "loan"), "synthetic"] == pytest.approx(stats.spearmanr(SHUFFLED.price, SHUFFLED.loan)[0])
    cramer = stats.contingency.association(pd.crosstab(REAL.kind, REAL.area))
    ratio = ranks.groupby(REAL.kind).transform("mean").std() / ranks.std()
    assert pairs.loc[[("kind", "area"), ("price", "kind")], "real"].tolist() == pytest.approx([cramer, ratio])
    assert report.pairs["gap"].is_monotonic_decreasing and len(report.table) == 3 + 1 + 4 + 6


def test_a_link_as_strong_between_other_labels_is_named_as_that(report, no_classifier):
    swapped = REAL.assign(area=REAL.area.map(dict(zip("pqrs", "srqp", strict=True))))
    assert "favours other labels" in str(other := av.compare_tables(REAL, swapped))
    assert pairs_chart(other).legend[-1].label.endswith("and area, in which labels go together")
    assert "…" not in key(pairs_chart(other).legend[-1])
    assert pairs_chart(report).legend[-1].label == "widest gap: price and loan"
    assert "differs most" in str(report) and "favours" not in str(report)


def test_closeness_is_the_share_nearer_to_the_real_rows(report):
    known = pd.concat([REAL, UNSEEN])

    def nearest(table):
        sums = 0
        for name, column in table.items():
            if column.dtype.kind == "f":
                ours, theirs = (stats.percentileofscore(known[name], own, "mean") for own in (SHUFFLED[name], column))
                sums += np.abs(ours[:, None] - theirs) / 100
            else:
                sums += SHUFFLED[name].to_numpy()[:, None] != column.to_numpy()
        return sums.min(axis=1).round(9)

    assert report.closeness == pytest.approx((1 + np.sign(nearest(UNSEEN) - nearest(REAL)).mean()) / 2)


def test_independent_columns_are_told_apart_and_new_rows_are_not_even_by_holes(report):
    holed = REAL.mask(np.random.default_rng(0).random(REAL.shape) < 0.2)
    assert report.auc > 0.9 and av.compare_tables(holed, FRESH).auc == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("unseen", [None, UNSEEN, UNSEEN.head(50)], ids=["none", "as many", "fewer"])
def test_copies_are_close_and_new_rows_are_not(unseen, no_classifier):
    copied, fresh = (av.compare_tables(REAL, rows, unseen) for rows in (REAL[::-1], FRESH))
    assert (copied.copies, copied.closeness, fresh.copies, fresh.rules) == (1, 1, 0, ())
    assert fresh.closeness == pytest.approx(0.5, abs=0.12) and "proves privacy" in repr(fresh)


def test_a_broken_rule_is_found_and_enforced(report):
    assert report.rules == (Rule("loan", "price"),)
    assert report.rules[0].broken == (SHUFFLED.loan > SHUFFLED.price).mean()
    drawn = av.learn_spn(SHUFFLED, random_state=0).sample(500, where=report.rules)
    assert len(drawn) == 500 and (drawn.loan <= drawn.price).all()


def test_rules_join_columns_of_one_kind_and_ids_are_left_out(no_classifier):
    k = np.arange(30)
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(k, "D")
    real = pd.DataFrame({"id": k + 100, "in": day, "out": day + pd.Timedelta("2D"), "n": k % 7 + 2.5})
    real = real.assign(pregnant=k % 4 == 0, female=k % 2 == 0, extra=k % 3)
    real.loc[3, "out"] = None
    drawn = real.drop(columns=["id", "extra"]).assign(out=day[::-1], female=k % 8 > 0, n=1e9)
    with collecting() as notices:
        found = av.compare_tables(real, drawn)
    assert list(map(str, found.rules)) == ["in ≤ out", "pregnant ≤ female"] and "id" not in found.columns
    assert [1 - rule(drawn).mean() for rule in found.rules] == pytest.approx([rule.broken for rule in found.rules])
    assert len(notices) == 1 and "'extra'" in notices[0]


def test_the_report_draws_and_displays_itself(report):
    assert av.plot(report, view="pairs").axes[0].get_xlabel() == "dependence in the real rows"
    real, drawn = column_chart(report, "price").layers
    assert real.right == pytest.approx([0.1] * 10) and drawn.right.sum() == pytest.approx(1)
    tiny = av.compare_tables(pd.DataFrame({"<i>": ["a"]}), pd.DataFrame({"<i>": ["b"]}))
    html = compact_view(tiny)["text/html"]
    assert html.count("<img") == 3 and "&lt;i&gt;" in html and "<i>" not in html and "proves privacy" in html


@pytest.mark.parametrize(
    ("other", "words"), [(REAL[:0], "synthetic table is empty"), (REAL.add_prefix("_"), "none of")]
)
def test_a_table_that_cannot_be_compared_is_refused(other, words):
    with pytest.raises(ValueError, match=words):
        av.compare_tables(REAL, other)
