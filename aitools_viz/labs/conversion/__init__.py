"""A tree as a generative tree and as an expanded circuit, on the Tree and Forest pages."""
