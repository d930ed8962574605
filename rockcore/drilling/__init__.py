"""Drill logs to training tables: cleaning, joins, datasets and their quality."""
