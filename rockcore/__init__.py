"""Honest models of rock strength, charge and overbreak."""
