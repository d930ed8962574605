"""Loading a version, and predicting with it for tables, logs and new rounds."""
