"""The Data page's guided tour."""

from aitools_viz.labs.base.views import Stop
from aitools_viz.labs.data.comparing import COMPARE_TAB

TOUR = (
    Stop(
        "Every page learns from this table. Each line is a column, with its kind, its holes and the shape of its "
        "values. Click one to see on the right how it divides the species.",
        "penguins",
        {"column": 3},
        needs_inspector=True,
    ),
    Stop(
        "Eleven penguins have no recorded sex, and row 4 below has no measurements at all. Nothing needs to be filled "
        "in first: all the models here take holes.",
        "penguins",
        {"column": 5},
    ),
    Stop(
        "A column of numbers counts as continuous, but year has only three values. Make it categorical, or untick it "
        "to leave it out, and watch the code below follow.",
        "penguins",
        {"column": 6, "tab": "Code"},
    ),
    Stop(
        "Trees and forests predict one column, the class. Choose another in the settings, such as A for smoking, and "
        "the bars take its colours. The test share is held out to score them.",
        "reinis",
        {"column": 2},
    ),
    Stop(
        "Which family of models suits a table? Press “Compare them” to learn all three from the same rows. Then drop "
        "a file of your own at the top right.",
        "asia",
        {"tab": COMPARE_TAB},
    ),
)
