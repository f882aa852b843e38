"""What is public stays for good, so it is written down and documented."""

import inspect
import re
from pathlib import Path

import pytest

import aitools_viz as av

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
