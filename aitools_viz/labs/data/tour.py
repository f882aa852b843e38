"""The Data page's guided tour."""

from aitools_viz.labs.base.views import Stop
from aitools_viz.labs.data.comparing import COMPARE_TAB

TOUR = (
    Stop(
        "Every page learns from this table. Each line is a column, with its kind, its holes and the shape of its "
        "values. Click one to see on the right how it divides the species.",
        "penguins",
        {"column": 3},
        needs="inspector",
    ),
    Stop(
        "Eleven penguins have no recorded sex, and row 4 below has no measurements at all. Nothing needs to be filled "
        "in first: all the models here take holes.",
        "penguins",
        {"column": 5, "tab": "Preview"},
    ),
    Stop(
        "A column of numbers counts as continuous, but year has only three values.",
        "penguins",
        {"column": 6, "tab": "Code"},
        "Make it categorical, or untick it to leave it out, and watch the code below follow.",
    ),
    Stop(
        "Trees and forests predict one column: a class, or a number. With no class, a forest models the whole table.",
        "reinis",
        {"column": 2},
        "Choose another on the left, such as A for smoking.",
        needs="settings",
    ),
    Stop(
        "One click fills the holes, each from the rest of its row. Below, known cells were hidden and filled too, "
        "which shows how far each column can be trusted.",
        "penguins",
        {"job": "filling", "checked": True, "tab": "Check"},
    ),
    Stop(
        "A density forest draws new rows like these. The report on the right says how alike they are, and "
        "whether they come too close to real ones.",
        "iris",
        {"job": "drawing"},
        "Enforce a rule that they break.",
        needs="inspector",
    ),
    Stop(
        "The same kind of forest knows what each cell should be, given the rest of its row. The oddest are marked.",
        "penguins",
        {"job": "judging", "tab": "The row"},
        "Click a row to see what was expected there.",
    ),
    Stop(
        "Which model suits which job? They can all be scored on the same held-out rows.",
        "asia",
        {"tab": COMPARE_TAB},
        "Press “Compare them”. Then drop a file of your own at the top right.",
    ),
)
