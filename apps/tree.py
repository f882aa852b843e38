"""The app, opening on its Tree page."""

from aitools_viz.dashboards.app import create_app

create_app("Tree").servable(title="aitools-viz")
