"""The structural properties of a circuit, straight from their definitions, by recursion and enumeration.

A node is ("sum", children, weights), ("split", children, weights, indicator), ("product", children),
("distribution", variable, support) or ("indicator", variable, support). A support is a set of values.
"""

from itertools import combinations, product


def children(node):
    return node[1] if node[0] in ("sum", "split", "product") else ()


def descendants(node):
    return [node, *(below for child in children(node) for below in descendants(child))]


def scope(node):
    if not children(node):
        return {node[1]}
    return set().union(*map(scope, children(node)), scope(node[3]) if node[0] == "split" else ())


def shared(node):
    return {name for v, w in combinations(children(node), 2) for name in scope(v) & scope(w)}


def is_positive(node, row):
    if node[0] == "split":
        return is_positive(node[1][0 if is_positive(node[3], row) else 1], row)
    if children(node):
        return (all if node[0] == "product" else any)(is_positive(child, row) for child in children(node))
    return row[node[1]] in node[2]


def rows(domains):
    return [dict(zip(domains, values, strict=True)) for values in product(*domains.values())]


def is_smooth(node, domains):
    return node[0] == "product" or all(scope(v) == scope(w) for v, w in combinations(children(node), 2))


def is_decomposable(node, domains):
    return node[0] != "product" or not shared(node)


def is_consistent(node, domains):
    for name in shared(node) if node[0] == "product" else ():
        holders = [child for child in children(node) if name in scope(child)]
        others = [child for child in holders if child[0] != "indicator"]
        guards = [child for child in holders if child[0] == "indicator"]
        supports = [{row[name] for row in rows(domains) if is_positive(main, row)} for main in others or guards]
        if len(others) > 1 or not any(all(support <= guard[2] for guard in guards) for support in supports):
            return False
    return True


def is_deterministic(node, domains):
    return node[0] != "sum" or all(sum(is_positive(child, row) for child in node[1]) <= 1 for row in rows(domains))


def is_normalized(node, domains):
    return node[0] not in ("sum", "split") or abs(sum(node[2]) - 1) < 1e-9
