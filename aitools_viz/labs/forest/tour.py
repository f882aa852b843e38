"""The Forest lab's guided tour."""

from aitools_viz.labs.base.views import Stop

TOUR = (
    Stop(
        "A forest is many trees, each grown on its own sample of the rows. Press → to add trees, and see that no two "
        "are alike.",
        "penguins",
        {"step": 2, "tab": "Trees"},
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
        "The density of one tree is a bump in each leaf's box. Press → to add trees, and it turns smooth.",
        "moons",
        {"tab": "Density", "step": 0, "enlarged": 2},
        "Click a point to see its likelihood add up.",
    ),
    Stop(
        "Any variable may be known or not. Knowing only the island and a range of body mass, the lit branches share "
        "the answer, and every posterior on the right moves.",
        "penguins",
        {"panel": "evidence", "evidence": {"island": ["Dream"], "body_mass_g": "4000..5000"}},
        needs="inspector",
    ),
    Stop(
        "Why that answer? On the right, each given cell takes its share of the way from the prior to the posterior. "
        "Here the cells pull against each other.",
        "penguins",
        {
            "panel": "evidence",
            "question": "why",
            "evidence": {"island": ["Dream"], "bill_length_mm": "49", "body_mass_g": "4700"},
        },
        needs="inspector",
    ),
    Stop(
        "A cell that is not known is summed out, so holes need no filling. With more and more cells hidden, the "
        "forest stays ahead of filling in the mean.",
        "wine",
        {"tab": "Missing cells"},
    ),
    Stop(
        "For a number, each tree predicts a mean and the forest gives a whole distribution. In the chart the row's "
        "cells are hidden one by one, and the interval widens.",
        "diabetes",
        {"tab": "Interval"},
        "Empty a cell yourself.",
    ),
    Stop(
        "With no class to predict, a density forest splits where the other columns differ most. Click a split to see "
        "on the right which columns it made more alike.",
        "penguins",
        {"classless": True},
        needs="inspector",
    ),
    Stop(
        "Take it with you. “This page” is one HTML file that steps offline, for an email or a course page. Above the "
        "graph, SVG, PNG and TeX give it for slides.",
        "penguins",
        {"n_estimators": 5},
        needs="downloads",
    ),
)
