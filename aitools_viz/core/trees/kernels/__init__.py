"""The compiled code that grows a tree: one loop, and a scorer for each way of summing up a node's rows.

`loop.py` is Algorithm 2. It asks `search.py` for a node's best split, which has `grouping.py` gather the rows that
share a value, and the scorer weigh the candidates. `counting.py` scores whole counts of classes, and `summing.py` all
else.
"""
