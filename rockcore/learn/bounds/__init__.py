"""How far a prediction can be trusted: intervals for numbers, and sets for classes."""
