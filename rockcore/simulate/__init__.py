"""Seeded, simulated cores, tunnels and quarries, written in the formats that real ones come in."""
