"""Families for numbers, a module for each."""
