"""The Search lab's guided tour: from the operator to the search, and the search against the truth."""

from aitools_viz.labs.base.views import Stop
from aitools_viz.labs.search.composing import UNDEFINED
from aitools_viz.labs.search.rules import RULES_TAB
from aitools_viz.labs.search.study import STUDY_TAB

TOUR = (
    Stop(
        "Two small tables make a larger one: multiply, and divide by what they share. Click any cell for its "
        "arithmetic. Both come from one table, so q ▷ p gives the same.",
        "reinis",
        {"panel": "operator", "sequence": "(A,C)(C,B)"},
    ),
    Stop(
        "Composing can fail. p allows lung cancer without E, which the data never has, so the red cells would divide "
        "by 0.",
        "asia",
        UNDEFINED,
        "Swap to q ▷ p, which is defined.",
    ),
    Stop(
        "The order of the sets matters. (B,C) comes too late to link anything, so the strongest edge of all is lost.",
        "reinis",
        {"structure": "(A,B)(C,D)(B,C)(D,E,F)", "view": "arrows"},
        "Take the order on the right, and KL falls to a sixth.",
        needs="inspector",
    ),
    Stop(
        "Which sets? The search starts from one full table and cuts the cheapest edge. A–C must now stay, or the "
        "lit cycle has no chord.",
        "reinis",
        {"step": 1, "part": "0>2"},
        "Press →, or click a dark edge.",
    ),
    Stop(
        "When to stop? BIC is lowest here. The green points are the best of all 18,154 decomposable models for each "
        "size, and the greedy path finds the star.",
        "reinis",
        {"step": 9, "tab": "KL against df"},
    ),
    Stop(
        "Keep three models at each step, and the best of a row need not come from the best of the last. Click any "
        "model in the beam, and press → to see it grow.",
        "reinis",
        {"k": 3, "step": 6, "tab": "The beam"},
    ),
    Stop(
        "On ASIA the paper's search jumps in row 9, and its authors could not say why. Its rule cuts an edge that "
        "lies in two sets, and loses a whole table.",
        "asia",
        {"rule": "published", "step": 8, "tab": RULES_TAB},
    ),
    Stop(
        "ASIA's true network is known. L and T fix E, so E's edges to X and D look free and go at once. They never "
        "come back, and extra edges stand in for them.",
        "asia",
        {"panel": "truth"},
    ),
    Stop(
        "Any Bayesian network is a generating sequence too. Dashed lines are what this one still misses. Press →: one "
        "arrow explains them all, at a BIC of 206 where no decomposable model gets below 242.",
        "asia",
        {"method": "network", "step": 6, "tab": "The table"},
    ),
    Stop(
        "Was that luck? Draw ten tables of each size from the true network, and search each. More rows do not save "
        "the greedy search, while the search of networks closes in on the truth.",
        "asia",
        {"method": "network", "panel": "truth", "tab": STUDY_TAB},
    ),
)
