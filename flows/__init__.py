"""Prefect flows: the pipeline, run as tasks.

Each deployed flow is also a form in the Prefect UI, which takes its descriptions from the `Args` of
the docstring. Forms work on `ROCKCORE_STORE`, and name files by their place in it.
"""
