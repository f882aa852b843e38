"""Tables: their variables, their encoding as numbers, and the files they come from."""
