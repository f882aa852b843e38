"""Finding a model's columns among a user's, whatever their letter case."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from aitools_viz.core.wording import listing


def respelled(given: Iterable[Hashable], known: Iterable[Hashable]) -> dict[Hashable, Hashable]:
    """The given names that differ from a known one only in letter case or outer spaces, each with that one.

    A name that is on both sides stands for itself.

    >>> respelled(["AGE", "a", "A", "ward"], ["age", "a"])
    {'AGE': 'age'}
    """
    theirs, ours = dict.fromkeys(given), dict.fromkeys(known)
    spellings = _by_key(name for name in theirs if name not in ours)
    found = {}
    for key, names in _by_key(name for name in ours if name not in theirs).items() if spellings else ():
        if others := spellings.get(key):
            if len(others) + len(names) > 2:
                raise ValueError(
                    f"It is unclear how {listing(others)} and the model's {listing(names)} belong together. "
                    "Write the names in the model's letter case."
                )
            found[others[0]] = names[0]
    return found


def _by_key(names: Iterable[Hashable]) -> dict[str, list[Hashable]]:
    groups: dict[str, list[Hashable]] = defaultdict(list)
    for name in names:
        if isinstance(name, str):
            groups[name.strip().casefold()].append(name)
    return groups
