"""Landing files: read, validate, write."""
