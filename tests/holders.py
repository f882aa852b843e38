"""Who keeps an object alive, for the message of a test that wants it gone."""

import gc
import sys
import threading
import traceback
from collections import deque
from types import FrameType, FunctionType, ModuleType


def holders(objects):
    """The shortest chain to one of the objects from a module or a running thread, and where each thread is."""
    wanted, stacks = {id(one) for one in objects}, {}
    names = {thread.ident: thread.name for thread in threading.enumerate()}
    for ident, frame in sys._current_frames().items():
        if ident != threading.get_ident():
            stacks[f"{names.get(ident)} {ident}"] = [own for own, _ in traceback.walk_stack(frame)]
    running = [frame for frames in stacks.values() for frame in frames]
    chain = _chain([*sys.modules.values(), *running], wanted)
    lines = [_describe(one, after) for one, after in zip(chain, [*chain[1:], None], strict=False)]
    places = [f"{name}: {' < '.join(frame.f_code.co_name for frame in frames)}" for name, frames in stacks.items()]
    return "\n".join(["Held by:", *(lines or ["nothing that a module or a frame leads to"]), "Threads:", *places])


def _chain(roots, wanted):
    parents, queue = {id(root): None for root in roots}, deque(roots)
    while queue:
        one = queue.popleft()
        if id(one) in wanted:
            chain = [one]
            while (one := parents[id(one)]) is not None:
                chain.append(one)
            return chain[::-1]
        # The collector is not told what a running frame holds.
        for part in [*gc.get_referents(one), *(one.f_locals.values() if type(one) is FrameType else ())]:
            if id(part) not in parents and gc.is_tracked(part):
                parents[id(part)] = one
                queue.append(part)
    return []


def _describe(one, after):
    kind = type(one)
    if kind is FrameType:
        return f"  frame of {one.f_code.co_qualname}, {one.f_code.co_filename}:{one.f_lineno}"
    if kind in (ModuleType, FunctionType) or issubclass(kind, type):
        return f"  {kind.__name__} {one.__name__}"
    if issubclass(kind, dict):
        return f"  {kind.__name__} at {next((key for key, value in dict.items(one) if value is after), '?')!r:.80}"
    return f"  {kind.__module__}.{kind.__qualname__}"
