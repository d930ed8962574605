"""Scores, statistical tests, sensitivity, drift and the promotion gate."""
