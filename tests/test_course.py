import re
import socket
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from aitools_viz import cli
from aitools_viz.course import copy_course, course_files

# For each notebook, plausible mistakes in the order of its exercises.
WRONG_ANSWERS = {
    1: ["node_gini = 0.46", "best_island = 'Dream'", "leaf_size = 2"],
    2: ["out_of_bag = 0.368", "enough_trees = 4", "clones = av.RandomForest(20, bootstrap=False).fit(points, moon)"],
    3: ["factor = 0.5", "winter_given_rain = 0.6", "mended = rough"],
    4: ["my_tau = 5 / 6", "groups = ['AB', 'C', 'DE']", "ring_spn = av.learn_spn(ring)"],
    5: ["p_gentoo = 6 / 7", "p_heavy = 1 - model.query('body_mass_g').cdf(5500)", "culprit = culprit + 1"],
    6: ["all_three = 0.104", "good_order = '(L,D)(S,B)(B,D)'", "my_structure = '(S,B,L)(B,L,D)'"],
    7: ["my_df = 16", "locked_pair = 'CD'", "edges = [('E', 'X')]"],
    8: [
        "complete_share = 0.3",
        "stations = av.read_table(results / 'stations.csv', missing=['-'], day_first=False)",
        "more_rows = loaded.sample(100, random_state=0)",
    ],
}

# Right answers that differ from the printed solution, by the exercise's name.
OTHER_ANSWERS = {
    "clones": "clones = av.RandomForest(20, max_features=2, bootstrap=False, max_depth=2).fit(points, moon)",
    "groups": "groups = ['ED', 'CAB']",
    "ring": "ring_spn = av.learn_spn(ring, significance=0.999, random_state=0)",
    "reorder": "good_order = '(D,L)(D,B)(B,S)'",
    "small": "my_structure = '(S,L)(S,B)(D,B,L)'",
}

# What the prose says about the results of a cell, by the cell's id.
CLAIMS = {
    1: {
        "gain-by-hand": [
            "gain(X.sex == 'female') < 0.001 < gain(X.body_mass_g < 4000) < gain(X.flipper_length_mm < 207)"
        ],
        "steps": ["np.isclose(grower.history[0].gain, gain(X.flipper_length_mm < 207))"],
        "explore-model": [
            "(forced := av.grow_tree(X, y, max_depth=3, random_state=0)).step(0, split=('island', ['Biscoe']))",
            "0 < forced.finish().score(X, y) - explorer.model.score(X, y) < 0.01",
        ],
        "kinds-code": [
            "[len(av.to_networkx(av.DecisionTree(split_family=f).fit(days, trade))) // 2"
            " for f in ['threshold', 'threshold-single', 'threshold-subset']] == [4, 3, 1]"
        ],
        "regions": [
            "av.DecisionTree(max_depth=2).fit(X_train, y_train).score(X_test, y_test) < model.score(X_test, y_test)",
            "model.score(X_test, y_test) < model.score(X_train, y_train) == 1",
        ],
        "noise": [
            "accuracy['training rows'].is_monotonic_increasing and accuracy['test rows'].idxmax() <= 3",
            "abs(accuracy['test rows'].iloc[-1] - 0.76) < 0.01",
        ],
        "stop-answer": ["round(mean_accuracy(10), 2) == 0.85"],
    },
    2: {
        "more-trees": ["by_size[1] > 3 * by_size[27] and by_size[27] - 0.02 < by_size[243] <= by_size[27]"],
        "decorrelation": [
            "by_features['agreement'].is_monotonic_increasing",
            "by_features['error of one tree'].is_monotonic_decreasing",
            "by_features['error of 100 trees'].idxmax() == 13",
        ],
        "oob-code": ["abs(1 - forest.oob_score_ - by_size[243]) < 0.015"],
        "importance-code": [
            "set(importance.index[-3:]) == {'bill_length_mm', 'bill_depth_mm', 'flipper_length_mm'}",
            "importance['noise'] > importance[['sex', 'year']].max()",
        ],
    },
    3: {
        "evaluation-code": ["np.isclose(np.log(0.55 * in_summer + 0.45 * in_winter), weather.log_likelihood(day)[0])"],
        "query": ["weather.query('temperature', {'rain': 'yes'}).mean < weather.query('temperature').mean"],
        "refusal": ["np.allclose([values({'rain': 'no'}), av.network_polynomial(tangled)()], [1.4, 0.34])"],
    },
    4: {
        "clusters": [
            "stats.kendalltau(depth, flipper).statistic < 0",
            "all(stats.kendalltau(*group.to_numpy().T).statistic > 0 for _, group in sizes.groupby(cluster))",
        ],
        "learn-code": [
            "np.allclose(sorted(w for *_, w in av.to_networkx(small).edges(data='weight') if w and w < 1),"
            " sorted(np.bincount(cluster) / len(cluster)), atol=0.005)"
        ],
        "overfitting-code": ["fit['training rows'].is_monotonic_increasing and fit['test rows'].idxmin() == 6"],
    },
    5: {
        "expansion-code": [
            "expanded.is_consistent() and expanded.is_deterministic() and not expanded.is_decomposable()"
        ],
        "missing-code": [
            "accuracy.loc[0].nunique() == 1 and (accuracy.iloc[1:].idxmax(axis=1) == 'generative forest').all()",
            "(lead := accuracy.iloc[:, 0] - accuracy.iloc[:, 1])[0.8] > lead[0.2]",
        ],
        "imputation-code": ["model_miss < mean_miss / 2"],
        "outliers-code": [
            "set(model.predict(odd)) == {'Gentoo'}",
            "odd_scores[1:].max() < np.quantile(real_scores, 0.05) < odd_scores[0]",
        ],
        "to-order-code": [
            "set(X.island[y == 'Chinstrap']) == {'Dream'}",
            "model.query('island', {'species': 'Chinstrap'})['Dream'] < 0.99",
        ],
        "heavy-check": [
            "round(1 - model.query('body_mass_g', {'species': 'Gentoo', 'sex': 'male'}).cdf(5500), 2) == 0.26",
            "round((X.body_mass_g[(y == 'Gentoo') & (X.sex == 'male')] > 5500).mean(), 2) == 0.46",
        ],
    },
    6: {
        "compose": ["round(joint.to_series().iloc[-1], 9) == 0.104"],
        "rip-code": [
            "compare('(S,L)(S,B)(B,D)', '(B,D)(S,B)(S,L)', '(S,L)(B,D)(S,B)').kl.rank().tolist() == [1.5, 1.5, 3]"
        ],
        "questions-code": [
            "round(model.query('L', {'D': 'yes'})['yes'], 3) == 0.114",
            "pd.Series([model.query('L', given)['yes'] for given in"
            " [{}, {'D': 'yes', 'B': 'yes'}, {'D': 'yes'}, {'D': 'yes', 'B': 'no'}]]).is_monotonic_increasing",
        ],
    },
    7: {
        "table-3": [
            "len(everything) == 78 and everything['df'].equals(everything['paper df'])",
            "np.allclose(everything['kl'], everything['paper kl'], rtol=0, atol=1e-5)",
            "all(np.allclose(run['kl of our search'], run['kl']) for run in [table_1, table_3.loc[:13]])",
            "beaten == [13, 11]",
        ],
        "jump-check": ["np.isclose(paid, published.loc[9, 'true cost']) and paid > 0.22"],
        "chordal-code": [
            "np.allclose(chordal['kl'].diff()[1:], chordal['cost'][1:]) and every_asia.examined == 30_888_596"
        ],
        "explore": ["str(explorer.model) == published.loc[8, 'structure']"],
        "stop-code": [
            "losses[['AIC', 'BIC', 'test at 5%']].max(axis=None) < 0.03 < losses.filter(like='never').min(axis=None)",
            "(losses['AIC'] < losses['BIC']).nunique() == 2",
        ],
        "beam-code": ["gaps.round().to_numpy().tolist() == [[0] * 6, [0] * 6, [40] * 4 + [23, 0], [40] + [23] * 5]"],
        "distance-code": [
            "distance['share_optimal'].xs('greedy', level=1).tolist() == [0, 1, 0.45]",
            "round(distance.loc[('REINIS', 'greedy'), 'mean_gap']) == 2",
            "distance['mean_gap'].unstack().idxmin(axis=1).tolist() == ['greedy', 'greedy', 'stepwise']",
        ],
    },
    8: {
        "score-code": [
            "scores['error in numbers'].idxmax() == scores['labels right'].idxmin() == 'mean or mode'",
            "130 < hidden.sum().sum() < 170 and 0.4 < len(table.dropna()) / len(table) < 0.5",
        ],
        "save-code": [
            "filled.notna().all(axis=None) and filled.where(table.notna()).equals(table)",
            "(loaded.log_likelihood(table) == model.log_likelihood(table)).all()",
            "av.read_table(results / 'filled-example.csv', skip_rows=1).notna().all(axis=None)",
            "(results / 'filled-example.csv').read_text().splitlines()[:2] == text.splitlines()[:2]",
        ],
    },
}

# The only warnings that the prose announces.
WARNING_CELLS = {"read-code", "compare-code", "save-code"}


def with_answers_and_claims(cells, number):
    """The cells as they are, with each claim after its cell, and some attempts after each exercise."""
    by_id, mistakes, claims = {cell.id: cell for cell in cells}, iter(WRONG_ANSWERS[number]), CLAIMS[number]
    assert claims.keys() <= by_id.keys()
    for cell in cells:
        yield cell
        yield from (nbformat.v4.new_code_cell(f"assert {claim}") for claim in claims.get(cell.id, []))
        if cell.id.endswith("-solution"):
            name = cell.id.removesuffix("-solution")
            solution = re.search(r"```python\n(.*?)```", cell.source, re.DOTALL)[1]
            attempts = {
                "right": solution,
                "other": OTHER_ANSWERS.get(name, solution),
                "wrong": next(mistakes),
                "misfit": by_id[f"{name}-answer"].source.replace("= None", "= 'no idea'"),
            }
            for attempt, answer in attempts.items():
                yield nbformat.v4.new_code_cell(f"{answer}\n{by_id[f'{name}-check'].source}", id=f"{name}-{attempt}")


AFRESH = """
import os, matplotlib, pandas
os.chdir({folder!r})
matplotlib.rcdefaults()
pandas.reset_option("^display")
%reset -f
"""


@pytest.fixture(scope="module")
def client():
    """One kernel for all notebooks, since the imports take as long as most of them."""
    # By default, output that is four seconds late is dropped.
    client = NotebookClient(nbformat.v4.new_notebook(), timeout=180, iopub_timeout=180)
    with client.setup_kernel():
        yield client


@pytest.mark.parametrize("number", WRONG_ANSWERS)
def test_a_notebook_runs_says_what_is_true_and_checks_its_exercises(number, client, tmp_path):
    notebook = nbformat.read(course_files()[number - 1], as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    exercises = [cell.id.removesuffix("-task") for cell in notebook.cells if cell.id.endswith("-task")]
    assert len(exercises) == len(WRONG_ANSWERS[number])

    afresh = nbformat.v4.new_code_cell(AFRESH.format(folder=str(tmp_path)))
    notebook.cells = [afresh, *with_answers_and_claims(notebook.cells, number)]
    client.nb = notebook
    client.execute(cleanup_kc=False)

    printed = {cell.id: "".join(out.get("text", "") for out in cell.get("outputs", [])) for cell in notebook.cells}
    for name in exercises:
        assert printed[f"{name}-check"] == "Not answered yet.\n"
        assert printed[f"{name}-right"] == printed[f"{name}-other"] == "✓ Right.\n"
        assert printed[f"{name}-wrong"].startswith("✗ Not yet.")
        assert "kind of answer" not in printed[f"{name}-wrong"]
        assert printed[f"{name}-misfit"].startswith("✗ Not yet.")
    warned = {name: text for name, text in printed.items() if "Warning" in text}
    assert warned.keys() == WARNING_CELLS & printed.keys(), warned


def test_the_links_reach_every_notebook_and_none_is_broken():
    links = {
        link for file in course_files() for link in re.findall(r"\]\((\S+\.ipynb)\)", file.read_text(encoding="utf-8"))
    }
    assert links == {file.name for file in course_files()}


def test_copying_adds_only_what_is_missing(tmp_path):
    folder = tmp_path / "new" / "course"
    edited, deleted, linked, *rest = copy_course(folder)
    assert [file.read_bytes() for file in rest] == [file.read_bytes() for file in course_files()[3:]]
    edited.write_text("my work")
    deleted.unlink()
    linked.unlink()
    linked.symlink_to(tmp_path / "elsewhere")

    assert copy_course(folder) == [deleted]
    assert edited.read_text() == "my work"
    assert not (tmp_path / "elsewhere").exists()


def test_the_command_copies_and_then_opens_jupyterlab(tmp_path, monkeypatch, capsys):
    opened = []
    monkeypatch.setattr(cli, "open_jupyterlab", lambda *arguments: opened.append(arguments))
    monkeypatch.chdir(tmp_path)
    cli.main(["notebooks", "--port", "0"])
    cli.main(["notebooks", "aitools-viz-course", "--port", "0", "--no-browser"])

    assert re.findall(r"(\d) copied, (\d) kept", capsys.readouterr().out) == [("8", "0"), ("0", "8")]
    assert [(folder, host, port > 0, *rest) for folder, host, port, *rest in opened] == [
        (Path("aitools-viz-course"), "127.0.0.1", True, True, "1-growing-a-tree.ipynb"),
        (Path("aitools-viz-course"), "127.0.0.1", True, False, None),
    ]


def test_a_taken_port_and_a_file_for_a_folder_are_refused_in_words(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SystemExit, match="is already in use"):
        cli.main(["notebooks", str(tmp_path), "--port", str(taken.getsockname()[1])])
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit, match="Name another folder"):
        cli.main(["notebooks", str(tmp_path / "file"), "--port", "0"])
