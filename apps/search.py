"""The app, opening on its Search page."""

from aitools_viz.dashboards.app import create_app

create_app("Search").servable(title="aitools-viz")
