"""What a user's file turns out to be, whether it was uploaded or named on the command line."""

from dataclasses import replace
from io import BytesIO
from pathlib import Path

from aitools_viz.core.data.reading.options import MAX_BYTES, Fix, Notice
from aitools_viz.core.storage.files import is_model_file, load
from aitools_viz.labs.base.tables import Data, Reading
from aitools_viz.labs.base.views import Given
from aitools_viz.labs.workspace.subjects import page_for

Opened = Data | Reading | Given
"""A table, a file that cannot be read yet, or a model with the page that shows it."""


def open_file(path: str, content: bytes) -> Opened:
    if is_model_file(content):
        return _open_model(BytesIO(content), path)
    return table_in(Reading.of(path, content, {}))


def table_in(reading: Reading) -> Data | Reading:
    """A file with nothing to learn from must not take the place of the table in use."""
    if reading.problem is None and len(reading.table) < 2:
        fixes = [Fix("Read the first row as data", {"header": False})] * (reading.options.get("header") is not False)
        problem = Notice("The file has only one row of data, and a model needs more to learn from.", *fixes)
        reading = replace(reading, problem=problem)
    return Data.of(reading) if reading.problem is None else reading


def open_argument(argument: str) -> Opened:
    """A path, or the name of a built-in table. A file that no click could mend is an error."""
    if not (path := Path(argument)).exists():
        return Data.of_builtin(argument)
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)  # of a larger table, just enough for the reader to refuse it
    opened = _open_model(path, argument) if is_model_file(content) else open_file(argument, content)
    if isinstance(opened, Reading) and opened.problem is not None and not opened.problem.fixes:
        raise ValueError(opened.problem)
    return opened


def first_page(opened: Opened | None) -> str:
    if isinstance(opened, Given):
        return opened.page
    return "Data" if isinstance(opened, Reading) or (opened is not None and opened.has_doubts) else "Tree"


def _open_model(file: Path | BytesIO, path: str) -> Given:
    model = load(file)
    return Given(page_for(model), model, Path(path).name)
