"""The job `predict`. It works on a block of rows at a time, and on a long text file a piece at a time."""

import re
import shutil
import sys
from argparse import Namespace
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, Any

import pandas as pd

from aitools_viz.commands.files import Done, Output, opened_model, reader_options
from aitools_viz.commands.pieces import Pieces, is_long_text
from aitools_viz.core.data.names import respelled
from aitools_viz.core.data.reading.files import TableFile, open_table
from aitools_viz.core.data.reading.options import Notice
from aitools_viz.core.memory import hand_back
from aitools_viz.core.questions.applying import Model, answers, notations_of, target_of, variables_of
from aitools_viz.core.questions.density import DensityModel
from aitools_viz.core.reporting import collecting, notify, track
from aitools_viz.core.wording import counted, listing

_CELLS_A_BLOCK = 100_000
_MORE = " Later rows have more of this."
_DETAILS = re.compile(rf"{_MORE}|'[^']*'|\b(?:and|more|rows?|cells?)\b|[\d\W]")
_COUNT = re.compile(r"\d (?:row|cell)")


def predict(options: Namespace, output: Output) -> Done:
    model = opened_model(options.model, Model, "a tree, a forest or a density model")
    job = _Prediction(model, _target(model, options.target), output)
    with _seekable(options.table) as source:
        if output.is_text and is_long_text(source):
            pieces = Pieces(source, reader_options(options), notations_of(model))
            notices: list[list[str]] = []
            parts = pieces.rewritten(job.scored)
            content: bytes | IO[bytes] = (spool := TemporaryFile())  # noqa: SIM115
            for part in track(_collected(parts, notices), "Predicting", pieces.count - 1):
                spool.write(part)
                hand_back()
            _notify_once(notices)
        else:
            content = job.scored(open_table(source, reader_options(options), notations_of(model)))
    return content, f"Predicted {job.target} for {counted(job.rows, 'row')}, in {listing(job.names, 4)}."


def _target(model: Model, asked: str | None) -> Hashable:
    schema, usual = variables_of(model), target_of(model)
    if asked is None:
        return usual
    chosen = schema[schema.position({str(name): name for name in schema.names}.get(asked, asked))].name
    if chosen != usual and not isinstance(model, DensityModel):
        raise ValueError(f"A {type(model).__name__} predicts only {usual!r}. Leave --target out.")
    return chosen


@contextmanager
def _seekable(path: str) -> Iterator[IO[bytes]]:
    """A pipe is first copied to a temporary file."""
    try:
        file = open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-")  # noqa: SIM115
    except OSError as error:
        raise ValueError(f"Cannot open {path!r}: {error.strerror}. Check the path.") from None
    with file:
        if file.seekable():
            yield file
            return
        with TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield copy


class _Prediction:
    def __init__(self, model: Model, target: Hashable, output: Output) -> None:
        self.model, self.target, self.output, self.rows = model, target, output, 0
        self.names: list[Hashable] = []

    def scored(self, file: TableFile) -> bytes:
        table, schema = file.table, variables_of(self.model)
        notices: list[list[str]] = []
        size = _CELLS_A_BLOCK // (len(schema) + int(schema.sizes.max())) + 1
        starts = range(0, len(table), size)
        blocks = (answers(self.model, table.iloc[start : start + size], self.target) for start in starts)
        added = pd.concat(track(_collected(blocks, notices), "Predicting", len(starts)))
        _notify_once(notices)
        self.rows, self.names = self.rows + len(table), list(added.columns)
        own_name = respelled([self.target], table.columns).get(self.target, self.target)
        return self.output.extended(
            file, added, {name: own_name for name, own in added.items() if own.dtype.kind != "f"}
        )


def _collected(items: Iterator[Any], notices: list[list[str]]) -> Iterator[Any]:
    """The items, with a list of notices for each."""
    while True:
        with collecting() as own:
            item = next(items, None)
        if item is None:
            return
        notices.append(own)
        yield item


def _notify_once(notices: list[list[str]]) -> None:
    """Each part of the rows has its own counts and examples. Of notices that differ only in those, one is passed on."""
    kinds: dict[str, dict[int, list[str]]] = {}
    for index, own in enumerate(notices):
        for notice in own:
            kinds.setdefault(_DETAILS.sub("", notice), {}).setdefault(index, []).append(notice)
    for first, *later in (list(parts.values()) for parts in kinds.values()):
        has_more = any(notice not in first or _COUNT.search(notice) for own in later for notice in own)
        for notice in first:
            text = getattr(notice, "doubt", notice).removesuffix(_MORE) + _MORE if has_more else None
            notify(notice if text is None else Notice(text, *getattr(notice, "fixes", ())))
