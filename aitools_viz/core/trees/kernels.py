"""The compiled loops that grow a tree: group a node's rows by value, score the splits, and carry out the best.

An *entry* is a sampled row packed as row << 32 | class << 12 | weight, and a node owns a slice of the entries.
A *cell* counts the rows of one value and one class as distinct rows << 32 | weight, so one addition sums both.
Gains are kept in rows, as the text's gain₁ is: divide by the node's weight for the gain proper.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from aitools_viz.core.trees.tree import LEAF, SINGLE, SUBSET, THRESHOLD

GINI, ENTROPY, MISCLASSIFICATION = range(3)
# How a variable's candidates are listed: cuts of its values in order, each label against the rest, every subset of
# its labels, or cuts of its labels in the order of one class's share.
CUTS, SINGLES, SUBSETS, SHARES = range(4)
TODO, SPLIT, FORCED, PURE, MAX_DEPTH, FEW_ROWS, LOW_MISCLASSIFICATION, NO_SPLIT, LOW_GAIN, PRUNED = range(10)

EXHAUSTIVE_LABELS = 10
TIE = 1e-12
ROW_SHIFT, CLASS_SHIFT = 32, 12
WEIGHT_MASK = (1 << CLASS_SHIFT) - 1
_LOW = (1 << 32) - 1

NODE = np.dtype(
    [("seed", "u8"), ("value", "f8")]
    + [(name, "i4") for name in ("variable", "left", "first", "last", "depth", "step", "after")]
    + [("kind", "i1"), ("status", "i1")],
    align=True,
)
COLUMN = np.dtype(
    [(name, "i8") for name in ("start", "levels", "method", "first_bit", "row_bits", "mask")]
    + [("is_label", "?"), ("has_holes", "?")],
    align=True,
)

# Every divisor is positive, and leaving out the check for zero keeps the loops free of branches.
kernel: Any = njit(cache=True, nogil=True, error_model="numpy")
# Widens a number, and keeps numba from compiling a callee once more for a literal argument.
_integer: Any = np.int64


class Rules(NamedTuple):
    """The tree's parameters, as plain numbers."""

    criterion: int
    max_features: int
    max_depth: int
    min_split: int
    min_leaf: int
    min_misclassification: float
    min_decrease: float


class Columns(NamedTuple):
    """The features as ranks. Rank r of a column is values[start + r], and `levels` is a hole."""

    words: np.ndarray
    """int64, with a row's rank of a variable at the bit first_bit + row * row_bits, under its mask."""
    about: np.ndarray
    values: np.ndarray
    xlogx: np.ndarray
    """x·log₂(x) for every count x."""


class Scratch(NamedTuple):
    """Working space. A group is the rows of a node that share a value."""

    cells: np.ndarray
    """Groups by the node's classes, flattened."""
    groups: np.ndarray
    """Rows RANK (each group's rank), ORDER (the groups by share), NATURAL (0, 1, 2, …) and GATHERED."""
    gains: np.ndarray
    bits: np.ndarray
    """Rows WORDS (a bit per rank), SUMMARY (a bit per word) and BEFORE (the groups before each word)."""
    classes: np.ndarray
    """Rows LOCAL (a class's position among those in the node), then cells: WHOLE, TOTAL (without holes), LEFT."""


RANK, ORDER, NATURAL, GATHERED = range(4)
WORDS, SUMMARY, BEFORE = range(3)
LOCAL, WHOLE, TOTAL, LEFT = range(4)


@kernel
def _mix(seed: Any, salt: Any) -> Any:
    """SplitMix64: a random number that depends on nothing but the two arguments.

    Twin: `tests/reference/trees.py::learn`.
    """
    z = seed + (np.uint64(salt) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def _popcount(word: Any) -> Any:
    """The number of set bits. LLVM turns this pattern into one instruction.

    Twin: `tests/reference/trees.py::gains`.
    """
    x = np.uint64(word)
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return _integer((x * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def _rank(words: Any, at: tuple[int, int, int], entry: int) -> Any:
    """An entry's rank, given its column's first_bit, row_bits and mask.

    Twin: `tests/reference/trees.py::goes_left`.
    """
    bit = at[0] + (entry >> ROW_SHIFT) * at[1]
    return (words[np.uint64(bit >> 6)] >> (bit & 63)) & at[2]


@kernel
def _gather(words: Any, at: tuple[int, int, int], entries: Any, groups: Any) -> bool:
    """Fetch the rank of each entry, and tell whether they differ. In a loop of their own, the cache misses overlap.

    Twin: `tests/reference/trees.py::gains`.
    """
    first_bit, row_bits, mask = at
    first, differences = _rank(words, at, entries[0]), 0
    if row_bits & 63:
        for i in range(len(entries)):
            groups[GATHERED, i] = rank = _rank(words, at, entries[i])
            differences |= rank ^ first
    else:  # Rows of whole words take fewer instructions, so that more misses are in flight.
        word, stride, shift = first_bit >> 6, row_bits >> 6, first_bit & 63
        for i in range(len(entries)):
            groups[GATHERED, i] = rank = (words[np.uint64(word + (entries[i] >> ROW_SHIFT) * stride)] >> shift) & mask
            differences |= rank ^ first
    return differences != 0


@kernel
def _group_two_by_two(
    words: Any, at: Any, entries: Any, first_class: int, cells: Any, groups: Any, classes: Any
) -> int:
    """Fill the four cells of two ranks and two classes. Sums in registers do not wait for each other.

    Twin: `tests/reference/trees.py::gains`.
    """
    both, second = 0, 0
    for i in range(len(entries)):
        entry = entries[i]
        cell = ((1 << 32) | (entry & WEIGHT_MASK)) * _rank(words, at, entry)
        both += cell
        second += cell * ((entry & _LOW) >> CLASS_SHIFT != first_class)
    cells[2], cells[3] = both - second, second
    cells[0], cells[1] = classes[WHOLE, 0] - cells[2], classes[WHOLE, 1] - cells[3]
    groups[RANK, 0], groups[RANK, 1] = 0, 1
    return 2 if 0 < both >> 32 < len(entries) else 1


@kernel
def _group_by_counting(levels: int, entries: Any, width: int, cells: Any, groups: Any, classes: Any) -> int:
    """Fill a row of cells for each gathered rank, in order, where there are more rows than ranks.

    Twin: `tests/reference/trees.py::gains`.
    """
    for i in range((levels + 1) * width):
        cells[i] = 0
    for i in range(len(entries)):
        entry = entries[i]
        cell = groups[GATHERED, i] * width + classes[LOCAL, (entry & _LOW) >> CLASS_SHIFT]
        cells[np.uint64(cell)] += (1 << 32) | (entry & WEIGHT_MASK)
    count = 0
    for rank in range(levels + 1):
        seen = 0
        for k in range(width):
            cell = cells[np.uint64(rank * width + k)]
            cells[np.uint64(count * width + k)] = cell
            seen |= cell
        groups[RANK, np.uint64(count)] = rank
        count += seen != 0
    return count


@kernel
def _group_by_bits(levels: int, entries: Any, width: int, cells: Any, groups: Any, classes: Any, bits: Any) -> int:
    """The same without a sort, where ranks are sparse: mark them in a bitmap, and count the marks below each.

    Twin: `tests/reference/trees.py::gains`.
    """
    for i in range(len(entries)):
        rank = _integer(groups[GATHERED, i])
        bits[WORDS, rank >> 6] |= 1 << (rank & 63)
        bits[SUMMARY, rank >> 12] |= 1 << ((rank >> 6) & 63)
    count = 0
    for block in range((levels >> 12) + 1):
        marked = bits[SUMMARY, block]
        bits[SUMMARY, block] = 0
        while marked:
            word = np.uint64(block * 64 + _popcount(~marked & (marked - 1)))
            marked &= marked - 1
            bits[BEFORE, word] = count
            count += _popcount(bits[WORDS, word])
    for i in range(count * width):
        cells[i] = 0
    for i in range(len(entries)):
        entry, rank = entries[i], _integer(groups[GATHERED, i])
        group = bits[BEFORE, rank >> 6] + _popcount(bits[WORDS, rank >> 6] & ((1 << (rank & 63)) - 1))
        groups[RANK, np.uint64(group)] = rank
        cell = group * width + classes[LOCAL, (entry & _LOW) >> CLASS_SHIFT]
        cells[np.uint64(cell)] += (1 << 32) | (entry & WEIGHT_MASK)
    for group in range(count):
        bits[WORDS, _integer(groups[RANK, group]) >> 6] = 0
    return count


@kernel
def _score(
    method: int,
    count: int,
    width: int,
    criterion: int,
    min_leaf: int,
    xlogx: Any,
    cells: Any,
    groups: Any,
    gains: Any,
    classes: Any,
) -> tuple[int, float]:
    """Fill in the gains, with −1 where a side is too small. Returns the number of candidates and the best gain.

    Twin: `tests/reference/trees.py::gains`.
    """
    order = ORDER if method == SHARES else NATURAL
    everything, squares, logs, largest = 0, 0, 0.0, 0
    for k in range(width):
        everything += classes[TOTAL, k]
        classes[LEFT, k] = 0
        total = classes[TOTAL, k] & _LOW
        squares, logs, largest = squares + total * total, logs + xlogx[total], max(largest, total)
    weight, max_rows, best = everything & _LOW, (everything >> 32) - min_leaf, -1.0

    if width == 2 and criterion == GINI and (method == CUTS or method == SHARES):  # noqa: SIM109
        total_a, total_b, a, b = classes[TOTAL, 0] & _LOW, classes[TOTAL, 1] & _LOW, 0, 0
        scale = 2.0 / weight
        for candidate in range(count - 1):
            group = _integer(groups[order, candidate])
            a, b = a + cells[2 * group], b + cells[2 * group + 1]
            left, rows = (a + b) & _LOW, (a + b) >> 32
            contrast = float((a & _LOW) * total_b - (b & _LOW) * total_a)
            gain = scale * contrast * contrast / (left * (weight - left))
            gains[candidate] = gain if (rows >= min_leaf) & (rows <= max_rows) else -1.0
            best = max(best, gains[candidate])
        return count - 1, best

    candidates = (1 << (count - 1)) - 1 if method == SUBSETS else count - (method != SINGLES or count == 2)
    for candidate in range(candidates):
        keep, sign = int(method != SINGLES), 1
        if method == SUBSETS:  # In Gray code, one label changes sides from a subset to the next.
            group = _popcount(candidate & ~(candidate + 1))
            sign = 1 - 2 * (((candidate + 1) >> (group + 1)) & 1)
        else:
            group = _integer(groups[order, candidate])
        side, left_part, right_part, both = 0, 0, 0, 0.0
        for k in range(width):
            cell = keep * classes[LEFT, k] + sign * cells[np.uint64(group * width + k)]
            classes[LEFT, k] = cell
            side += cell
            a, b = cell & _LOW, (classes[TOTAL, k] - cell) & _LOW
            if criterion == GINI:
                left_part, right_part = left_part + a * a, right_part + b * b
            elif criterion == ENTROPY:
                both += xlogx[a] + xlogx[b]
            else:
                left_part, right_part = max(left_part, a), max(right_part, b)
        left, rows = side & _LOW, side >> 32
        if criterion == GINI:
            gain = left_part / left + right_part / (weight - left) - squares / weight
        elif criterion == ENTROPY:
            gain = both - xlogx[left] - xlogx[weight - left] - logs + xlogx[weight]
        else:
            gain = float(left_part + right_part - largest)
        gains[candidate] = max(gain, 0.0) if (rows >= min_leaf) & (rows <= max_rows) else -1.0
        best = max(best, gains[candidate])
    return candidates, best


@kernel
def _order_by_share(target: int, count: int, width: int, cells: Any, groups: Any, shares: Any) -> None:
    """Shell-sort the groups by their share of one class.

    Twin: `tests/reference/trees.py::splits`.
    """
    for group in range(count):
        weight = 0
        for k in range(width):
            weight += cells[group * width + k] & _LOW
        shares[group] = (cells[group * width + target] & _LOW) / weight
        groups[ORDER, group] = group
    gap = count
    while gap > 1:
        gap = (gap // 3) | 1
        for i in range(gap, count):
            moved, j = groups[ORDER, i], i
            while j >= gap and shares[groups[ORDER, j - gap]] > shares[moved]:
                groups[ORDER, j] = groups[ORDER, j - gap]
                j -= gap
            groups[ORDER, j] = moved


@kernel
def _choose_subsets(count: int, width: int, rules: Rules, xlogx: Any, scratch: Scratch) -> int:
    """Decide between all subsets and an order by share, and leave the best such order in the scratch space.

    Twin: `tests/reference/trees.py::splits`.
    """
    cells, groups, gains, _, classes = scratch
    criterion, observed, shares = rules.criterion, 0, _integer(SHARES)
    for k in range(width):
        observed += classes[TOTAL, k] & _LOW != 0
    if observed > 2 and count <= EXHAUSTIVE_LABELS:
        return SUBSETS
    best_target, best = _integer(0), -2.0
    for target in range(width):
        if classes[TOTAL, target] & _LOW:
            _order_by_share(target, count, width, cells, groups, gains)
            gain = _score(shares, count, width, criterion, rules.min_leaf, xlogx, cells, groups, gains, classes)[1]
            if observed <= 2:
                # This order holds the best subset of all, but not always the best of those that are large enough.
                free = _score(shares, count, width, criterion, _integer(1), xlogx, cells, groups, gains, classes)[1]
                return SUBSETS if free > gain and count <= EXHAUSTIVE_LABELS else SHARES
            if gain > best:
                best_target, best = target, gain
    _order_by_share(best_target, count, width, cells, groups, gains)
    return SHARES


@kernel
def mark_left(method: int, candidate: int, count: int, width: int, cells: Any, groups: Any, flags: Any) -> None:
    """Flag the labels that a candidate sends left. In a subset, those that the node lacks join the heavier side.

    Twin: `tests/reference/trees.py::splits`.
    """
    if method == CUTS:
        for label in range(len(flags)):
            flags[label] = label < groups[RANK, candidate + 1]
        return
    gray, balance = (candidate + 1) ^ ((candidate + 1) >> 1), 0
    for weighing in (True, False):
        for i in range(count):
            group = groups[ORDER if method == SHARES else NATURAL, i]
            is_left = i <= candidate if method == SHARES else (gray >> i) & 1 == 1
            flags[groups[RANK, group]] = is_left
            for k in range(width * weighing):
                balance += (cells[group * width + k] & _LOW) * (1 if is_left else -1)
        for label in range(len(flags) * weighing):
            flags[label] = balance > 0


@kernel
def find_split(
    columns: Columns, rules: Rules, scratch: Scratch, entries: Any, counts: Any, seed: Any, pool: Any, flags: Any
) -> tuple[int, int, float, int, tuple[int, int, int]]:
    """Sample variables to the front of `pool`, and find their best split. The first of equally good ones wins.

    Returns its variable or −1, the rank at which it splits, its gain and the number of variables sampled; then, of the
    last variable tried, which the scratch space still describes, the method and the numbers of groups and candidates.

    Twin: `tests/reference/trees.py::learn`.
    """
    words, about, _, xlogx = columns
    cells, groups, gains, bits, classes = scratch
    width, first_class, tolerance = _integer(0), _integer(0), 0.0
    for k in range(len(counts)):
        classes[LOCAL, k], classes[WHOLE, width] = width, int(counts[k])
        width += counts[k] > 0
        first_class += width == 0
        tolerance += counts[k] * TIE
    classes[WHOLE, 0] += len(entries) << 32
    best_variable, best_rank, best_gain, sampled = -1, 0, -0.5, 0
    method, count, candidates = _integer(0), _integer(0), _integer(0)
    for i in range(len(pool)):
        j = i + ((_integer(_mix(seed, i + 2) >> np.uint64(33)) * (len(pool) - i)) >> 31)
        variable, pool[j] = pool[j], pool[i]
        column = about[variable]
        levels, method, count, candidates = column.levels, column.method, 0, 0
        at = (column.first_bit, column.row_bits, column.mask)
        if levels + column.has_holes == 2 and width == 2:
            count = _group_two_by_two(words, at, entries, first_class, cells, groups, classes)
        elif not _gather(words, at, entries, groups):
            continue
        elif levels < len(entries):
            count = _group_by_counting(levels, entries, width, cells, groups, classes)
        else:
            count = _group_by_bits(levels, entries, width, cells, groups, classes, bits)
        has_holes = groups[RANK, count - 1] == levels
        count -= has_holes
        if count < 2:
            continue
        for k in range(width):
            classes[TOTAL, k] = classes[WHOLE, k] - (cells[count * width + k] if has_holes else 0)
        if method == SUBSETS and count > 2:
            method = _choose_subsets(count, width, rules, xlogx, scratch)
        criterion, min_leaf = rules.criterion, rules.min_leaf
        candidates, gain = _score(method, count, width, criterion, min_leaf, xlogx, cells, groups, gains, classes)
        pool[sampled] = variable
        sampled += 1
        if gain >= 0 and gain > best_gain + tolerance:
            candidate = _integer(0)
            while gains[candidate] < gain - tolerance:
                candidate += 1
            best_variable, best_gain = variable, gain
            if method == SINGLES or not column.is_label:
                best_rank = groups[RANK, candidate + (method == CUTS)]
            else:
                mark_left(method, candidate, count, width, cells, groups, flags[:levels])
        if sampled == rules.max_features:
            break
    return best_variable, best_rank, best_gain, sampled, (method, count, candidates)


@kernel
def divide(
    columns: Columns, nodes: Any, counts: Any, entries: Any, spare: Any, flags: Any, parent: int, cut: int
) -> None:
    """Carry out the split written in `parent`, at rank `cut` or by `flags`. Both sides keep their rows in order.

    Twin: `tests/reference/trees.py::goes_left`.
    """
    node = nodes[parent]
    about, kind = columns.about[node.variable], node.kind
    words, at = columns.words, (about.first_bit, about.row_bits, about.mask)
    own, hole, low = entries[node.first : node.last], about.levels, cut if kind == SINGLE else 0
    high = cut + (kind == SINGLE)
    left, observed = 0, 0
    for i in range(len(own) * about.has_holes):
        rank = _rank(words, at, own[i])
        if rank != hole:
            observed += own[i] & WEIGHT_MASK
            left += (own[i] & WEIGHT_MASK) * (flags[rank] if kind == SUBSET else low <= rank < high)
    lefts, rights = 0, 0
    for i in range(len(own)):
        entry = own[i]
        rank = _rank(words, at, entry)
        if rank == hole:
            is_left = (_mix(~node.seed, entry >> ROW_SHIFT) >> np.uint64(11)) * 2.0**-53 * observed < left
        else:
            is_left = flags[rank] if kind == SUBSET else (low <= rank) & (rank < high)
        own[np.uint64(lefts)] = spare[np.uint64(rights)] = entry
        lefts, rights = lefts + is_left, rights + 1 - is_left
    for i in range(rights):
        own[np.uint64(lefts + i)] = spare[i]
    for side in range(2):
        child = nodes[node.left + side]
        child.seed, child.depth = _mix(node.seed, side), node.depth + 1
        child.after = node.after if side else node.left + 1
        child.first = node.first + side * lefts
        child.last = node.last if side else node.first + lefts
        child.kind, child.status, child.variable, child.left, child.value = LEAF, TODO, -1, -1, 0.0
    small, large = node.left + (rights < lefts), node.left + (rights >= lefts)
    for k in range(counts.shape[1]):
        counts[small, k] = 0
    for i in range(nodes[small].first, nodes[small].last):
        counts[small, (entries[i] & _LOW) >> CLASS_SHIFT] += entries[i] & WEIGHT_MASK
    for k in range(counts.shape[1]):
        counts[large, k] = counts[parent, k] - counts[small, k]


@kernel
def grow(
    columns: Columns,
    rules: Rules,
    scratch: Scratch,
    arrays: tuple[Any, Any, Any, Any],
    sizes: tuple[int, int, int],
    limits: tuple[int, int, int, int],
    depth_first: bool,
) -> tuple[int, int, int, int]:
    """Algorithm 2, on the nodes from `start` on, until the steps, the budget of rows or the arrays run out.

    Nodes go by id, or depth first, where `after` is the node that follows a subtree.
    Returns the next node to look at, and the new numbers of nodes, subset flags and steps.

    Twin: `tests/reference/trees.py::learn`.
    """
    nodes, counts, entries, subsets = arrays
    size, used, steps = sizes
    start, last_step, budget, max_labels = limits
    pool, spare = np.empty(len(columns.about), np.int64), np.empty(len(entries), np.int64)
    root_weight = 0.0
    for k in range(counts.shape[1]):
        root_weight += counts[0, k]
    while start < size and steps < last_step and budget > 0 and size + 2 <= len(nodes):
        if used + max_labels > len(subsets):
            break
        node, parent = nodes[start], start
        start = node.after if depth_first else start + 1
        if node.status != TODO:
            continue
        node.step = steps
        steps += 1
        weight, largest, rows = 0.0, 0.0, node.last - node.first
        for k in range(counts.shape[1]):
            weight, largest = weight + counts[parent, k], max(largest, counts[parent, k])
        if largest == weight:
            node.status = PURE
        elif node.depth >= rules.max_depth:
            node.status = MAX_DEPTH
        elif rows < rules.min_split:
            node.status = FEW_ROWS
        elif (weight - largest) / weight <= rules.min_misclassification:
            node.status = LOW_MISCLASSIFICATION
        else:
            budget -= rows
            own, flags = entries[node.first : node.last], subsets[used:]
            for j in range(len(pool)):
                pool[j] = j
            variable, cut, gain, _, _ = find_split(columns, rules, scratch, own, counts[parent], node.seed, pool, flags)
            if variable < 0 or gain / root_weight < rules.min_decrease:
                node.status = NO_SPLIT if variable < 0 else LOW_GAIN
                continue
            about = columns.about[variable]
            node.status, node.variable, node.left = SPLIT, variable, size
            node.kind = SINGLE if about.method == SINGLES else SUBSET if about.is_label else THRESHOLD
            node.value = used if node.kind == SUBSET else columns.values[about.start + cut]
            divide(columns, nodes, counts, entries, spare, flags, parent, cut)
            start = size if depth_first else start
            size, used = size + 2, used + about.levels * (node.kind == SUBSET)
    return start, size, used, steps
