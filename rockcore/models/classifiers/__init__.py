"""Families for classes. A job's `y` has an indicator for each class, and they give probabilities.

A class may have no rows in a job, as when its only hole is held out.
"""
