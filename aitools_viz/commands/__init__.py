"""The commands that work on a table's file. They load no library of the app or of figures."""
