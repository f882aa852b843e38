"""Compiling the kernels on a machine's first use, as quickly as can be.

`kernel.py` has the decorators, and `pipeline.py` and `lowering.py` the compiler behind them. At the first miss in the
cache, `helper.py` starts a second process, which works through `plan.py`'s list of those that are likely to follow.
Processes meet in the cache on disk, where `claims.py` keeps them from compiling anything twice.
"""
