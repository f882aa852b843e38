"""What the loop asks of a scorer. Each function is that of `counting.py` or `summing.py`, by its first argument's type.

The choice is made when the loop is compiled, so a program pays only for the scorers that it uses.
"""

import sys
from typing import Any

from numba.extending import overload

from aitools_viz.core.compiling.kernel import PART


def _of_the_scorer(name: str) -> Any:
    def placeholder(*arguments: Any) -> Any:
        raise NotImplementedError(f"Only a kernel can call {name}.")

    @overload(placeholder, jit_options=PART | {"forceinline": True}, strict=False)
    def chosen(scorer: Any, *others: Any) -> Any:
        return getattr(sys.modules[scorer.instance_class.__module__], name)

    return placeholder


open_node = _of_the_scorer("open_node")
"""Write the cells WHOLE. Gives a group's width, the difference within which gains tie, and a bound on any gain."""
open_flags = _of_the_scorer("open_flags")
"""Sum the entries of all the flags that have a slot at once, for `fill_two`, if the scorer can."""
fill = _of_the_scorer("fill")
"""Sum each entry into the cells of its group GATHERED."""
fill_two = _of_the_scorer("fill_two")
"""Fill the cells of a variable of two ranks by a shortcut. Gives the number of groups, or 0 if there is no shortcut."""
score = _of_the_scorer("score")
"""Write the gains of dividing the cells TOTAL, with −1 where a side is too small. Gives their number and the best."""
tally = _of_the_scorer("tally")
"""Write the counts and moments of a node's two children."""
first_sum = _of_the_scorer("first_sum")
"""The first of a group's cells that says something about the target."""
amount = _of_the_scorer("amount")
"""What such a cell says, as a float."""
counts_in_gain = _of_the_scorer("counts_in_gain")
"""Whether such a cell can add to a variable's gain."""
size_of = _of_the_scorer("size_of")
"""A group's distinct rows, and their weight."""
weight_of = _of_the_scorer("weight_of")
"""An entry's weight."""
