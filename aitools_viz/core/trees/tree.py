"""A grown decision tree, frozen into flat arrays."""

from dataclasses import dataclass, replace

import numpy as np

LEAF, THRESHOLD, SINGLE, SUBSET = range(4)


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
    """float64, nodes by classes: the node's rows of each class, a row counting as often as it was sampled."""
    first: np.ndarray
    """int32: the node holds rows[first:last]."""
    last: np.ndarray
    rows: np.ndarray
    """int32: the distinct training rows that the tree was grown on. Empty when they are not known."""
    weights: np.ndarray
    """int32: how often each entry of `rows` was sampled."""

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
    )


def without_rows(tree: Tree) -> Tree:
    """Which leaves hold a row in each of a hundred trees would give the row away."""
    nowhere, nothing = np.zeros(len(tree), np.int32), np.empty(0, np.int32)
    return replace(tree, first=nowhere, last=nowhere, rows=nothing, weights=nothing)


def node_weights(tree: Tree) -> np.ndarray:
    """Each node's rows, a row counting as often as it was sampled."""
    return np.einsum("nk->n", tree.counts)


def class_shares(tree: Tree) -> np.ndarray:
    """Nodes by classes: what each node predicts. A node without rows predicts all classes alike."""
    totals = node_weights(tree)
    shares = tree.counts / np.where(totals > 0, totals, 1)[:, np.newaxis]
    shares[totals == 0] = 1 / shares.shape[1]
    return shares


def same_tree(one: Tree, other: Tree) -> bool:
    """Whether two trees have the same splits and counts."""
    fields = ("kind", "variable", "value", "left", "subsets", "counts")
    return all(np.array_equal(getattr(one, name), getattr(other, name)) for name in fields)
