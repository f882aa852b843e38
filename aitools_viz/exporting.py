"""A model or a search as a file for others: a page, a picture, or another program's format."""

import os
from collections.abc import Callable, Mapping
from contextvars import copy_context
from pathlib import Path
from typing import Any

from aitools_viz.core.checks import flag
from aitools_viz.core.compositional.distribution import Distribution, operands_of
from aitools_viz.core.compositional.model import CompositionalModel
from aitools_viz.core.compositional.search import Search, state_of
from aitools_viz.core.data.evidence import Given as Evidence
from aitools_viz.core.data.places import is_path, replacing
from aitools_viz.core.data.writing.downloads import to_latex
from aitools_viz.core.reporting import collecting, notify
from aitools_viz.core.storage.networks import NETWORK_ENDINGS, network_bytes
from aitools_viz.exploring import Explored, opened, with_evidence
from aitools_viz.graphs.dot import to_dot
from aitools_viz.graphs.scene import Scene
from aitools_viz.graphs.search_tables import search_latex
from aitools_viz.graphs.tikz import to_tikz
from aitools_viz.labs.base.exports import tile_file
from aitools_viz.labs.base.lab import Lab
from aitools_viz.labs.base.memory import Memory
from aitools_viz.labs.base.sharing.page import lab_page
from aitools_viz.labs.workspace.state import Workspace

_PICTURE_OPTIONS = ("max_leaves", "tree", "values", "view")
_OPTIONS = {
    **dict.fromkeys((".html", ".htm"), ("evidence", "rows", "tour")),
    ".tex": ("evidence", *_PICTURE_OPTIONS),
    **dict.fromkeys((".dot", ".gv", *NETWORK_ENDINGS), ()),
}


def export(
    model_or_search: Any,
    path: str | os.PathLike[str],
    *,
    evidence: Evidence = None,
    rows: bool = False,
    tour: bool | Mapping[int, str] = False,
    **picture: Any,
) -> None:
    """Write a model, a search or an explorer in the format that the ending of `path` names.

    `.html` is one page that steps and plays offline, with `evidence` or with all that was done in an explorer. It
    holds no points or rows of the table unless `rows` is true. `tour=True` adds the lab's guided tour, and
    `tour={step: text}` one of your own.
    `.tex` is a TikZ picture that compiles on its own: that of `plot`, whose options it takes, or an explorer's.
    Of a search or a distribution it is the table. `.dot` is the whole graph, with full labels, for Graphviz.
    `.bif`, `.xmlbif` and `.net` are a compositional model as a Bayesian network.

    A file at `path` is replaced only once the new one is whole.

    >>> import tempfile
    >>> import aitools_viz as av
    >>> model = av.CompositionalModel(av.load_dataset("reinis"), "(A,C,E)(A,D,E)(B,C)(F)")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     av.export(model, f"{folder}/reinis.dot")
    ...     Path(folder, "reinis.dot").read_text().count(" -- ")
    6
    """
    if not is_path(path):
        raise ValueError(f"export goes by a file's ending, so give a path and not a {type(path).__name__}.")
    if (ending := Path(path).suffix.lower()) not in _OPTIONS:
        raise ValueError(
            f"export does not know the ending of {os.fspath(path)!r}. End the name in .html, .tex, .dot, .bif, .xmlbif "
            "or .net. For a picture use plot(...).savefig, and for a model to open again use save."
        )
    asked = {"evidence": evidence is not None, "rows": flag("rows", rows), "tour": tour is not False}
    for name in [*(name for name, is_given in asked.items() if is_given), *picture]:
        if name not in _OPTIONS[ending]:
            raise ValueError(f"A {ending} file takes no {name}=. Leave it out.")
    explored: Explored | None = getattr(model_or_search, "_explored", None)
    if explored is not None and (evidence is not None or picture):
        raise ValueError("An explorer is written as it is on the screen. Set its evidence, or export its `model`.")
    # Entered first, so that a path that cannot be written is refused before the work.
    with replacing(path) as draft:
        if ending in (".html", ".htm"):
            content = _on_lab(model_or_search, explored, evidence, lambda lab: _page(lab, rows, tour))
        elif ending == ".tex" and explored is not None:
            content = _on_lab(None, explored, None, lambda lab: tile_file(lab.stage()[0], "tex", lab.caption()).content)
        elif ending == ".tex":
            content = _latex(model_or_search, evidence, picture).encode()
        else:
            model = model_or_search if explored is None else explored.get("model")
            content = network_bytes(model, ending) if ending in NETWORK_ENDINGS else to_dot(model).encode()
        draft.write(content)


def _on_lab(subject: Any, explored: Explored | None, evidence: Evidence, write: Callable[[Lab], bytes]) -> bytes:
    def alone() -> bytes:
        Memory().use()
        space: Workspace = opened(subject).settled()
        return write((space if evidence is None else with_evidence(space, evidence).settled(space)).lab)

    def in_explorer(lab: Lab) -> tuple[bytes, list[str]]:
        with collecting() as heard:
            return write(lab), heard

    if explored is None:
        return copy_context().run(alone)
    # Its thread is not the caller's, where a warning belongs.
    content, heard = explored.ask(in_explorer)
    for notice in heard:
        notify(notice)
    return content


def _page(lab: Lab, rows: bool, tour: Any) -> bytes:
    if not isinstance(tour, Mapping):
        return lab_page(lab, rows, flag("tour", tour))
    steps = lab.steps()
    for step, text in tour.items():
        if steps is None or step not in range(steps.last + 1) or not isinstance(text, str):
            span = "This screen has no steps" if steps is None else f"The steps are 0 to {steps.last:,}"
            raise ValueError(f"A tour is a text for each of some steps, which {step!r}: {text!r} is not. {span}.")
    return lab_page(lab, rows, {int(step): text for step, text in tour.items()})


def _latex(subject: Any, evidence: Evidence, options: Mapping[str, Any]) -> str:
    if evidence is None and not options:
        if isinstance(subject, Search):
            return search_latex(subject.table, state_of(subject).decider)
        if isinstance(subject, Distribution) and len(operands_of(subject)) == 1:
            return to_latex(subject.to_series().rename("p").reset_index(allow_duplicates=True))
        if isinstance(subject, CompositionalModel) and not subject.is_decomposable():
            options = {"view": "arrows"}
    # matplotlib takes a while to import, and only a picture needs its measures.
    from aitools_viz.figures.plot import picture_of

    if not isinstance(scene := picture_of(subject, evidence=evidence, **options), Scene):
        raise ValueError("That picture is a chart, and only graphs are written as TikZ. Use plot(...).savefig.")
    return to_tikz(scene)
