"""How like a real table a synthetic one is."""
