"""Drill logs to training tables: cleaning, joins, datasets and their quality.

`clean` flags bad samples as logs land, and the unflagged ones are *sound*. `joined` joins logs to
the records of holes, rounds and cores, and `tables` makes the built-in tables of that.
`interpretation` reads the rock from logs alone, through `indices`, `zones` and `rock_changes`.
docs/drilling.md gives the rules in words.
"""
