"""Which records are of one row, and what that row now holds. Plain and built-in tables ask alike.

A *record* is a line of a file, and a *row* is the specimen, round or hole that it is of. `matching`
gives each record its row when its file lands, and `merge` makes the rows when a table is read.
"""
