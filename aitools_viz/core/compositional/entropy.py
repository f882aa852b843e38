"""Kernels that count the cells that occur, and give their entropy in bits."""

import numpy as np

from aitools_viz.core.compiling.kernel import kernel


@kernel(allocates=True)
def _renumber(keys: np.ndarray) -> int:
    """Replace the keys by 0, 1, … in order of appearance, through a hash table. Gives how many there are.

    Twin: `tests/reference/compositional.py::entropy`.
    """
    bits = 1
    while 1 << bits < 2 * len(keys):
        bits += 1
    slots, seen = np.empty(1 << bits, np.int64), np.empty(len(keys), np.int64)
    for slot in range(len(slots)):  # np.zeros takes longer to compile than all the rest.
        slots[slot] = 0
    mask, distinct = (1 << bits) - 1, 0
    for row in range(len(keys)):
        key = keys[row]
        slot = (key * -7046029254386353131 >> 64 - bits) & mask
        while slots[slot] and seen[slots[slot] - 1] != key:
            slot = (slot + 1) & mask
        if not slots[slot]:
            seen[distinct] = key
            distinct += 1
            slots[slot] = distinct
        keys[row] = slots[slot] - 1
    return distinct


@kernel(allocates=True, error_model="python")
def entropy(codes: np.ndarray, counts: np.ndarray, levels: np.ndarray, variables: np.ndarray) -> float:
    """The entropy of some variables. `codes` has a row for each variable, and a column for each count.

    Twin: `tests/reference/compositional.py::entropy`.
    """
    rows = len(counts)
    keys = np.empty(rows, np.int64)
    for row in range(rows):
        keys[row] = 0
    span = 1
    for variable in variables:
        radix, column = levels[variable], codes[variable]
        if span > (1 << 62) // radix:
            span = _renumber(keys)
            if span == rows:
                break
        for row in range(rows):
            keys[row] = keys[row] * radix + column[row]
        span *= radix
    if span > 4 * rows:
        span = _renumber(keys)
    # Rows in a run mostly share their cell. With four tallies taking turns, one addition need not wait for the last.
    tallies = 4 if 16 * span < rows else 1
    cells = np.empty(span * tallies, np.float64)
    for cell in range(len(cells)):
        cells[cell] = 0.0
    for row in range(rows):
        cells[np.uint64(keys[row] * tallies + (row & tallies - 1))] += counts[row]
    total = weighted = 0.0
    for cell in range(span):
        count = 0.0
        for tally in range(tallies):
            count += cells[cell * tallies + tally]
        total += count
        if count > 0 and count != 1:
            weighted += count * np.log2(count)
    return np.log2(total) - weighted / total


@kernel
def count_entries(
    keys: np.ndarray, skipped: int, counts: np.ndarray, starts: np.ndarray, entries: np.ndarray, table: np.ndarray
) -> None:
    """Add each row's count to table[its key, each of its entries], unless its key is `skipped`.

    Twin: `tests/reference/compositional.py::marginal`.
    """
    for row in range(len(keys)):
        if keys[row] != skipped:
            key, count = np.uint64(keys[row]), counts[row]
            for at in range(starts[row], starts[row + 1]):
                table[key, entries[np.uint64(at)]] += count


@kernel(allocates=True, error_model="python")
def observed_pair_information(codes: np.ndarray, counts: np.ndarray, sizes: np.ndarray, first: int) -> np.ndarray:
    """The mutual information of `first` with each later variable on the rows that have both, times their records.

    Twin: `tests/reference/compositional.py::observed_information`.
    """
    found, height = np.zeros(len(sizes) - first - 1, np.float64), sizes[first]
    for index in range(len(found)):
        other = first + 1 + index
        width = sizes[other]
        # So many cells could never pay for their parameters, and might not fit in memory.
        if height * width > 100_000 + 4 * len(counts):
            continue
        # The last row and column take the holes.
        table = np.zeros((height + 1) * (width + 1), np.float64)
        for row in range(len(counts)):
            table[np.uint64(codes[first, row] * (width + 1) + codes[other, row])] += counts[row]
        across, down, total = np.zeros(height, np.float64), np.zeros(width, np.float64), 0.0
        for a in range(height):
            for b in range(width):
                count = table[a * (width + 1) + b]
                across[a] += count
                down[b] += count
                total += count
        for a in range(height):
            for b in range(width):
                count = table[a * (width + 1) + b]
                if count > 0:
                    found[index] += count * np.log2(count / across[a] * total / down[b])
    return found
