"""Ground investigations: strata, the pairing of tests, and values to design with."""
