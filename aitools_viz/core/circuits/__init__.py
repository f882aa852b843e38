"""Probabilistic circuits: nodes, leaf families, properties and inference. Nothing here knows a learner."""
