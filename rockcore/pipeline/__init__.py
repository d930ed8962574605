"""The steps of a flow: each reads from the store, calls the domain and writes to the store.

They know nothing of Prefect, so worker processes start without it. All may be run twice.
"""
