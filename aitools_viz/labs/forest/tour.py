"""The Forest lab's guided tour."""

from aitools_viz.labs.base.views import Stop

TOUR = (
    Stop(
        "A forest is many trees, each grown on its own sample of the rows. Press → to add trees, and see that no two "
        "are alike.",
        "penguins",
        {"step": 2},
    ),
    Stop(
        "One tree errs often, but different trees err on different rows. The accuracy of their vote climbs, and then "
        "levels off.",
        "wine",
        {"tab": "Accuracy"},
    ),
    Stop(
        "Now make the tree generative. Each split becomes a weighted sum, and each leaf gets a distribution for "
        "every variable. Click a leaf to see them.",
        "penguins",
        {"view": "generative"},
    ),
    Stop(
        "Below is the density of one tree: a bump in each leaf's box. Press → to add trees, and it turns smooth. Click "
        "a point to see its likelihood add up.",
        "moons",
        {"tab": "Density", "step": 0},
    ),
    Stop(
        "Any variable may be known or not. Knowing only the island and a range of body mass, the lit branches share "
        "the answer, and every posterior on the right moves.",
        "penguins",
        {"panel": "evidence", "evidence": {"island": ["Dream"], "body_mass_g": "4000..5000"}},
        needs_inspector=True,
    ),
    Stop(
        "That is why it copes with holes. With more and more cells hidden, it stays ahead of filling in the mean.",
        "wine",
        {"tab": "Missing cells"},
    ),
    Stop(
        "For a number, each tree predicts a mean and the forest gives a whole distribution. Below, the row's cells are "
        "hidden one by one, and the interval widens. Empty a cell yourself.",
        "diabetes",
        {"tab": "Interval"},
    ),
    Stop(
        "With no class to predict, a density forest splits where the other columns differ most. Click a split to see "
        "on the right which columns it made more alike.",
        "penguins",
        {"classless": True, "tab": "Density"},
        needs_inspector=True,
    ),
)
