"""The Search lab's guided tour."""

from aitools_viz.labs.base.views import Stop

TOUR = (
    Stop(
        "Six risk factors of 1,841 men. The full model stores one table of 64 cells and fits perfectly. The right "
        "panel ranks what each edge would cost to cut.",
        "reinis",
        {"step": 0},
    ),
    Stop(
        "The cheapest edge goes, and its set splits into two that overlap. Press → and watch KL creep up while df "
        "comes down.",
        "reinis",
        {"step": 1},
    ),
    Stop(
        "Not every edge may go. A–C lies in two sets, and without it the lit cycle would have no chord. Click a dark "
        "edge to take a path of your own.",
        "reinis",
        {"step": 1, "part": "0>2"},
    ),
    Stop(
        "When to stop? BIC is lowest here. The green points are the best of all 18,154 models for each size, and the "
        "greedy path finds the star.",
        "reinis",
        {"step": 9, "tab": "KL against df"},
    ),
    Stop(
        "The model answers questions. Given strenuous physical work, mental work becomes unlikely, while family "
        "history, which has no edge, does not move.",
        "reinis",
        {"step": 9, "panel": "evidence", "evidence": {"C": ["y"]}},
    ),
    Stop(
        "On ASIA the paper's search jumps in row 9, and its authors could not say why. Its rule cuts an edge that "
        "lies in two sets, and loses a whole table.",
        "asia",
        {"rule": "published", "step": 8, "tab": "Two rules on ASIA"},
    ),
)
