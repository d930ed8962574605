"""The process of one deployed run. Prefect's default first starts others, to fetch its code."""

import gc
import runpy

if __name__ == "__main__":
    import rockcore.starting  # noqa: F401

    try:
        runpy.run_module("prefect.engine", run_name="__main__")
    finally:
        gc.freeze()
