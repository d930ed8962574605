"""A named question about a table: its definition, its rows, and its fits."""
