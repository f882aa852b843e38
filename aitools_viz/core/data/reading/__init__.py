"""From a file to a DataFrame: bytes to a grid, the table's place in it, and each column's values."""
