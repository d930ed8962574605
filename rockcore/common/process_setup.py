"""Imported first by a process that has much to import, which makes many objects and no garbage."""

import gc
import os

USUAL_THRESHOLDS = gc.get_threshold()
gc.set_threshold(100_000, 20, 20)
# With one allocator, NumPy can use what Arrow has freed. That saves a third on long tables.
os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
