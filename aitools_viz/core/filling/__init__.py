"""Filling a table's holes with models that are each aimed at one column."""
