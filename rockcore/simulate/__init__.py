"""Seeded, simulated cores and tunnels, written in the formats that real ones come in."""
