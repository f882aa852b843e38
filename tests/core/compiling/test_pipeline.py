import numba
import numpy as np
import pytest
from numba.core.compiler import Compiler

from aitools_viz.core.compiling.kernel import PART
from aitools_viz.core.compiling.pipeline import PIPELINE


def scramble(cube, flags, small, strided):
    for i in range(-len(small), len(small)):
        k = np.uint8(i & 1)
        cube[i, -1 - (i & 1), np.int32(i % 4)] += small[i] / 2 - cube[0, k, -2] * flags[i] + strided[i]
        small[i] = (small[-1 - i] * 3 + (i << 1)) // 2
        flags[i] = (cube[i, k, 3] > i) ^ flags[-1]
        cube[i, k, 0] = max(small[i], cube[i, 0, 1], -1) + min(i, small[0]) + max(0.5, np.nan)
    return cube[-1, -1, -1]


def arguments():
    cube = np.random.default_rng(0).normal(size=(3, 2, 4))
    return cube, np.array([True, False, True]), np.array([5, -7, 2], np.int16), np.arange(6.0)[::2]


@pytest.mark.parametrize("pipeline", [PIPELINE, Compiler], ids=["ours", "that of a later numba"])
def test_a_part_indexes_and_converts_as_python_does(pipeline):
    options = PART | {"pipeline_class": pipeline}
    inner = numba.njit(**options)(scramble)
    outer = numba.njit(**options | {"no_cpython_wrapper": False, "forceinline": False})(lambda given: inner(*given))
    ours, plain = arguments(), arguments()
    assert outer(ours) == pytest.approx(scramble(*plain))
    for mine, theirs in zip(ours, plain, strict=True):
        np.testing.assert_allclose(mine, theirs)


def test_bounds_are_checked_on_request():
    with pytest.raises(IndexError):
        numba.njit(pipeline_class=PIPELINE, boundscheck=True, _nrt=False)(lambda cells: cells[2])(np.ones(2))
