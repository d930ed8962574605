"""The steps of a run and their order. A step reads the store, calls the domain and writes back.

Every step may be run twice. A `Runner` decides where: `Project` runs them in this process and its
own workers, and a flow as Prefect tasks.
"""
