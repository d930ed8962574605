"""Changing a control: whether the records show its effect, and the range that meets limits."""
