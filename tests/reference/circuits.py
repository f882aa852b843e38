"""Algorithms 4 and 5 in plain Python on SciPy's densities, and answers by brute force over a grid."""

import numpy as np
from scipy import stats

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.questions.density import schema_of


def terminal(kind, parameters, x):
    match kind:
        case kinds.NORMAL:
            return stats.norm.pdf(x, *parameters)
        case kinds.TRUNCATED_NORMAL:
            mean, std, a, b = parameters
            mass = stats.norm.cdf(b, mean, std) - stats.norm.cdf(a, mean, std)
            return stats.norm.pdf(x, mean, std) / mass * (a <= x) * (x < b)
        case kinds.UNIFORM:
            a, b = parameters
            return (a <= x) * (x < b) / (b - a)
        case kinds.CATEGORICAL | kinds.SUBSET:
            return parameters[x.astype(int)]
    tests = {kinds.EQUAL: np.equal, kinds.NOT_EQUAL: np.not_equal, kinds.LESS: np.less}
    return tests.get(kind, np.greater_equal)(x, parameters[0]) * 1.0


def combine(arrays, u, rows, values):
    kind, weights, parameters = arrays.kind[u], arrays.weights_of(u), arrays.parameters_of(u)
    if kind == kinds.SUM:
        return sum(weight * value for weight, value in zip(weights, values, strict=True))
    if kind == kinds.SUM_SPLIT:
        goes_left = terminal(int(parameters[0]), parameters[1:], rows[:, arrays.variable[u]]) > 0
        return np.where(goes_left, weights[0] * values[0], weights[1] * values[1])
    if kind == kinds.PRODUCT:
        return np.prod(values, axis=0)
    return terminal(kind, parameters, rows[:, arrays.variable[u]])


def evi_iterative(arrays, rows):
    """Algorithm 4: every node's value at complete rows."""
    c = {}
    for u in range(len(arrays)):
        c[u] = combine(arrays, u, rows, [c[v] for v in arrays.children_of(u)])
    return c


def evi_recursive(arrays, u, rows):
    """Algorithm 5."""
    return combine(arrays, u, rows, [evi_recursive(arrays, v, rows) for v in arrays.children_of(u)])


def grid(circuit, j, low, high, allowed):
    """The labels of a variable, or Gauss–Legendre points on each stretch where the density is smooth."""
    variable, arrays = schema_of(circuit)[j], arrays_of(circuit)
    if not isinstance(variable, ContinuousVariable):
        points = np.arange(variable.size) if allowed is None else np.flatnonzero(allowed)
        return points, np.ones(len(points))
    if low == high:
        return np.array([low]), np.ones(1)
    cuts, reach = [], []
    for u in np.flatnonzero(arrays.variable == j):
        parameters = arrays.parameters_of(u)
        if arrays.kind[u] in (kinds.NORMAL, kinds.TRUNCATED_NORMAL):
            reach += [parameters[0] - 8 * parameters[1], parameters[0] + 8 * parameters[1], parameters[0]]
            cuts += list(parameters[2:])
        else:
            cuts += list(parameters[1:] if arrays.kind[u] == kinds.SUM_SPLIT else parameters)
    if reach:
        cuts += list(np.linspace(min(reach), max(reach), 14))
    cuts = np.unique(np.clip([cut for cut in cuts if np.isfinite(cut)], low, high))
    nodes, weights = np.polynomial.legendre.leggauss(12)
    halves = np.diff(cuts)[:, None] / 2
    return (cuts[:-1, None] + halves * (nodes + 1)).ravel(), (halves * weights).ravel()


def enumerate_states(circuit, evidence):
    """The complete rows that the evidence allows, and the mass that each stands for."""
    ranges = zip(evidence.low, evidence.high, evidence.allowed, strict=True)
    points, weights = zip(*(grid(circuit, j, *limits) for j, limits in enumerate(ranges)), strict=True)
    rows = np.stack(np.meshgrid(*points, indexing="ij"), axis=-1).reshape(-1, len(points)).astype(float)
    volumes = np.ones(1)
    for own in weights:
        volumes = np.outer(volumes, own).ravel()
    return rows, volumes * evi_iterative(arrays_of(circuit), rows)[arrays_of(circuit).root]


def assert_exact(model, given, tolerance=1e-7):
    """Compare every variable's posterior with the sum over all states."""
    evidence = Evidence.encode(schema_of(model), given)
    rows, masses = enumerate_states(model.to_circuit(), evidence)
    shares = masses / masses.sum()
    for variable, column in zip(schema_of(model), rows.T, strict=True):
        answer = model.query(variable.name, given)
        if isinstance(variable, ContinuousVariable):
            mean = shares @ column
            expected = mean, np.sqrt(shares @ (column - mean) ** 2)
            np.testing.assert_allclose((answer.mean, answer.std), expected, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_allclose(answer, np.bincount(column.astype(int), shares, variable.size), atol=tolerance)


def mass(circuit, given):
    """The circuit's unnormalised mass or density at the evidence."""
    return enumerate_states(circuit, Evidence.encode(schema_of(circuit), given))[1].sum()
