"""The models and their maths. Nothing here draws."""
