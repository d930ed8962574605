"""Imported first by a process that has much to import, which makes many objects and no garbage."""

import gc

USUAL_THRESHOLDS = gc.get_threshold()
gc.set_threshold(100_000, 20, 20)
