"""`solve`: the range of a control that meets limits on some studies. `run.py` has the order."""
