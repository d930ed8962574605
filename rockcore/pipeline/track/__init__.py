"""A study's track record: each measured row beside the forecast that was made without it."""
