"""Compiling the later pages' kernels in a second process while the first page compiles its own.

They meet in numba's cache on disk. A thread would not do, since numba compiles one function at a time in a process.
"""

import atexit
import subprocess
import sys
from functools import cache

from numba.core import event


class _OnFirstCompilation(event.Listener):
    def on_start(self, _: event.Event) -> None:
        _start_compiler()

    def on_end(self, _: event.Event) -> None:
        pass


def warm_up_on_first_use() -> None:
    """Nothing starts when the kernels are already in the cache."""
    event.register("numba:compile", _OnFirstCompilation())


@cache
def _start_compiler() -> None:
    # -P keeps the user's own folder, which may hold a random.py, off the path.
    compiler = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    atexit.register(compiler.terminate)


def _compile() -> None:
    """What needs no tree comes first, because the server is compiling the trees' kernels meanwhile."""
    import aitools_viz as av
    from aitools_viz.labs.base.memory import Memory
    from aitools_viz.labs.base.screen import screen
    from aitools_viz.labs.base.tables import Data
    from aitools_viz.labs.workspace.subjects import lab_class

    av.Circuit(av.Sum([av.Normal("x", 0, 1), av.Normal("x", 1, 1)], [0.5, 0.5])).query("x").pdf(0)
    Memory().use()
    for page in "Circuit", "Search", "Forest":
        lab = lab_class(page)(Data.of_builtin("penguins"))
        list(screen(lab.with_values({"panel": "evidence"} if page == "Forest" else {}).settled(), in_app=True))


if __name__ == "__main__":
    _compile()
