"""A node's best split: sample variables, list the candidates of each, and have the scorer weigh them.

A *listing* is (method, groups, width). Where holes predict the target, they are its last group.
"""

import math
from typing import Any

from aitools_viz.core.compiling.kernel import called, kernel
from aitools_viz.core.trees.kernels import scorers
from aitools_viz.core.trees.kernels.grouping import group
from aitools_viz.core.trees.kernels.records import (
    CUTS,
    DENSITY,
    EXHAUSTIVE_LABELS,
    NATURAL,
    ORDER,
    RANK,
    SHARES,
    SINGLES,
    SQUARED_ERROR,
    SUBSETS,
    TOTAL,
    WHOLE,
    Columns,
    Rules,
    below,
    integer,
)
from aitools_viz.core.trees.tree import BOTH_SIDES, LEFT_SIDE, RIGHT_SIDE, SINGLE, SUBSET, THRESHOLD

_BEYOND_CHANCE = 3.09
"""The normal deviate that chance passes once in a thousand times."""
_FEWEST_HOLES = 3


@kernel
def find_split(
    columns: Columns, rules: Rules, s: Any, entries: Any, summary: Any, pool: Any, flags: Any, hurries: bool
) -> tuple[int, tuple[int, int, int], float, int, tuple[int, int, int], int]:
    """Sample variables to the front of `pool`, and find their best split. The first of equally good ones wins.

    `summary` is its counts, moments and record; and if the last search was of the same classes and these entries
    with a few more, those few. With `hurries`, a split that nothing could beat ends the search.
    Returns the split's variable or −1, what `read_candidate` says of it, its gain and the number of variables sampled;
    then the listing and the number of candidates of the last variable tried, which the scorer still describes.

    Twin: `tests/reference/trees.py::learn`.
    """
    counts, moments, node, dropped = summary
    criterion, cells, sums, gains = rules.criterion, s.cells, s.sums, s.gains
    seed, depth = node.seed, integer(node.depth)
    width, tolerance, ceiling = scorers.open_node(s, criterion, entries, counts, moments, seed)
    best_variable, best, best_gain, sampled = -1, (integer(0), integer(0), integer(0)), -math.inf, 0
    method, count, candidates = integer(0), integer(0), integer(0)
    has_slots = len(columns.lists) > 0 and len(pool) > 1
    if has_slots:
        scorers.open_flags(s, columns.lists, entries, dropped, width)
    for i in range(len(pool)):
        j = i + below(seed, i + 2, len(pool) - i)
        variable, pool[j] = pool[j], pool[i]
        column = columns.about[variable]
        method, candidates, slot = column.method, 0, column.slot if has_slots else -1
        count = group(s, criterion, columns.words, column, slot, entries, width)
        if count < 2:
            continue
        has_holes = s.groups[RANK, count - 1] == column.levels
        # Below a split that sorted the values and not the holes, the two differ for no reason of their own.
        is_tested = has_holes and rules.directs_holes and not (node.scattered >> (variable & 63)) & 1
        is_directed = is_tested and _holes_predict(s, criterion, entries, moments, (depth, count, width))
        skips_holes = has_holes and not is_directed
        count -= skips_holes
        if count < 2:
            continue
        for k in range(width):
            sums[TOTAL, k] = sums[WHOLE, k] - (cells[count * width + k] if skips_holes else 0)
        if is_directed and count == 2:
            method = CUTS
        elif method == SUBSETS and count > 2:
            method = _choose_subsets(s, criterion, rules.min_leaf, variable, count, width)
        candidates, gain = _score(s, criterion, rules.min_leaf, variable, (method, count, width), gains)
        # Subsets already have the holes on each side, and so do the single labels of a variable with two.
        if is_directed and ((method == CUTS and count > 2) or (method == SINGLES and count > 3)):
            more, other = _with_holes_left(s, rules, variable, (method, count, width), gains[candidates:])
            candidates, gain = candidates + more, max(gain, other)
        pool[sampled] = variable
        sampled += 1
        if gain >= 0 and gain > best_gain + tolerance:
            candidate = integer(0)
            while gains[candidate] < max(gain - tolerance, 0.0):
                candidate += 1
            best_variable, best_gain = variable, gain
            best = read_candidate(s, column.levels, column.is_label, (method, count, width), candidate, flags)
        if sampled == rules.max_features or (hurries and best_gain + tolerance / 2 >= ceiling):
            break
    return best_variable, best, best_gain, sampled, (method, count, width), candidates


@kernel
def read_candidate(
    s: Any, levels: int, is_label: bool, listing: Any, candidate: int, flags: Any
) -> tuple[int, int, int]:
    """A candidate's kind of split, the rank at which it splits, and the side of its holes.

    For a subset it flags the labels that go left. Those that the node lacks join the heavier side. A split at the rank
    `levels` has the holes alone on its right.

    Twin: `tests/reference/trees.py::splits`.
    """
    (method, count, width), groups = listing, s.groups
    is_directed = groups[RANK, count - 1] == levels
    side = integer(RIGHT_SIDE if is_directed else BOTH_SIDES)
    if method == CUTS or method == SINGLES:  # noqa: SIM109
        if is_directed and candidate >= count - (method == CUTS):
            candidate, side = candidate - count + (method == CUTS), LEFT_SIDE
        rank = integer(groups[RANK, candidate + (method == CUTS)])
        if method == SINGLES and rank < levels:
            return SINGLE, rank, side
    else:
        gray, balance, lefts, rank = (candidate + 1) ^ ((candidate + 1) >> 1), 0.0, 0, 0
        for turn in range(2):
            for i in range(count):
                own = integer(groups[ORDER if method == SHARES else NATURAL, i])
                flags[groups[RANK, own]] = is_left = i <= candidate if method == SHARES else (gray >> i) & 1 == 1
                balance += scorers.size_of(s, own, width)[1] * (1 if is_left else -1)
                lefts += is_left * turn
            for label in range(levels * (1 - turn)):
                flags[label] = balance > 0
        if not is_directed or (lefts > 1 if flags[levels] else lefts < count - 1):
            return SUBSET, rank, LEFT_SIDE if is_directed and flags[levels] else side
        rank = levels
    for label in range(levels * is_label):
        flags[label] = label < rank
    return SUBSET if is_label else THRESHOLD, rank, side


@called
def _holes_predict(s: Any, criterion: int, entries: Any, moments: Any, sizes: tuple[int, int, int]) -> bool:
    """The likelihood-ratio test of the target against being a hole, with the rows that the weights are worth."""
    depth, count, width = sizes
    holes, empty = scorers.size_of(s, count - 1, width)
    if min(holes, len(entries) - holes) < _FEWEST_HOLES:
        return False
    weight = squares = 0.0
    for i in range(len(entries)):
        own = scorers.weight_of(s, entries[i])
        weight, squares = weight + own, squares + own * own
    rows, first, share, statistic = weight * weight / squares, scorers.first_sum(s), empty / weight, 0.0
    if criterion == SQUARED_ERROR:
        between = scorers.amount(s, s.cells[count * width - 1]) ** 2 / (empty * (weight - empty))
        # Bartlett's correction keeps the level in a small node.
        statistic = -max(rows - 2.5, 0.0) * math.log(max(1.0 - between / moments[1], 1e-12))
    else:
        for k in range(first, width):
            whole, own = scorers.amount(s, s.sums[WHOLE, k]), scorers.amount(s, s.cells[(count - 1) * width + k])
            for seen, expected in (own, whole * share), (whole - own, whole * (1.0 - share)):
                statistic += 2.0 * rows / weight * seen * math.log(seen / expected) if seen > 0.0 else 0.0
    # Each level has up to twice the nodes of the last, and so each gets about half the chance.
    deviate = math.sqrt(_BEYOND_CHANCE * _BEYOND_CHANCE + 2.0 * math.log(2.0) * depth)
    # Wilson and Hilferty's approximation to a quantile of chi-square.
    freedom = max(width - first - 1, 1)
    spread = 2.0 / (9.0 * freedom)
    return statistic > freedom * (1.0 - spread + deviate * math.sqrt(spread)) ** 3


@called
def _score(s: Any, criterion: int, min_leaf: int, variable: int, listing: Any, gains: Any) -> tuple[int, float]:
    return scorers.score(s, criterion, min_leaf, variable, listing, gains)


@called
def _with_holes_left(s: Any, rules: Rules, variable: int, listing: Any, gains: Any) -> tuple[int, float]:
    """Score the values' own candidates, with the holes added to whichever group is the first on the left."""
    (method, count, width), cells = listing, s.cells
    holes = (count - 1) * width
    for i in range(width if method == CUTS else holes):
        cells[i] += cells[holes + i % width]
    return _score(s, rules.criterion, rules.min_leaf, variable, (method, count - 1, width), gains)


@called
def _choose_subsets(s: Any, criterion: int, min_leaf: int, variable: int, count: int, width: int) -> int:
    """Decide between all subsets and an order by share, and leave the best such order in the scorer."""
    listing, first, observed = (integer(SHARES), count, width), scorers.first_sum(s), 0
    for k in range(first, width):
        observed += scorers.counts_in_gain(s, criterion, variable, k)
    has_one_order = observed <= (1 if criterion == DENSITY else 2)
    if not has_one_order and count <= EXHAUSTIVE_LABELS:
        return SUBSETS
    best_cell, best = integer(1), -2.0
    for k in range(first, width):
        if scorers.counts_in_gain(s, criterion, variable, k):
            _order_by_share(s, k, count, width)
            gain = _score(s, criterion, min_leaf, variable, listing, s.gains)[1]
            if has_one_order:
                # This order holds the best subset of all, but not always the best of those that are large enough.
                free = _score(s, criterion, integer(0), variable, listing, s.gains)[1]
                return SUBSETS if free > gain and count <= EXHAUSTIVE_LABELS else SHARES
            if gain > best:
                best_cell, best = k, gain
    _order_by_share(s, best_cell, count, width)
    return SHARES


@called
def _order_by_share(s: Any, k: int, count: int, width: int) -> None:
    """Shell-sort the groups by one cell over their weight: a class's share, or a mean."""
    order, shares = s.groups[ORDER], s.gains
    for own in range(count):
        shares[own] = scorers.amount(s, s.cells[own * width + k]) / scorers.size_of(s, own, width)[1]
        order[own] = own
    gap = count
    while gap > 1:
        gap = (gap // 3) | 1
        for i in range(gap, count):
            moved, j = order[i], i
            while j >= gap and shares[order[j - gap]] > shares[moved]:
                order[j] = order[j - gap]
                j -= gap
            order[j] = moved
