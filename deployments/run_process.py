"""The process of one deployed run. Prefect's default first starts others, to fetch its code."""

import gc
import runpy

if __name__ == "__main__":
    gc.set_threshold(100_000, 20, 20)  # importing makes many objects and no garbage
    try:
        runpy.run_module("prefect.engine", run_name="__main__")
    finally:
        gc.freeze()
