"""Tractable probabilistic models on tables: learn them step by step, look inside them, and use them.

Only the names in __init__.pyi are public. Each is imported on first use, so that the app starts quickly.
"""

import lazy_loader

from aitools_viz.notebook_views import show_models_in_notebooks

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

show_models_in_notebooks()
