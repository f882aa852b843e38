"""A grown decision tree, frozen into flat arrays."""

from dataclasses import dataclass, field, replace

import numpy as np

LEAF, THRESHOLD, SINGLE, SUBSET = range(4)
BOTH_SIDES, LEFT_SIDE, RIGHT_SIDE = range(3)


@dataclass(frozen=True, eq=False)
class Tree:
    """Arrays by node id. The root is node 0, and a child's id is above its parent's.

    A row goes left when x < value (THRESHOLD), when x == value (SINGLE), or when subsets[int(value) + x] is true
    (SUBSET, which holds a flag for every label of its variable). Thresholds are only ever on continuous variables.
    """

    kind: np.ndarray
    """int8: LEAF, THRESHOLD, SINGLE or SUBSET."""
    variable: np.ndarray
    """int32: the split variable's position in the schema, and -1 in a leaf."""
    value: np.ndarray
    """float64: the threshold, the label's code, or where the node's flags start in `subsets`."""
    left: np.ndarray
    """int32: the left child, and -1 in a leaf. The right child is left + 1."""
    subsets: np.ndarray
    """bool: the flags of all subset splits, end to end."""
    counts: np.ndarray
    """float64, nodes by classes: the weight of the node's rows of each class. A tree without classes has one column."""
    first: np.ndarray
    """int32: the node holds rows[first:last]."""
    last: np.ndarray
    rows: np.ndarray
    """int32: the distinct training rows that the tree was grown on. Empty when they are not known."""
    weights: np.ndarray
    """How often each entry of `rows` was sampled, as int32; or as float64, that times its own weight."""
    moments: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """float64, nodes by (mean, variance) of a numeric target. Any other tree has no columns."""
    holes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int8))
    """int8: the side to which a split sends a hole. One that has only holes on its right lets every value go left."""

    def __post_init__(self) -> None:
        if not self.moments.size:
            object.__setattr__(self, "moments", np.empty((len(self), 0)))
        if not self.holes.size:
            object.__setattr__(self, "holes", np.full(len(self), BOTH_SIDES, np.int8))

    @property
    def is_regression(self) -> bool:
        return self.moments.size > 0

    def __len__(self) -> int:
        return len(self.kind)


def parents(tree: Tree) -> np.ndarray:
    """Each node's parent, and -1 for the root."""
    found = np.full(len(tree), -1, dtype=np.int32)
    inner = np.flatnonzero(tree.kind != LEAF)
    found[tree.left[inner]] = found[tree.left[inner] + 1] = inner
    return found


def depths(tree: Tree) -> np.ndarray:
    """Each node's distance from the root, found by doubling the jump to an ancestor."""
    above = np.maximum(parents(tree), 0)
    found = np.minimum(np.arange(len(tree)), 1)
    while above.any():
        found, above = found + found[above], above[above]
    return found


def path_to(tree: Tree, node: int) -> list[int]:
    """The nodes from the root down to `node`."""
    above, path = parents(tree), [int(node)]
    while path[-1] > 0:
        path.append(int(above[path[-1]]))
    return path[::-1]


def split_order(tree: Tree) -> np.ndarray:
    """The split nodes in the order in which they were split, which is that of their children's ids."""
    return parents(tree)[1::2]


def after_splits(tree: Tree, splits: int) -> Tree:
    """The tree as it stood after its first `splits` splits. Its nodes keep their ids."""
    size = 2 * splits + 1
    is_split = (tree.kind[:size] != LEAF) & (tree.left[:size] < size)
    return replace(
        tree,
        kind=np.where(is_split, tree.kind[:size], LEAF),
        variable=np.where(is_split, tree.variable[:size], -1),
        value=np.where(is_split, tree.value[:size], 0.0),
        left=np.where(is_split, tree.left[:size], -1),
        counts=tree.counts[:size],
        first=tree.first[:size],
        last=tree.last[:size],
        moments=tree.moments[:size],
        holes=np.where(is_split, tree.holes[:size], np.int8(BOTH_SIDES)),
    )


def levels(tree: Tree) -> list[np.ndarray]:
    """The split nodes, depth by depth."""
    found, nodes = [], np.zeros(1, dtype=np.int32)
    while len(inner := nodes[tree.kind[nodes] != LEAF]):
        found.append(inner)
        nodes = np.concatenate([tree.left[inner], tree.left[inner] + 1])
    return found


def summed_upwards(tree: Tree, in_leaves: np.ndarray) -> np.ndarray:
    """For each node, the sum of what the leaves below it have."""
    sums = in_leaves.copy()
    for inner in reversed(levels(tree)):
        sums[inner] = sums[tree.left[inner]] + sums[tree.left[inner] + 1]
    return sums


def of_nodes(tree: Tree, nodes: np.ndarray, left: np.ndarray, sizes: np.ndarray) -> Tree:
    """The tree of these nodes, with their new left children or −1. `sizes` has each variable's number of labels."""
    is_split = left >= 0
    kind, value = np.where(is_split, tree.kind[nodes], LEAF).astype(np.int8), np.where(is_split, tree.value[nodes], 0.0)
    variable = np.where(is_split, tree.variable[nodes], -1).astype(np.int32)
    subsets = repacked_flags(kind, variable, value, left, tree.subsets, sizes)
    holes = np.where(is_split, tree.holes[nodes], BOTH_SIDES).astype(np.int8)
    own = tree.counts[nodes], tree.first[nodes], tree.last[nodes], tree.rows, tree.weights, tree.moments[nodes]
    return Tree(kind, variable, value, left.astype(np.int32), subsets, *own, holes)


def repacked_flags(
    kind: np.ndarray, variable: np.ndarray, value: np.ndarray, left: np.ndarray, subsets: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """The flags of the subset splits, in the order of those splits and without gaps. `value` is changed to match."""
    owners = np.flatnonzero(kind == SUBSET)
    owners = owners[np.argsort(left[owners])]
    lengths = sizes[variable[owners]]
    starts = np.cumsum(lengths) - lengths
    moved_by = np.repeat(value[owners].astype(np.int64) - starts, lengths)
    value[owners] = starts
    return subsets[np.arange(len(moved_by)) + moved_by]


def without_rows(tree: Tree) -> Tree:
    """Which leaves hold a row in each of a hundred trees would give the row away."""
    nowhere, nothing = np.zeros(len(tree), np.int32), np.empty(0, np.int32)
    return replace(tree, first=nowhere, last=nowhere, rows=nothing, weights=nothing)


def with_constant(tree: Tree, classes: int, y: float) -> Tree:
    """A density tree as one that predicts the same class code everywhere, or without `classes` the same number."""
    if classes:
        return replace(tree, counts=tree.counts * (np.arange(classes) == y))
    return replace(tree, moments=np.tile([y, 0.0], (len(tree), 1)))


def node_weights(tree: Tree) -> np.ndarray:
    """The weight of each node's rows."""
    return np.einsum("nk->n", tree.counts)


def node_predictions(tree: Tree) -> np.ndarray:
    """Nodes by classes, with their shares, or by one column of means. A node without rows has all classes alike."""
    if tree.is_regression:
        return tree.moments[:, :1]
    totals = node_weights(tree)
    shares = tree.counts / np.where(totals > 0, totals, 1)[:, np.newaxis]
    shares[totals == 0] = 1 / shares.shape[1]
    return shares


def same_tree(one: Tree, other: Tree) -> bool:
    """Whether two trees have the same splits, counts and moments."""
    return (
        same_splits(one, other)
        and np.array_equal(one.counts, other.counts)
        and np.array_equal(one.moments, other.moments)
    )


def same_splits(one: Tree, other: Tree) -> bool:
    fields = ("kind", "variable", "value", "left", "subsets", "holes")
    return all(np.array_equal(getattr(one, name), getattr(other, name)) for name in fields)
