import json
import os

import nbformat
import pytest
from playwright.sync_api import expect

from aitools_viz.course import course_files
from tests.browser.driving import comes_true, command, offline_page, serving, shown

SETUP = """
import aitools_viz as av
iris, reinis = av.load_dataset("iris"), av.load_dataset("reinis")
X, y = iris.drop(columns="species"), iris["species"]
"""
SUBJECTS = {
    "tree": "av.DecisionTree(max_depth=3, random_state=0).fit(X, y)",
    "twin": "tree.model",
    "forest": "av.RandomForest(5, max_depth=2, random_state=0).fit(X, y)",
    "generative": "av.GenerativeForest(n_estimators=4, max_depth=2, random_state=0).fit(X, y)",
    "circuit": "av.Circuit(av.Sum([av.Equal('coin', 'heads'), av.Equal('coin', 'tails')], [0.25, 0.75]))",
    "model": "av.CompositionalModel(reinis, '(A,C,E)(A,D,E)(B,C)(F)')",
    "search": "av.greedy_search(reinis)",
}
READING = """
print(len(av.to_networkx(tree.model)), len(av.to_networkx(twin.model)), len(forest.model.estimators_))
print(type(generative.model).__name__, len(generative.model.estimators_), circuit.model, model.model, search.model)
"""
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
}


@pytest.fixture
def jupyter(browser, tmp_path):
    """The address of a notebook of explorers, in the JupyterLab that the command opens."""
    for name, values in SETTINGS.items():
        file = tmp_path / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        file.parent.mkdir(parents=True)
        file.write_text(json.dumps(values))
    sources = [SETUP, *(f"{name} = av.explore({subject})\n{name}" for name, subject in SUBJECTS.items()), READING]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source.strip()) for source in sources])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    folder = tmp_path / "course"
    folder.mkdir()
    nbformat.write(notebook, folder / "explorers.ipynb")
    places = {"JUPYTERLAB_SETTINGS": "settings", "JUPYTERLAB_WORKSPACES": "workspaces", "JUPYTER_RUNTIME": "runtime"}
    env = os.environ | {f"{name}_DIR": str(tmp_path / place) for name, place in places.items()}
    with serving(command("aitools-viz"), "notebooks", folder, "--port", "0", "--no-browser", env=env) as address:
        assert f"/lab/tree/{course_files()[0].name}?" in address
        yield address.replace(course_files()[0].name, "explorers.ipynb")


def click(explorer, name):
    explorer.get_by_role("button", name=name, exact=True).click()


def click_node(explorer, node):
    found = explorer.locator(f'.node[data-id="{node}"]').first
    found.click()
    expect(found).to_contain_class("selected")


def test_every_kind_of_explorer_in_jupyterlab(jupyter, page, browser, tmp_path):
    page.goto(jupyter)
    expect(page.get_by_text(course_files()[0].stem).first).to_be_visible()
    page.get_by_text("| Idle").wait_for()
    expect(page.get_by_text("Jupyter news")).to_have_count(0)
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    last_cell = page.locator(".jp-CodeCell").last
    expect(last_cell).to_contain_text("9 9 5")
    explorers = page.locator(".av-explorer")
    expect(explorers).to_have_count(len(SUBJECTS))
    tree, twin, forest, generative, circuit, model, search = explorers.all()

    # The keys go on working when the node that was clicked has gone, and only in their own explorer.
    click_node(tree, 8)
    for step in range(8, 2, -1):
        page.keyboard.press("ArrowLeft")
        expect(tree).to_contain_text(f"step {step} of 9")
    click_node(tree, 2)
    click(tree, "Prune")
    expect(tree.locator(".node")).to_have_count(3)
    expect(twin).to_contain_text("step 9 of 9")

    # The notebook's own Undo and Shift+Enter would change a cell, or run this one again.
    cells = page.locator(".jp-CodeCell")
    for keys, nodes in ("Control+z", 5), ("Control+Shift+z", 3), ("Shift+Enter", 3):
        page.keyboard.press(keys)
        expect(tree.locator(".node")).to_have_count(nodes)
    expect(cells.nth(2)).to_contain_class("jp-mod-active")
    expect(cells.nth(1).locator(".jp-InputPrompt")).to_have_text("[2]:")
    expect(shown(page, ".av-still")).to_have_count(0)

    click(forest, "Step back")
    expect(forest).to_contain_text("4 of 5 trees")
    click(forest, "Tree 2")
    expect(forest).to_contain_text("Tree 2 grew")
    click_node(forest, 1)
    expect(forest).to_contain_text("Node 1:")

    generative.locator('.node[data-id^="generative:0:"]').click()
    page.keyboard.press("ArrowLeft")
    expect(generative).to_contain_text("3 of 4 trees")
    click(generative, "Evidence")
    generative.get_by_label("petal length (cm)", exact=True).fill("..2")
    page.keyboard.press("Enter")
    expect(generative).to_contain_text("the forest says setosa")
    click(generative, "Density")
    expect(generative.locator(".plot image")).to_be_visible()
    expect(generative).to_contain_text("| evidence) =")

    click(circuit, "Rewind")
    expect(circuit).to_contain_text("step 0 of 3")
    click_node(circuit, 1)
    click(circuit, "Evidence")
    expect(circuit.locator("tr", has_text="heads")).to_contain_text("25.0%")
    circuit.locator("tr", has_text="heads").click()
    expect(circuit.locator("tr", has_text="heads")).to_contain_text("100.0%")

    click(model, "Step back")
    expect(model).to_contain_text("set 3 of 4")
    model.locator(".node", has_text="A,D,E").click()
    expect(model).to_contain_text("The table of (A,D,E)")
    click(model, "Evidence")
    model.locator("table.bars tr").first.click()
    expect(model.locator("table.bars tr").first).to_contain_text("100.0%")

    click(search, "Rewind")
    expect(search).to_contain_text("row 1 of 16")
    search.locator("tr", has_text="D ⊥ F").first.click()
    expect(search).to_contain_text("You cut D from F")
    search.locator(".node", has_text="A,B,C,D,E").click()
    expect(search).to_contain_text("The table of (A,B,C,D,E)")

    for width in 1366, 900:
        page.set_viewport_size({"width": width, "height": 768})
        page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        assert comes_true(lambda: explorers.evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)"))

    last_cell.locator(".cm-content").click()
    page.keyboard.press("Control+Enter")
    expect(last_cell).to_contain_text("3 9 4")
    expect(last_cell).to_contain_text(
        "GenerativeForest 3 Circuit of 3 nodes over 'coin' (A,C,E)(A,D,E)(B,C)(F) (A,B,C,D,E)(A,B,C,E,F)"
    )
    expect(page.locator('[data-mime-type="application/vnd.jupyter.stderr"], .av .message.error')).to_have_count(0)

    page.keyboard.press("Control+s")
    assert comes_true(lambda: b"3 9 4" in (tmp_path / "course" / "explorers.ipynb").read_bytes())
    page.get_by_role("menuitem", name="Kernel", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Shut Down Kernel", exact=True).click()
    page.get_by_text("No Kernel").first.wait_for()
    later = offline_page(browser, [])  # JupyterLab logs an error for each widget that it cannot find
    later.goto(jupyter.replace("/lab/", "/lab/workspaces/later/"))
    expect(later.get_by_text("model not found")).to_have_count(len(SUBJECTS))
    expect(later.get_by_text("model not found").filter(visible=True)).to_have_count(0)
    expect(shown(later, ".av-still img")).to_have_count(len(SUBJECTS))
    later.close()
