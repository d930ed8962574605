"""From a request to a version. `run.py` has the order of the steps."""
