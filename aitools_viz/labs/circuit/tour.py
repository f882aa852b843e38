"""The Circuit lab's guided tour."""

from aitools_viz.labs.base.views import Stop

TOUR = (
    Stop(
        "LearnSPN cuts the table into blocks. Where the variables all hang together it clusters the rows into a sum, "
        "and groups with no link between them become a product. Press → and watch the blocks get smaller.",
        "penguins",
        {"step": 1, "tab": "Blocks of the table"},
    ),
    Stop(
        "Each sum splits a bump of the density into its children, which are the boxes. Press → and watch it "
        "close in on the two moons.",
        "moons",
        {"tab": "Density", "mode": "learn", "step": 1},
    ),
    Stop(
        "To get a row's likelihood, values flow up from the leaves: products multiply, and sums weigh. Press → to "
        "see each node's value appear.",
        "penguins",
        {"circuit": "weather", "draw": 4, "step": 4, "tab": "The row"},
    ),
    Stop(
        "To draw a row, go down: one child of each sum, and every child of a product. Press → and watch the row "
        "fill in.",
        "penguins",
        {"circuit": "weather", "mode": "sample", "step": 1, "tab": "The row"},
    ),
    Stop(
        "With a strong wind as evidence, the stormy winter branch carries nearly all the answer. On the right, each "
        "variable's posterior lies over its prior.",
        "penguins",
        {"circuit": "weather", "mode": "query", "evidence": {"wind": "40.."}},
        needs="inspector",
    ),
    Stop(
        "Is the model right? On the right, the rows that match the evidence stand beside each posterior. This circuit "
        "is too coarse, and “differs” marks where.",
        "asia",
        {"min_rows": 2500, "mode": "query", "evidence": {"X": ["yes"]}},
        needs="inspector",
    ),
    Stop(
        "Which question comes next? The one on the right should tell most about lung cancer, in bits.",
        "asia",
        {"mode": "query", "question": "ask"},
        "Answer it, and watch the doubt shrink.",
        needs="inspector",
    ),
    Stop(
        "For the likeliest row, each sum takes a maximum instead. That is exact here, because the circuit is "
        "deterministic: no row comes from two branches. Press → to follow the winners down.",
        "penguins",
        {"circuit": "commute", "mode": "likeliest", "step": 7, "tab": "The row"},
    ),
    Stop(
        "Exact answers rest on the structure. This sum's children have different variables, so it is not smooth, "
        "and the circuit refuses to sum them out.",
        "penguins",
        {"circuit": "not smooth", "badge": "smooth"},
        needs="inspector",
    ),
    Stop(
        "A decision tree is a circuit too. Its indicators share a variable with their siblings, so it is not "
        "decomposable. It is consistent, which is enough.",
        "penguins",
        {"circuit": "tree", "max_depth": 1, "mode": "query", "badge": "decomposable"},
        needs="inspector",
    ),
)
