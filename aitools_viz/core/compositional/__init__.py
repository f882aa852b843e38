"""Compositional models and the searches for their structure."""
