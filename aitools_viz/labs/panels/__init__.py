"""The parts that labs share: evidence, folding, a typed row, a second table and samples."""
