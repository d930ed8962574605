"""Checking a store, and rebuilding what it has lost. `verify.py` has the order."""
