"""The app, opening on its Circuit page."""

from aitools_viz.dashboards.app import create_app

create_app("Circuit").servable(title="aitools-viz")
