"""Algorithms 4 and 5 in plain Python on SciPy's densities, and answers by brute force over a grid."""

import math

import numpy as np
from scipy import stats

from aitools_viz.core.circuits import kinds
from aitools_viz.core.circuits.circuit import arrays_of
from aitools_viz.core.data.evidence import Evidence
from aitools_viz.core.data.variables import ContinuousVariable
from aitools_viz.core.questions.density import schema_of
from tests.reference.leaves import scores_of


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


def on_scale(scale, kind, parameters, x):
    """A normal leaf on a scale: an atom has the mass of its scores, and any other value a density."""
    mean, std, a, b = [*parameters, -math.inf, math.inf][:4]
    low, high, slope = np.vectorize(lambda value: scores_of(scale, value), otypes=[float] * 3)(x)
    cdf = stats.norm(mean, std).cdf
    values = np.where(low < high, cdf(high) - cdf(low), stats.norm.pdf(low, mean, std) * slope)
    return values / (cdf(scores_of(scale, b)[0]) - cdf(scores_of(scale, a)[0])) * (a <= x) * (x < b)


class Grid:
    """Every combination of some points, as rows whose columns are broadcast against each other."""

    def __init__(self, points):
        self.columns = np.meshgrid(*points, indexing="ij", sparse=True)

    def __getitem__(self, where):
        return self.columns[where[1]]


def combine(arrays, u, rows, values, schema=None):
    kind, weights, parameters = arrays.kind[u], arrays.weights_of(u), arrays.parameters_of(u)
    if kind == kinds.SUM:
        return sum(weight * value for weight, value in zip(weights, values, strict=True))
    if kind == kinds.SUM_SPLIT:
        goes_left = terminal(int(parameters[0]), parameters[1:], rows[:, arrays.variable[u]]) > 0
        return np.where(goes_left, weights[0] * values[0], weights[1] * values[1])
    if kind == kinds.PRODUCT:
        return math.prod(values)
    variable = None if schema is None else schema[arrays.variable[u]]
    if kinds.IS_DENSITY[kind] and variable is not None and variable.scale.knots:
        return on_scale(variable.scale, kind, parameters, rows[:, arrays.variable[u]])
    return terminal(kind, parameters, rows[:, arrays.variable[u]])


def evi_iterative(arrays, rows, schema=None):
    """Algorithm 4: every node's value at complete rows."""
    c = {}
    for u in range(len(arrays)):
        c[u] = combine(arrays, u, rows, [c[v] for v in arrays.children_of(u)], schema)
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
    scale = variable.scale
    if reach:
        cuts += [*scale.value(np.linspace(min(reach), max(reach), 14)), *scale.knots]
    cuts = np.unique(np.clip([cut for cut in cuts if np.isfinite(cut)], low, high))
    nodes, weights = np.polynomial.legendre.leggauss(8)
    halves = np.diff(cuts)[:, None] / 2
    atoms = scale.atoms[(low <= scale.atoms) & (scale.atoms <= high)]
    points = np.append(cuts[:-1, None] + halves * (nodes + 1), atoms)
    return points, np.append(halves * weights, np.ones(len(atoms)))


def enumerate_states(circuit, evidence):
    """Each variable's points that the evidence allows, and the mass that each combination stands for."""
    ranges = zip(evidence.low, evidence.high, evidence.allowed, strict=True)
    points, weights = zip(*(grid(circuit, j, *limits) for j, limits in enumerate(ranges)), strict=True)
    rows, arrays = Grid([own.astype(float) for own in points]), arrays_of(circuit)
    values = evi_iterative(arrays, rows, schema_of(circuit))[arrays.root]
    return points, math.prod(Grid(weights).columns) * values


def assert_exact(model, given, tolerance=1e-7):
    """Compare every variable's posterior with the sum over all states."""
    evidence = Evidence.encode(schema_of(model), given)
    points, masses = enumerate_states(model.to_circuit(), evidence)
    for j, (variable, column) in enumerate(zip(schema_of(model), points, strict=True)):
        answer, shares = (
            model.query(variable.name, given),
            np.moveaxis(masses, j, 0).reshape(len(column), -1).sum(axis=1),
        )
        shares /= shares.sum()
        if isinstance(variable, ContinuousVariable):
            mean, is_atom = shares @ column, np.isin(column, variable.scale.atoms)
            expected = mean, np.sqrt(shares @ (column - mean) ** 2)
            np.testing.assert_allclose((answer.mean, answer.std), expected, rtol=tolerance, atol=tolerance)
            np.testing.assert_allclose(answer.pmf(column[is_atom]), shares[is_atom], atol=tolerance)
        else:
            np.testing.assert_allclose(answer, np.bincount(column.astype(int), shares, variable.size), atol=tolerance)


def draw(arrays, u, rng):
    """Algorithm 6 without evidence: the leaf that each variable is drawn from. Guards are skipped."""
    children, weights = arrays.children_of(u), arrays.weights_of(u)
    if kinds.IS_SUM[arrays.kind[u]]:
        return draw(arrays, rng.choice(children, p=weights / weights.sum()), rng)
    if arrays.kind[u] == kinds.PRODUCT:
        return {j: leaf for child in children for j, leaf in draw(arrays, child, rng).items()}
    return {} if kinds.IS_INDICATOR[arrays.kind[u]] else {arrays.variable[u]: u}


def mass(circuit, given):
    """The circuit's unnormalised mass or density at the evidence."""
    return enumerate_states(circuit, Evidence.encode(schema_of(circuit), given))[1].sum()
