"""Files to tables: one module a format, units converted once."""
