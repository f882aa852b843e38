"""The Tree lab's guided tour."""

from aitools_viz.labs.base.lab import END
from aitools_viz.labs.base.views import Stop

TOUR = (
    Stop(
        "A tree starts as one node with all the rows. Its bar shows how mixed the three species are, and Gini on the "
        "right puts a number on that.",
        "penguins",
        {"step": 0},
        needs="inspector",
    ),
    Stop(
        "Every threshold of every variable is tried. The curve shows the gain of each, and the star is the winner.",
        "penguins",
        {"step": 1, "tab": "Splits of the node"},
    ),
    Stop(
        "The children join the to-do set, and get the same treatment. Press → a few times, and watch each split cut "
        "a region of the plot in two.",
        "penguins",
        {"step": 2, "tab": "Regions and accuracy"},
    ),
    Stop(
        "On the right is the best split of each variable. The best one now need not give the best tree.",
        "penguins",
        {"step": END, "node": 0},
        "Click another to force it, then “Grow the rest”.",
        needs="inspector",
    ),
    Stop(
        "This row has lost its flipper length, so the root cannot choose. The row goes both ways, in proportion to "
        "the training rows, and the leaves share the verdict.",
        "penguins",
        {"step": END, "tab": "A row's path", "node": 0, "typed": {"flipper_length_mm": None}},
    ),
    Stop(
        "The same tree can become a distribution. Press → to turn each split into a weighted sum and each leaf into a "
        "product, and then to guard each edge with an indicator.",
        "penguins",
        {"max_depth": 2, "step": END, "view": "conversion", "converted": 1},
    ),
    Stop(
        "Without a limit on depth, the tree carves out every noisy point. Training accuracy reaches 100%, while test "
        "accuracy stops rising long before: that is overfitting.",
        "moons",
        {"max_depth": None, "step": END, "node": 0, "tab": "Regions and accuracy"},
    ),
    Stop(
        "Pruning takes back the splits that save least. Press → to cut the weakest link, in red, and watch the "
        "cross-validated error. The star is the smallest tree within one standard error of the best.",
        "moons",
        {"max_depth": None, "step": END, "tab": "Pruning"},
    ),
    Stop(
        "To predict a number, a leaf takes its rows' mean, and a split lowers the variance. Press → and watch a step "
        "function form over the points, while its error falls.",
        "wave",
        {"step": 1, "tab": "Fit and error"},
    ),
    Stop(
        "With “Plots”, each split shows its own rows and its cut. Here the lines are the means of the two sides, and "
        "the colours go from dark to light as the disease progresses.",
        "diabetes",
        {"max_depth": 2, "step": END, "cuts": True, "node": 0},
    ),
)
