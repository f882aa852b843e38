"""Probabilistic circuits, LearnSPN and generative forests."""
