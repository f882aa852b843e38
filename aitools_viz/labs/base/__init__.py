"""The lab, its table, its runner and its screen."""
