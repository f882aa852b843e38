"""Whether numba is compiling a kernel, which happens on first use and makes an action slow."""

from numba.core import event


class _Compilations(event.Listener):
    """Counts for the whole process: a job may wait on another tab's compilation, or compile on threads of its own."""

    started = 0
    finished = 0

    def on_start(self, _: event.Event) -> None:
        self.started += 1

    def on_end(self, _: event.Event) -> None:
        self.finished += 1


compilations = _Compilations()
event.register("numba:compile", compilations)
