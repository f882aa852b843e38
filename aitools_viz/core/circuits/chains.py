"""Laying circuits end to end, and cutting them out again."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from aitools_viz.core.circuits.arrays import CircuitArrays, CircuitBuilder

_DTYPES = {name: array.dtype for name, array in vars(CircuitBuilder().finish()).items() if name != "trusted"}


class Chain:
    """Circuits laid end to end as they arrive. A bytearray grows in place, so a forest is never held twice."""

    def __init__(self) -> None:
        self.roots: list[int] = []
        self._buffers = {name: bytearray(8 if name.endswith("_start") else 0) for name in _DTYPES}

    def add(self, part: CircuitArrays) -> None:
        self._append(part, self._count("kind"))
        self.roots.append(self._count("kind") - 1)

    def finish(self, top: CircuitArrays) -> CircuitArrays:
        """Add nodes that already know their children by their ids in the chain."""
        self._append(top, 0)
        arrays = {name: np.frombuffer(buffer, _DTYPES[name]) for name, buffer in self._buffers.items()}
        return CircuitArrays(**arrays, trusted=True)

    def _count(self, name: str) -> int:
        return len(self._buffers[name]) // _DTYPES[name].itemsize

    def _append(self, part: CircuitArrays, shift: int) -> None:
        arrays = vars(part) | {
            "children": part.children + shift,
            "edge_start": part.edge_start[1:] + self._count("children"),
            "parameter_start": part.parameter_start[1:] + self._count("parameters"),
        }
        for name, buffer in self._buffers.items():
            buffer += np.ascontiguousarray(arrays[name], _DTYPES[name]).data


def mean_of(circuits: Iterable[CircuitArrays]) -> CircuitArrays:
    """One or more proper circuits that all have an `origin`, under a sum of equal weights."""
    chain, builder = Chain(), CircuitBuilder()
    for circuit in circuits:
        chain.add(circuit)
    builder.sum(chain.roots, [1 / len(chain.roots)] * len(chain.roots))
    return chain.finish(replace(builder.finish(), origin=np.array([-1])))


def cut_out(chain: CircuitArrays, first: int, last: int) -> CircuitArrays:
    """The nodes first:last, which have all their children among them, with their ids counted from 0."""
    edge_start, parameter_start = chain.edge_start[first : last + 1], chain.parameter_start[first : last + 1]
    edges = slice(edge_start[0], edge_start[-1])
    return CircuitArrays(
        chain.kind[first:last].copy(),
        chain.variable[first:last].copy(),
        edge_start - edge_start[0],
        chain.children[edges] - np.int32(first),
        chain.weights[edges].copy(),
        parameter_start - parameter_start[0],
        chain.parameters[parameter_start[0] : parameter_start[-1]].copy(),
        trusted=chain.trusted,
    )
