"""Notebook explorers: ipywidgets over the labs."""
