"""What is public stays for good, so it is written down and documented."""

import inspect
import re
from importlib.metadata import version
from pathlib import Path

import pytest

import aitools_viz as av
from aitools_viz.cli import main

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
WORDS = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", PAGE))))


@pytest.mark.parametrize("name", av.__all__)
def test_every_public_name_is_listed_and_has_a_docstring(name):
    exported = getattr(av, name)
    assert name in WORDS and exported.__doc__
    if inspect.isfunction(exported):
        assert ">>>" in exported.__doc__
        return
    own = [base for base in exported.__mro__ if base.__module__.startswith("aitools_viz")]
    # scikit-learn adds the set_…_request methods.
    for member in {member for base in own for member in vars(base) if not member.startswith(("_", "set_"))}:
        assert member in WORDS and inspect.getdoc(getattr(exported, member)), member


def test_a_fitted_model_shows_no_undocumented_attribute():
    table = av.load_dataset("iris")
    X, y = table.drop(columns="species"), table["species"]
    models = [av.DecisionTree(), av.RandomForest(2), av.GenerativeForest(n_estimators=2)]
    for model in [
        *(model.fit(X, y) for model in models),
        av.grow_tree(X, y),
        av.learn_spn(X),
        av.greedy_search(X).best,
    ]:
        inherited = {*getattr(model, "get_params", dict)(), "get_metadata_routing"}
        assert {name for name in dir(model) if not name.startswith(("_", "set_"))} - inherited <= WORDS


def test_the_command_gives_the_installed_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out.split() == ["aitools-viz", version("aitools-viz")]
