"""Prefect tasks: read from the store, call the domain, write to the store."""
