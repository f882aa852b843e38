"""From a DataFrame to a file: a new one, or the user's own with some cells changed."""
