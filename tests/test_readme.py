import re
from pathlib import Path

import aitools_viz as av

ROOT = Path(__file__).parents[1]


def examples(page):
    return re.findall("```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_readmes_example_runs_and_prints_what_it_says(tmp_path, monkeypatch, capsys):
    (code,) = examples("README.md")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(code, names)
    assert capsys.readouterr().out.split() == re.findall(r"print\(.*# (\S+)", code)
    assert (names["predicted"] == names["table"]["species"]).mean() > 0.95
    assert names["filled"].notna().all(axis=None) and set(names["synthetic"]["species"]) == {"Gentoo"}
    assert isinstance(av.load("penguins.avz"), av.GenerativeForest)


def test_the_examples_of_the_jobs_run():
    names = {}
    exec("".join(examples("docs/jobs.md")), names)
    assert (names["species"] == names["held_out"]["species"]).mean() > 0.9
    mass = names["held_out"]["body_mass_g"]
    assert 0.8 < mass.between(names["low"], names["high"]).mean() < 1
    assert names["mean"]["low"].item() < names["table"]["body_mass_g"].mean() < names["mean"]["high"].item()


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_somewhere():
    links = [
        (page.name, page.parent / (path or page.name), anchor)
        for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8"))
    ]
    assert len(links) > 20
    assert [(name, to.name) for name, to, _ in links if not to.exists()] == []
    assert [(name, anchor) for name, to, anchor in links if anchor and anchor not in anchors(to)] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\| \[.*?\]\(docs/(.*?)\)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert sorted(listed) == sorted(page.name for page in (ROOT / "docs").glob("*.md"))
