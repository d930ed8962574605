"""A study's terms: its inputs, groups, order and classes. `settle.py` chooses them."""
