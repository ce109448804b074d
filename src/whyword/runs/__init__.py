"""`evaluate`, the run folder, workers and statistics."""
