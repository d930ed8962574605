"""Landing files: read, validate, write. `run` has the order of the steps.

An `IngestRequest` names the files. They are listed as an `IncomingCampaign` for each campaign, and
each of its batches is read into a `Staged`. `validate` gives `Verdicts` on the files, and `commit`
writes them and returns a `Committed`. The sender is told of that in a `Landing`.
"""
