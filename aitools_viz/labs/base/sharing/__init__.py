"""A lab as one HTML file that steps without Python."""
