"""Leaves of too few rows to be fitted alone, pooled with the nearest others of their class.

The pools and the larger leaves share no row, so no sum or difference of their means gives one away.
"""

import numpy as np

from aitools_viz.core.circuits.arrays import runs, starts
from aitools_viz.core.circuits.moments import Nest
from aitools_viz.core.compiling.kernel import kernel


def pooled(nest: Nest, fewest: int, classes: np.ndarray | None = None) -> tuple[Nest, np.ndarray]:
    """The groups, of which only leaves have members, and then the pools, each below its leaves' common ancestor.

    Also gives the group that stands for each of the old ones.
    """
    above, sizes = nest.parent, nest.last - nest.first
    group, hosts = np.arange(len(above), dtype=np.int32), np.empty(len(above), np.int32)
    classes = np.zeros(len(above), np.int64) if classes is None else classes
    room = np.zeros((4, max(len(above), classes.max() + 1)), np.int64)
    count = _pool(above, (sizes * (sizes < fewest)).astype(np.int32), classes, fewest, group, hosts, room)
    leaves = np.flatnonzero(sizes)
    leaves = leaves[np.argsort(group[leaves], kind="stable")]
    places = runs(nest.first[leaves], sizes[leaves])
    ends = starts(np.bincount(group, sizes, len(above) + count).astype(np.int64)).astype(np.int32)
    return Nest(np.append(above, hosts[:count]), ends[:-1], ends[1:], nest.members[places], nest.copies[places]), group


@kernel
def _pool(
    above: np.ndarray,
    sizes: np.ndarray,
    classes: np.ndarray,
    fewest: int,
    group: np.ndarray,
    hosts: np.ndarray,
    room: np.ndarray,
) -> int:
    """Pass each small leaf upwards until it meets enough rows of its class. Gives the number of pools.

    Twin: `tests/reference/leaves.py::pools`.
    """
    # The leaves that wait at a node are a linked list.
    head, following, rows, pool_of = room[0], room[1], room[2], room[3]
    count = 0
    for node in range(len(above) - 1, -1, -1):
        first = node if sizes[node] else head[node]
        leaf = first
        while leaf:
            rows[classes[leaf]] = pool_of[classes[leaf]] = 0
            leaf = following[leaf]
        leaf = first
        while leaf:
            rows[classes[leaf]] += sizes[leaf]
            leaf = following[leaf]
        leaf = first
        while leaf:
            own, after = classes[leaf], following[leaf]
            if rows[own] >= fewest:
                if not pool_of[own]:
                    pool_of[own], hosts[count] = len(above) + count, node
                    count += 1
                group[leaf] = pool_of[own]
            elif node:
                following[leaf], head[above[node]] = head[above[node]], leaf
            leaf = after
    return count
