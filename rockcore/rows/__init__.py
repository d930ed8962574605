"""Which records are of one row, and what that row now holds, in plain and built-in tables alike.

A *record* is a line of a file, and a *row* is the specimen, round or hole that it is of.
docs/campaigns.md gives the rules in words.

When a file lands, `encoded` turns it and its table into arrays, and `pairs` finds the records that
resemble each other. `revisions` compares it with earlier files of its name. `places` and `rules`
judge each pair, and `matching` gives each record its row. When a table is read, `merge` makes one
row of each row's records, and `rounds` says which rows are of one round.

A table numbers its files as they land, and that number is a file's *turn*. A cell is *asserted* at
the turn of the file that first gave it its value, so a revision or a copy asserts only what it
changes. Of a row's records, the one that asserted a cell last is believed. Records of *format 1*,
the store's first, have turns below zero.
"""
