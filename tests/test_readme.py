import re
from pathlib import Path

import aitools_viz as av

ROOT = Path(__file__).parents[1]


def test_the_readmes_example_runs_and_prints_what_it_says(tmp_path, monkeypatch, capsys):
    (code,) = re.findall("```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code, names)
    assert capsys.readouterr().out.split() == re.findall(r"print\(.*# (\S+)", code)
    assert names["filled"].notna().all(axis=None) and set(names["synthetic"]["species"]) == {"Gentoo"}
    assert isinstance(av.load("penguins.avz"), av.GenerativeForest)


def test_every_link_in_the_manual_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [
        (page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
