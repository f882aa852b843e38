"""Trees with a distribution in each leaf, and the circuits that they stand for."""
