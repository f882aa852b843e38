"""The models and their maths. Nothing here draws."""

from aitools_viz.core.kernel_cache import ensure_kernel_cache

ensure_kernel_cache()
