"""The app, opening on its Data page."""

from aitools_viz.dashboards.app import create_app

create_app("Data").servable(title="aitools-viz")
