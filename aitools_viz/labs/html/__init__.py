"""Markup and controls."""
