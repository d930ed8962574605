"""What a column means: its quantity, unit, limits and role, in plain and built-in tables alike."""
