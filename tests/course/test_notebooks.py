"""Runs each notebook once, with what `notebook_NN.py` beside this file says about it. Only the first is required:

WRONG_ANSWERS  {exercise: {a likely wrong answer: words that its hint must hold}}, for every mistake that a check knows
OTHER_ANSWERS  {exercise: [right answers that differ from the printed solution]}
CLAIMS         {cell id: [what the prose says about its results, as expressions that are asserted after it]}
WARNING_CELLS  {ids of the cells whose warnings the prose announces}

`-k notebook_05` runs one.
"""

import ast
import re
from importlib import import_module

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from aitools_viz.course import course_files
from tests.course.running import printed_by

NOTEBOOKS = {f"notebook_{int(file.name.split('-')[0]):02}": file for file in course_files()}


def attempts(exercise, by_id, expected):
    """Each answer to try, with the verdict that the check must start with, and the words that must follow."""
    solution = re.search(r"```python\n(.*?)```", by_id[f"{exercise}-solution"].source, re.DOTALL)[1]
    for answer in [solution, *expected.get("OTHER_ANSWERS", {}).get(exercise, [])]:
        yield answer, "✓ Right.\n", ""
    for answer, words in expected["WRONG_ANSWERS"][exercise].items():
        yield answer, "✗ Not yet.", words
    yield by_id[f"{exercise}-answer"].source.replace("= None", "= 'no idea'"), "✗ Not yet.", ""


def hints_in(check):
    """Those of the mistakes that a check cell knows: each is a pair of a test and its words."""
    for node in ast.walk(ast.parse(check.source)):
        match node:
            case ast.Tuple([ast.Call() | ast.Lambda(), ast.Constant(str(hint))]):
                yield hint


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_it_runs_says_what_is_true_and_checks_its_exercises(name, client, tmp_path):
    expected = vars(import_module(f"tests.course.{name}"))
    by_id = {cell.id: cell for cell in nbformat.read(NOTEBOOKS[name], as_version=4).cells}
    exercises = {id.removesuffix("-task") for id in by_id if id.endswith("-task")}
    claims = expected.get("CLAIMS", {})
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in by_id.values())
    assert exercises == {exercise for exercise, answers in expected["WRONG_ANSWERS"].items() if answers}
    assert claims.keys() <= by_id.keys()

    cells, tried = [], {}
    for id, cell in by_id.items():
        cells += [cell, *(new_code_cell(f"assert {claim}") for claim in claims.get(id, []))]
        if id.endswith("-solution"):
            exercise = id.removesuffix("-solution")
            for attempt in attempts(exercise, by_id, expected):
                cells.append(new_code_cell(f"{attempt[0]}\n{by_id[f'{exercise}-check'].source}"))
                tried[cells[-1].id] = attempt
    printed = printed_by(client, cells, tmp_path)

    assert {printed[f"{exercise}-check"] for exercise in exercises} == {"Not answered yet.\n"}
    for id, (answer, verdict, words) in tried.items():
        assert printed[id].startswith(verdict) and words in printed[id], (answer, printed[id])
    hints = {hint for exercise in exercises for hint in hints_in(by_id[f"{exercise}-check"])}
    assert hints and hints == {hint for hint in hints if any(hint in printed[id] for id in tried)}
    warned = {id: text for id, text in printed.items() if "Warning" in text and id not in tried}
    assert warned.keys() == set(expected.get("WARNING_CELLS", ())), warned


def test_the_links_reach_every_notebook_and_none_is_broken():
    links = {
        link for file in course_files() for link in re.findall(r"\]\((\S+\.ipynb)\)", file.read_text(encoding="utf-8"))
    }
    assert links == {file.name for file in course_files()}
