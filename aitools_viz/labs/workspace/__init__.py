"""A browser tab's tables and labs, and opening files."""
