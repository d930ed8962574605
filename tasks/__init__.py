"""The pipeline's steps as Prefect tasks, with retries, progress, artifacts and events."""
