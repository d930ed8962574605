"""Campaigns, runs and versions in a folder or an s3:// prefix."""
