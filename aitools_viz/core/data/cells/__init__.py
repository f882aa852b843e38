"""What the text of a cell or a heading means: numbers, dates, holes and formulas."""
