"""Matplotlib figures, made on Figure objects and never through pyplot."""
