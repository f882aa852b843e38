"""The paper's definitions in plain Python. A distribution is a dict from cells to probabilities, over all columns."""

import math
from collections import Counter, defaultdict
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd


def random_table(seed, columns=4, rows=80):
    """Columns A, B, … of up to three labels, each a noisy function of two earlier ones."""
    rng = np.random.default_rng(seed)
    codes = []
    for _ in range(columns):
        size = rng.integers(2, 4)
        signal = sum(codes[j] for j in rng.permutation(len(codes))[:2]) % size
        codes.append(np.where(rng.random(rows) < (0.7 if codes else 0), signal, rng.integers(size, size=rows)))
    return pd.DataFrame({chr(65 + j): np.array(list("xyz"))[column] for j, column in enumerate(codes)})


def all_cells(table):
    return list(product(*(sorted(set(table[name])) for name in table)))


def frequencies(table, pseudo_count=0):
    counts, cells = Counter(table.itertuples(index=False, name=None)), all_cells(table)
    return {cell: (counts[cell] + pseudo_count / len(cells)) / (len(table) + pseudo_count) for cell in cells}


def part(cell, members):
    return tuple(cell[j] for j in sorted(members))


def marginal(joint, members):
    result = defaultdict(float)
    for cell, probability in joint.items():
        result[part(cell, members)] += probability
    return result


def composition(joint, sets):
    """Formula (2), on the marginals of `joint`. None where it is undefined."""
    model, seen = dict.fromkeys(joint, 1.0), set()
    for members in sets:
        shared = seen & set(members)
        if len(shared) == len(members):
            continue
        above, below = marginal(joint, members), marginal(joint, shared)
        for cell, probability in model.items():
            if probability > 0:
                if below[part(cell, shared)] == 0:
                    return None
                model[cell] *= above[part(cell, members)] / below[part(cell, shared)]
        seen |= set(members)
    return model


def kl(p, q):
    return sum(value * math.log2(value / q[cell]) for cell, value in p.items() if value > 0)


def entropy(joint, members):
    return -sum(p * math.log2(p) for p in marginal(joint, members).values() if p > 0)


def information(joint, left, right, given):
    with_left, with_right, with_both = (entropy(joint, [*own, *given]) for own in (left, right, [*left, *right]))
    return with_left + with_right - with_both - entropy(joint, given)


def observed_information(table, a, b, given=()):
    """I(a; b | given) on the rows that have all these columns, times the number of those rows."""
    rows = table.iloc[:, [a, b, *given]].dropna()
    return len(rows) * information(frequencies(rows), [0], [1], range(2, rows.shape[1])) if len(rows) else 0.0


def conditioned(joint, evidence):
    """The probability of the evidence, which has the open labels of some columns, and the joint given it."""
    kept = {cell: p for cell, p in joint.items() if all(cell[j] in labels for j, labels in evidence.items())}
    total = sum(kept.values())
    return total, {cell: p / total for cell, p in kept.items() if p > 0}


def completions(table, joint):
    """The counts of complete rows, with each row of the table shared among those that it could be."""
    counts = defaultdict(float)
    for row in table.itertuples(index=False, name=None):
        for cell, share in conditioned(joint, {j: [v] for j, v in enumerate(row) if not pd.isna(v)})[1].items():
            counts[cell] += share
    return counts


def has_rip(sets):
    sets = [set(members) for members in sets]
    return all(any(sets[i] & set().union(*sets[:i]) <= sets[k] for k in range(i)) for i in range(1, len(sets)))


def edges(sets):
    return frozenset(pair for members in sets for pair in combinations(sorted(members), 2))


def graph(pairs, size):
    result = nx.empty_graph(size)
    result.add_edges_from(pairs)
    return result


def is_chordal(pairs, size):
    """Whether the nodes can be taken away one by one, each when its neighbours are all joined."""
    left = set(range(size))
    near = [{other for pair in pairs if node in pair for other in pair} | {node} for node in left]
    while simple := {node for node in left if all(near[node] & left <= near[other] for other in near[node] & left)}:
        left -= simple
    return not left


def decomposable_models(table):
    """For each chordal graph's edges: its kl, df, bic, aic and largest set, from the full joint table."""
    joint, size, levels = frequencies(table), table.shape[1], table.nunique().tolist()
    pairs, models = list(combinations(range(size), 2)), {}
    for chosen in (subset for n in range(len(pairs) + 1) for subset in combinations(pairs, n)):
        if not nx.is_chordal(chordal := graph(chosen, size)):
            continue
        waiting, sets = list(nx.find_cliques(chordal)), []
        while waiting:
            sets.append(max(waiting, key=lambda c: max((len(set(c) & set(s)) for s in sets), default=0)))
            waiting.remove(sets[-1])
        divergence = kl(joint, composition(joint, sets))
        free = sum(math.prod(levels[j] - 1 for j in complete) for complete in nx.enumerate_all_cliques(chordal))
        fit = 2 * len(table) * math.log(2) * divergence
        models[frozenset(chosen)] = {
            "kl": divergence,
            "df": sum(math.prod(levels[j] for j in members) - 1 for members in sets),
            "bic": fit + math.log(len(table)) * free,
            "aic": fit + 2 * free,
            "largest": max(map(len, sets)),
        }
    return models


def k_best(models, criterion, k):
    """Algorithm 2, as the beam of each step."""
    beams = [[max(models, key=len)]]
    while neighbours := {model - {edge} for model in beams[-1] for edge in model} & models.keys():
        beam = sorted(neighbours, key=lambda model: models[model][criterion])[:k]
        if criterion != "kl" and models[beam[0]][criterion] > models[beams[-1][0]][criterion]:
            break
        beams.append(beam)
    return beams


def networks(size):
    """Every Bayesian network on so many variables, as each one's parents."""
    pairs = list(combinations(range(size), 2))
    for ways in product((0, 1, -1), repeat=len(pairs)):
        arrows = nx.DiGraph([pair[::way] for pair, way in zip(pairs, ways, strict=True) if way])
        arrows.add_nodes_from(range(size))
        if nx.is_directed_acyclic_graph(arrows):
            yield {j: tuple(sorted(arrows.pred[j])) for j in nx.topological_sort(arrows)}


def arrows(parents):
    return frozenset((parent, child) for child, own in parents.items() for parent in own)


def pattern(parents):
    """What equivalent networks share: their arrows without heads, and where two parents meet that no arrow joins."""
    links = frozenset(map(frozenset, arrows(parents)))
    meetings = ((j, frozenset(pair)) for j, own in parents.items() for pair in combinations(own, 2))
    return links, frozenset(meeting for meeting in meetings if meeting[1] not in links)


def network_bic(joint, rows, parents):
    levels = {j: len(marginal(joint, [j])) for j in parents}
    divergence = kl(joint, composition(joint, [(*own, j) for j, own in parents.items()]))
    free = sum((levels[j] - 1) * math.prod(levels[k] for k in own) for j, own in parents.items())
    return 2 * rows * math.log(2) * divergence + math.log(rows) * free


def numbered(texts):
    """Each text's place among the distinct ones, in order of appearance, and those."""
    distinct = list(dict.fromkeys(texts))
    return [distinct.index(text) for text in texts], distinct
