"""Stacks of small networks, trained as one batched torch program."""
