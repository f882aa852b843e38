"""LearnSPN: a circuit learned from a table."""
