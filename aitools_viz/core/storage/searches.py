"""Searches in our format, finished or not. There can be millions of moves, so they are stored by column."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from aitools_viz.core.compositional.cells import Cells
from aitools_viz.core.compositional.chordal import common_neighbours, graph_of, missing_edges, reachable
from aitools_viz.core.compositional.constraints import Constraints
from aitools_viz.core.compositional.greedy import GreedySearch
from aitools_viz.core.compositional.moves import Move, toggle
from aitools_viz.core.compositional.scores import check_defined
from aitools_viz.core.compositional.search import Search, SearchState, Step, Visit, state_of, state_without_rows
from aitools_viz.core.compositional.soundness import Soundness
from aitools_viz.core.compositional.structure import Sets, has_rip
from aitools_viz.core.reporting import track
from aitools_viz.core.storage.archive import FINITE, Document, Section
from aitools_viz.core.storage.compositional import (
    as_sets,
    keeps_rows,
    read_labelled,
    read_numbers,
    read_scores,
    read_sizes,
    read_source,
    read_structure,
    require_defined,
    write_scores,
    write_source,
)
from aitools_viz.core.storage.values import encode
from aitools_viz.core.storage.variables import write_schema


def write_search(search: Search, rows: bool) -> Document:
    state = state_of(search) if keeps_rows(state_of(search).source, rows) else state_without_rows(search)
    moves = [*(move for step in state.steps for move in step.candidates), *state.rejected]
    visits = [visit for step in state.steps for visit in step.beam] + ([state.optimum] if state.optimum else [])
    limits = state.constraints
    return {
        "variables": write_schema(state.schema),
        **write_source(state.source),
        "method": state.method,
        "criterion": state.criterion,
        "rule": state.rule,
        "k": encode(state.k),
        "required": limits.required,
        "forbidden": limits.forbidden,
        "max_set_size": encode(limits.max_set_size),
        "pseudo_count": state.pseudo_count,
        "start_reason": state.start_reason,
        "stop_reason": state.stop_reason,
        "examined": encode(state.examined),
        "steps": [{"models": len(step.beam), "moves": len(step.candidates)} for step in state.steps],
        "models": [{"sets": visit.sets or None, "moved": visit.move is not None} for visit in visits],
        "scores": write_scores([visit.scores for visit in visits]),
        "taken": _write_moves([visit.move for visit in visits if visit.move]),
        "moves": _write_moves(moves),
    }


def _write_moves(moves: Sequence[Move]) -> Document:
    def column(name: str, dtype: type) -> np.ndarray:
        return np.array([getattr(move, name) for move in moves], dtype)

    return {
        "pair": column("pair", np.int32).reshape(-1, 2),
        "set_size": np.array([len(move.members) for move in moves], np.int32),
        "set": np.array([j for move in moves for j in move.members], np.int32),
        "adds": column("adds", bool),
        "exchange": column("is_exchange", bool),
        "parent": column("parent", np.int32),
        **{key: column(key, np.float64) for key in ("cost", "change", "statistic", "p_value")},
        "test_df": encode([move.test_df for move in moves]),
        "dropped": [move.dropped for move in moves],
        "skipped": [move.skipped for move in moves],
        "scores": write_scores([move.scores for move in moves]),
    }


def read_search(document: Section) -> Search:
    schema, method = read_labelled(document), document.choice("method", ("greedy", "exhaustive", "stepwise"))
    source, size = read_source(document, schema), len(schema)
    rule = document.choice("rule", ("chordal", "published", *["network"] * (method == "stepwise")))
    visits, moves = _read_visits(document, size), _read_moves(document.section("moves"), size)
    soundness = Soundness(source, ())
    for visit in track(visits, "Checking the models", len(visits)):
        # The chordal rule goes on from these models, and relies on it.
        document.require(method != "greedy" or rule == "published" or has_rip(visit.sets), "models", "be decomposable")
        is_held = isinstance(source, Cells) or all(map(source.holds, visit.sets))
        if is_held and (rule != "network" or soundness.doubtful(visit.sets) is not None):
            require_defined(check_defined, source, visit.sets)
    steps, visits_left, moves_left = [], iter(visits), iter(moves)
    for row in document.sections("steps"):
        kept, ranked = row.number("models", int, 1, len(visits)), row.number("moves", int, 0, len(moves))
        steps.append(Step(tuple(islice(visits_left, kept)), tuple(islice(moves_left, ranked))))
        row.require(len(steps[-1].beam) == kept, "models", "not count more than there are")
        row.require(len(steps[-1].candidates) == ranked, "moves", "not count more than there are")
    optimum, rejected = next(visits_left, None), tuple(moves_left)
    document.require(next(visits_left, None) is None, "models", "be those of the steps, and at most one optimum")
    later = [(*step.candidates, *(visit.move for visit in step.beam if visit.move)) for step in steps[1:]]
    for step, following in zip(steps, [*later, rejected], strict=True):
        document.require(all(move.parent < len(step.beam) for move in following), "moves/parent", "be in the beam")
    first, is_whole = visits[0].sets, all(visit.sets for visit in visits)
    if method == "stepwise" and rule != "network" and not is_whole:
        is_whole = bool(first) and has_rip(first) and optimum is None and _stays_chordal(steps, size)
    document.require(is_whole, "models", "have their sets, or follow from moves that keep them decomposable")
    state = SearchState(
        source=source,
        method=method,
        criterion=document.choice("criterion", ("kl", "bic", "aic")),
        constraints=_read_constraints(document, size),
        pseudo_count=document.number("pseudo_count", float, 0, FINITE),
        steps=tuple(steps),
        rule=rule,
        k=document.number("k", int, 1),
        stop_reason=document.value("stop_reason", str),
        rejected=rejected,
        optimum=optimum,
        examined=document.number("examined", int, 0, FINITE),
        start_reason=document.value("start_reason", str) if document.has("start_reason") else "",
    )
    return GreedySearch(state) if method == "greedy" else Search(state)


def _read_constraints(document: Section, size: int) -> Constraints:
    def edges(key: str) -> Sets:
        pairs = as_sets(document, key, document.value(key), size)
        document.require(all(len(pair) == 2 for pair in pairs), key, "hold pairs")
        return pairs

    largest = document.number("max_set_size", int, 1) if document.has("max_set_size") else None
    return Constraints(edges("required"), edges("forbidden"), largest)


def _read_visits(document: Section, size: int) -> list[Visit]:
    models, taken = document.sections("models"), _read_moves(document.section("taken"), size)
    moved, moves = [model.value("moved", bool) for model in models], iter(taken)
    document.require(sum(moved) == len(taken), "taken", "have a move for each model that was moved to")
    scores = read_scores(document.section("scores"), len(models))
    return [
        Visit(read_structure(model, size) if model.has("sets") else (), own, next(moves) if has_move else None)
        for model, own, has_move in zip(models, scores, moved, strict=True)
    ]


def _read_moves(section: Section, size: int) -> list[Move]:
    pairs = section.array("pair", np.int32, (None, 2), (0, size - 1))
    n = len(pairs)
    lengths = section.array("set_size", np.int32, (n,), (2, size))
    members = section.array("set", np.int32, (int(lengths.sum()),), (0, size - 1))
    owner = np.repeat(np.arange(n), lengths)
    section.require(((np.diff(members) > 0) | (np.diff(owner) > 0)).all(), "set", "be ascending within a move")
    is_inside = all(np.count_nonzero(members == ends[owner]) == n for ends in pairs.T)
    section.require(is_inside and (pairs[:, 0] < pairs[:, 1]).all(), "pair", "be two variables of its set, ascending")
    flat = iter(members.tolist())
    columns: dict[str, Any] = {
        "pair": map(tuple, pairs.tolist()),
        "members": (tuple(islice(flat, length)) for length in lengths.tolist()),
        "adds": section.array("adds", bool, (n,)).tolist(),
        "parent": section.array("parent", np.int32, (n,), (0, 2**31 - 1)).tolist(),
        **{key: read_numbers(section, key, n) for key in ("cost", "change", "statistic")},
        "p_value": section.array("p_value", np.float64, (n,)).tolist(),
        "test_df": read_sizes(section, "test_df", n),
        "dropped": (as_sets(section, "dropped", sets, size) for sets in section.items("dropped", list, n)),
        "skipped": section.items("skipped", str, n),
        "scores": read_scores(section.section("scores"), n),
    }
    if section.has("exchange"):
        columns["is_exchange"] = section.array("exchange", bool, (n,)).tolist()
    rows = track(zip(*columns.values(), strict=True), "Reading the moves", n)
    return [Move(**dict(zip(columns, row, strict=True))) for row in rows]


def _stays_chordal(steps: Sequence[Step], size: int) -> bool:
    """Whether the first candidate of each step of a stepwise search leads to a decomposable model again."""
    graph, everything = graph_of(steps[0].beam[0].sets, size), set(range(size))
    for step in track(steps[1:], "Checking the steps", len(steps) - 1):
        if sets := step.beam[0].sets:
            if not has_rip(sets):
                return False
            graph = graph_of(sets, size)
            continue
        if not step.candidates:
            return False
        a, b = step.candidates[0].pair
        shared = graph[a] & graph[b]
        if b in graph[a]:
            if missing_edges(graph, shared):
                return False
        elif b in reachable(graph, [a], common_neighbours(graph, shared) if shared else everything):
            return False
        toggle(graph, (a, b))
    return True
