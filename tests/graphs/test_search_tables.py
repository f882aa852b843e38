import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import aitools_viz as av
from aitools_viz.labs.base.exports import search_latex_file


def chain(names, rows=400):
    """Each column copies the one before it in most rows."""
    flips = np.random.default_rng(0).random((rows, len(names))) < 0.2
    return pd.DataFrame(flips.cumsum(axis=1) % 2, columns=names)


def latex(table):
    return search_latex_file(table, "bic").content.decode()


def rows_of(text):
    """The header and the rows, without the places where a line may break."""
    bare = text.replace(r"\penalty900{}", "")
    return [line.removesuffix(r" \cr").split(" & ") for line in bare.splitlines() if line.endswith(r" \cr")]


WIDE = [f"{'Measurement' * 3}{j}" for j in range(27)]
TABLES = {
    "reinis": lambda: av.greedy_search(av.load_dataset("reinis")).table,
    "asia": lambda: av.greedy_search(av.load_dataset("asia")).table,
    "exhaustive": lambda: av.exhaustive_search(chain(list("ABCD"))).table,
    "no move": lambda: av.stepwise_search(chain(WIDE)).table,
    "penguins": lambda: av.stepwise_search(av.load_dataset("penguins").dropna()).table,
    "wine": lambda: av.stepwise_search(av.load_dataset("wine")).table,
    "long": lambda: pd.concat([av.stepwise_search(chain(WIDE), start="independence").table] * 4),
    "signs": lambda: av.greedy_search(chain([r"\end{document}", "a_1 & 5% #2", "[$x^2$]~", "W" * 600])).table,
}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
@pytest.mark.parametrize("name", TABLES)
def test_the_table_compiles_and_fits_the_page_alone_and_in_a_document(name, tmp_path):
    (tmp_path / "table.tex").write_text(latex(TABLES[name]()))
    (tmp_path / "paper.tex").write_text(
        r"\documentclass[11pt]{article}\begin{document}Before.\input{table}\typeout{went on}\end{document}"
    )
    for file in "table", "paper":
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", file]
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert run.returncode == 0 and "Overfull" not in run.stdout, run.stdout
    pages = int(re.search(r"\((\d+) page", run.stdout)[1])
    assert "went on" in run.stdout and (pages > 5 or name != "long")


def test_only_a_split_is_an_independence():
    table = av.stepwise_search(chain(list("ABC")), start="independence").table
    split = table.iloc[[1]].assign(move="remove")
    header, _, *joins, cut = rows_of(latex(pd.concat([table, split])))
    assert header == ["Row", "Structure", "KL, bits", "df", "Move", "Set", "BIC"]
    assert len(joins) == 2 and all(row[4].startswith("join ") and "perp" not in row[4] for row in joins)
    assert r" $\perp$ " in cut[4] and "join" not in cut[4]


def test_rows_count_from_one_and_the_best_has_a_star():
    search = av.greedy_search(av.load_dataset("reinis"))
    _, *rows = rows_of(latex(search.table))
    assert [int(row[0].split()[-1]) for row in rows] == list(range(1, len(search.table) + 1))
    assert [row[1] for row in rows if "star" in row[0]] == [str(search.best)]


def test_long_structures_stand_under_the_table():
    search = av.stepwise_search(chain([f"var{j}" for j in range(20)]), start="independence")
    text = latex(search.table)
    assert "Structure" not in rows_of(text)[0]
    assert f"Row {len(search.table)}: {search.best}" in text
