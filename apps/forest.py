"""The app, opening on its Forest page."""

from aitools_viz.dashboards.app import create_app

create_app("Forest").servable(title="aitools-viz")
