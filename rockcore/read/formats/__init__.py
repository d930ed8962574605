"""Readers of rig and laboratory formats, one module each."""
