"""Trees with a distribution in each leaf, and the circuits that they stand for."""

from aitools_viz.core.compiling.helper import start_for_a_new_cache

# These models need a dozen kernels, and the second core would idle while scikit-learn is imported.
start_for_a_new_cache()
