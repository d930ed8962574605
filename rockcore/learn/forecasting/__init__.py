"""Predicting the next round from a model and the rounds already measured."""
